"""The network's speed against shap, an earlier release and loops over scikit-learn's network.

    python -m benchmarks.nonlinear_speed [analyses] [refits] [large] [rows] [--release PYTHON]

`analyses`, the default, times whole default analyses, and needs the `benchmarks` extra. PYTHON is
the interpreter of an environment that holds the release. Times are CPU seconds on one thread.
The Bitcoin data are read from the folder of reference results.
"""

import argparse
import resource
import sys
import time
import warnings
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.beside import timer_in
from benchmarks.nonlinear_bitcoin import bitcoin
from benchmarks.nonlinear_surfaces import table_of
from benchmarks.shapley_peers import shap_importance
from benchmarks.timing import timed
from fs_engine import analyse, deletion_t, forward_search
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.blas import one_blas_thread

ONE_RESTART = {"kind": "neural", "hidden": [8], "restarts": 1}
DEFAULT_SPEC = {"response": "y", "models": [{"kind": "neural"}]}
COLD_STRIDE = 10
TURNS = 4


def sklearn_loop(X: Floats, y: Floats, start: Ints, sizes: Ints, warm: bool, seed: int) -> float:
    """Returns the last step's training error."""
    network = MLPRegressor(
        hidden_layer_sizes=(8,),
        activation="tanh",
        alpha=0.01,
        solver="lbfgs",
        warm_start=warm,
        random_state=seed,
    )
    order = start
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), one_blas_thread():
        for m in sizes:
            residual = y - network.fit(X[order[:m]], y[order[:m]]).predict(X)
            order = np.argsort(np.abs(residual))
    return float(np.mean(residual**2))


def refits() -> None:
    """One search without each predictor in turn. Cold refits are timed at every tenth step."""
    names, X, y = bitcoin()
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()
    deletion_t(X, y, 0, ONE_RESTART)
    for column, name in enumerate(names):
        others = np.delete(X, column, axis=1)
        ours, curve = timed(partial(deletion_t, X, y, column, ONE_RESTART))
        search = forward_search(others, y, ONE_RESTART)  # Refitted alike, and has the losses.
        loop = partial(sklearn_loop, others, y, search.start, seed=column)
        warm, error = timed(partial(loop, curve.m, True))
        cold = COLD_STRIDE * timed(partial(loop, curve.m[::COLD_STRIDE], False))[0]
        print(
            f"without {name}: {len(curve.m)} steps in {ours:.3f} s; warm loop {warm / ours:.0f}x, "
            f"cold refits {cold / ours:.0f}x; final training error "
            f"{search.other_series['loss_subset'][-1] / error:.2f} of the warm loop's"
        )


def curved(rows: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 10))
    y = np.cos(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3:6].sum(axis=1)
    return X, y + 0.5 * random.normal(size=rows)


def bitcoin_seconds(pythons: list[str]) -> Floats:
    """Each interpreter's median. They take turns, after one that loads their kernels."""
    _, X, y = bitcoin()
    table, spec = table_of(X, y) | {"day": range(len(y))}, DEFAULT_SPEC | {"time": "day"}
    with ExitStack() as stack:
        timers = [stack.enter_context(timer_in(python)) for python in pythons]
        turns = [[seconds(table, spec) for seconds in timers] for _ in range(TURNS)]
    return np.median(turns[1:], axis=0)


def analyses(release: str | None) -> None:
    def seconds(rows: int) -> float:
        return timed(partial(analyse, table_of(*curved(rows)), DEFAULT_SPEC, threads=1))[0]

    print("| Default analysis with a network | Seconds | Beside | Seconds | Ratio |")
    print("|---|---|---|---|---|")

    def row(label: str, ours: float, beside: str, theirs: float) -> None:
        print(f"| {label} | {ours:.2f} | {beside} | {theirs:.2f} | {ours / theirs:.2f} |")

    seconds(200)
    explaining = shap_importance(*curved(1_900)).seconds
    row("1,900 x 10", seconds(1_900), "`shap.Explainer` on all rows", explaining)
    row("2,000 x 10", seconds(2_000), "2,001 x 10", seconds(2_001))
    ours, *theirs = bitcoin_seconds([sys.executable, *filter(None, [release])])
    row("Bitcoin", ours, "The release", theirs[0] if theirs else np.nan)


def analysis(rows: int, model: dict[str, Any]) -> float:
    table = table_of(*curved(rows))
    reports = [time.perf_counter()]
    spec = {"response": "y", "models": [model]}
    seconds, result = timed(
        partial(analyse, table, spec, progress=lambda _: reports.append(time.perf_counter()))
    )
    print(
        f"{model}, {rows:,} x 10: {seconds:.1f} s, {len(result.models[0].outliers.rows)} outliers, "
        f"longest wait for progress {np.diff([*reports, time.perf_counter()]).max():.2f} s, "
        f"peak memory so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )
    return seconds


def large() -> None:
    analysis(5_000, ONE_RESTART | {"hidden": [64, 32]})


def rows() -> None:
    fewer, more = (analysis(count, ONE_RESTART) for count in (5_000, 50_000))
    print(f"ten times the rows: {more / fewer:.1f} times the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="analyses|refits|large|rows")
    parser.add_argument("--release", metavar="PYTHON")
    arguments = parser.parse_args()
    whole = partial(analyses, arguments.release)
    parts = {"analyses": whole, "refits": refits, "large": large, "rows": rows}
    for name in arguments.parts or ["analyses"]:
        parts[name]()


if __name__ == "__main__":
    main()

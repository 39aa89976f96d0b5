"""The network's speed against loops over scikit-learn's, and its growth with size.

    python -m benchmarks.nonlinear_speed [refits] [large] [rows]

Times are CPU seconds. `refits` needs the Bitcoin data in the folder of reference results.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.nonlinear_bitcoin import bitcoin
from fs_engine import analyse, deletion_t, forward_search
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.blas import one_blas_thread

_Value = TypeVar("_Value")

ONE_RESTART = {"kind": "neural", "hidden": [8], "restarts": 1}
COLD_STRIDE = 10


def timed(work: Callable[[], _Value]) -> tuple[float, _Value]:
    began = time.process_time()
    value = work()
    return time.process_time() - began, value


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
        search = forward_search(others, y, ONE_RESTART)  # The same fits, with their losses.
        loop = partial(sklearn_loop, others, y, search.start, seed=column)
        warm, error = timed(partial(loop, curve.m, True))
        cold = COLD_STRIDE * timed(partial(loop, curve.m[::COLD_STRIDE], False))[0]
        print(
            f"without {name}: {len(curve.m)} steps in {ours:.3f} s; warm loop {warm / ours:.0f}x, "
            f"cold refits {cold / ours:.0f}x; final training error "
            f"{search.other_series['loss_subset'][-1] / error:.2f} of the warm loop's"
        )


def analysis(rows: int, model: dict[str, Any]) -> float:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 10))
    y = np.cos(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3:6].sum(axis=1)
    table = {f"x{j}": column for j, column in enumerate(X.T)}
    table["y"] = y + 0.5 * random.normal(size=rows)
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
    parts = {"refits": refits, "large": large, "rows": rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()

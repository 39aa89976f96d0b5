"""A network's analysis beside two kinds of Shapley value: their time, and their ranking.

    python -m benchmarks.shapley [--predictors 5 10 20] [--rows 600] [--samples 10]

It needs the `benchmarks` extra. The first three predictors drive the response, in falling order of
effect, and the rest are noise. In the planted data a group of rows is shifted in the response and
lies on one side in the last predictor, which so seems to matter. Times are CPU seconds on one
thread. Ours is that of the whole default analysis, and the peers' that of their values alone.
"""

import argparse
from functools import partial
from itertools import product

import numpy as np

from benchmarks.nonlinear_surfaces import table_of
from benchmarks.shapley_peers import Importance, refit_importance, shap_importance
from benchmarks.timing import timed
from fs_engine import analyse
from fs_engine.numerics.arrays import Floats, Ints

REAL = 3
NOISE = 0.5
GROUP = 0.05
SHIFT = 12 * NOISE


def sample(rows: int, columns: int, seed: int, is_planted: bool) -> tuple[Floats, Floats]:
    """The three effects have standard deviations of about 1.4, 0.8 and 0.4."""
    random = np.random.default_rng([seed, columns])
    X = random.normal(size=(rows, columns))
    y = X[:, 0] ** 2 + np.tanh(2 * X[:, 1]) + 0.4 * X[:, 2] + NOISE * random.normal(size=rows)
    if is_planted:
        group = int(GROUP * rows)
        X[:group, -1], y[:group] = 1.5 + 0.4 * X[:group, -1], y[:group] + SHIFT
    return X, y


def our_importance(X: Floats, y: Floats) -> Importance:
    """Its `method` is the verdict on the last predictor."""
    spec = {"response": "y", "models": [{"kind": "neural"}]}
    seconds, result = timed(partial(analyse, table_of(X, y), spec, threads=1))
    found = list(result.models[0].predictors.values())
    values = np.array([own.importance for own in found])
    return Importance(seconds, values, f"the last is `{found[-1].verdict}`")


METHODS = {"Forward Search": our_importance, "`shap`": shap_importance, "Refits": refit_importance}
DATA = {"clean": False, "planted": True}


def ranks_of(found: Importance) -> Ints:
    return 1 + np.argsort(np.argsort(-found.values))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def one_sample_each(rows: int, widths: list[int]) -> None:
    ranks = "Ranks of the real three", "Rank of the last"
    print_head("Predictors", "Data", "Method", "Seconds", *ranks, "Note")
    for columns, data, name in product(widths, DATA, METHODS):
        found = METHODS[name](*sample(rows, columns, 0, DATA[data]))
        *real, last = ranks_of(found)[[*range(REAL), -1]]
        listed = ", ".join(map(str, real))
        print_row(columns, data, name, f"{found.seconds:.1f}", listed, last, found.method)


def repeated(rows: int, columns: int, count: int) -> None:
    title = f"Of {count} further samples with {columns} predictors"
    print_head(title, "Method", "The real three lead", "The last outranks one of them")
    for data, name in product(DATA, METHODS):
        samples = (sample(rows, columns, seed, DATA[data]) for seed in range(1, count + 1))
        ranks = np.array([ranks_of(METHODS[name](*own)) for own in samples])
        worst = ranks[:, :REAL].max(axis=1)
        print_row(data, name, np.sum(worst == REAL), np.sum(ranks[:, -1] < worst))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictors", type=int, nargs="+", default=[5, 10, 20])
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--samples", type=int, default=10)
    asked = parser.parse_args()
    our_importance(*sample(100, REAL + 1, 0, False))  # Loads the kernels.
    one_sample_each(asked.rows, asked.predictors)
    if asked.samples:
        print()
        repeated(asked.rows, min(asked.predictors), asked.samples)


if __name__ == "__main__":
    main()

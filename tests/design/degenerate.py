"""Simulated data of the kinds that break robust methods. Each case is a dict of columns."""

import numpy as np

N = 100
PLANTED = 17


def ordinary(seed=0, n=N):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, n))
    return {"a": a, "b": b, "y": 1 + 3 * a - 2 * b + 0.5 * noise}


def with_cell(columns, name, value):
    changed = np.array(columns[name], float)
    changed[PLANTED] = value
    return columns | {name: changed}


def planted(columns, shift=20):
    return with_cell(columns, "y", columns["y"][PLANTED] + shift)


def exact_line(seed=0):
    columns = ordinary(seed)
    return columns | {"y": 1 + 3 * columns["a"] - 2 * columns["b"]}


def with_one_outlier(seed=0):
    """Cases in which the planted row, and it alone, is an outlier."""
    base = ordinary(seed)
    a, b, y = base.values()
    return {
        "exact line and an outlier": planted(exact_line(seed)),
        "repeated rows": planted({name: np.tile(column[:50], 2) for name, column in base.items()}),
        "heavy ties": planted({name: column.round() for name, column in base.items()}),
        "timestamp": planted(base | {"a": 1.7e12 + (1e6 * a).round()}),
        "tiny and huge scales": planted(base | {"a": 1e-9 * a, "b": 1e9 * b}),
        "tiny response": planted(base | {"y": 1e-9 * y}, 20e-9),
        "mistyped response": with_cell(base, "y", 1e15),
        "mistyped predictor": with_cell(base, "a", 1e15),
    }


def refused():
    """Cases with the message that each must get."""
    base = ordinary()
    a, b, y = base.values()
    return {
        "constant response": (base | {"y": np.full(N, 0.1)}, "response 'y' is constant"),
        "vanishing response": (base | {"y": 1e-200 * y}, "'y' varies by less than 1e-100"),
        "0/1 response": (base | {"y": (y > 1).astype(int)}, "distribution (is )?binomial"),
        "boolean response": (base | {"y": y > 1}, "distribution (is )?binomial"),
        "yes/no response": (base | {"y": np.where(y > 1, "yes", "no")}, "distribution is binomial"),
        "constant column": (base | {"c": np.full(N, 0.1)}, "predictor 'c' is constant"),
        "copied column": (base | {"c": a}, "'c' is a copy of 'a'"),
        "sum of columns": (base | {"c": a + b}, "'c' is a sum .* of 'a' and 'b'"),
        "too few rows": (ordinary(n=4), r"too few rows: \d+ are needed"),
    }

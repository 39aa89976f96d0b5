"""Seeded regression data of the kinds that strain a search."""

import numpy as np
import polars as pl

# It fits a plane, as Ridge does, but gets the tests of a flexible model.
LINEAR_SVR = {"kind": "estimator", "estimator": "SVR", "params": {"kernel": "linear"}, "steps": 5}

SHAPES = [
    "normal",
    "heavy_tails",
    "leverage",
    "contaminated",
    "dummies",
    "ties",
    "duplicates",
    "sorted",
]


def sample(shape, n, k, seed=0):
    """X with k columns, and y. The errors have a standard deviation of about 1."""
    random = np.random.default_rng(seed)
    X, errors = random.normal(size=(n, k)), random.normal(size=n)
    slopes = random.uniform(0.5, 1.5, k)
    if shape == "heavy_tails":
        X, errors = random.standard_t(2, size=(n, k)), random.standard_t(2, n)
    elif shape == "dummies":
        levels = np.concatenate([np.arange(k), random.zipf(1.5, n - k) % k])
        X[:, 1:] = levels[:, None] == np.arange(1, k)
    elif shape == "ties":
        X = random.integers(0, 3, size=(n, k)).astype(float)
    y = 1 + X @ slopes + errors
    if shape == "leverage":
        X[: n // 5] = 8 + 0.3 * X[: n // 5]
    elif shape == "contaminated":
        y[: 3 * n // 10] += 10
    elif shape == "ties":
        y = y.round()
    elif shape == "duplicates":
        rows = random.integers(0, n // 3, n)
        X, y = X[rows], y[rows]
    elif shape == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    return X, y


def frame(X, y):
    return pl.DataFrame({"y": y, **{f"x{j}": column for j, column in enumerate(X.T)}})


def _persistent(shocks, rho):
    errors = shocks.copy()
    for row in range(1, len(errors)):
        errors[row] += rho * errors[row - 1]
    return errors


ERROR_LAWS = {
    "normal": lambda random, a: random.normal(size=len(a)),
    "t3": lambda random, a: random.standard_t(3, len(a)),
    "lognormal": lambda random, a: random.lognormal(size=len(a)),
    "spread": lambda random, a: np.exp(0.6 * a) * random.normal(size=len(a)),
    "curve": lambda random, a: 0.5 * a * a + random.normal(size=len(a)),
    "break": lambda random, a: (
        2 * a * (np.arange(len(a)) >= 0.7 * len(a)) + random.normal(size=len(a))
    ),
    "ar_0.9": lambda random, a: _persistent(random.normal(size=len(a)), 0.9),
    "random_walk": lambda random, a: random.normal(size=len(a)).cumsum(),
}


def with_errors(law, n, seed=0):
    """Columns with no outlier, whose errors follow one of `ERROR_LAWS`."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, n))
    y = 1 + a + 2 * b - c + ERROR_LAWS[law](random, a)
    return {"y": y, "a": a, "b": b, "c": c, "time": np.arange(n)}

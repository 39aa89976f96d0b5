"""Seeded regression data of the kinds that strain a search."""

import numpy as np
import polars as pl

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

"""Data and plain formulas for the tests of the fan and the robust trace."""

import numpy as np

from fs_engine import analyse


def table_of(X, y):
    return {**{f"x{j}": column for j, column in enumerate(X.T)}, "y": y}


def linear_result(X, y, **spec):
    return analyse(table_of(X, y), {"response": "y", **spec}).models[0]


def plane(seed, n=150, k=3, noise=0.2):
    """Predictors, and their sum with normal errors."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (n, k))
    return X, X.sum(axis=1) + noise * random.normal(size=n)


def rho(residuals, reach):
    return 1 - (1 - np.minimum((residuals / reach) ** 2, 1)) ** 3

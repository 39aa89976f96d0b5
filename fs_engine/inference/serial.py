"""What tests and folds need when rows are a time series."""

import numpy as np

from fs_engine.numerics.arrays import Floats, Ints

PERSISTENT = 0.6
"""Errors with a larger AR(1) coefficient can stray far enough to be flagged in runs."""

_COEFFICIENTS = np.append(np.arange(-18, 16) / 20, 1 - np.geomspace(0.2, 1e-4, 30))
# Of neighbouring periods: a sample, for speed, with a standard error under 0.01.
_MOST_PAIRS = 100_000
_SPARE_PAIRS = 5  # Beyond the number of predictors, or any coefficient would fit.
_CHOLESKY_RIDGE = 1e-12  # Keeps the cross-products of collinear unit columns factorable.


def autocorrelation(values: Floats) -> float:
    """At lag 1. NaN for a constant."""
    centred = values - values.mean()
    squares = centred @ centred
    return float(centred[1:] @ centred[:-1] / squares) if squares else np.nan


def durbin_watson(residual: Floats) -> float:
    steps, squares = np.diff(residual), residual @ residual
    return float(steps @ steps / squares) if squares else np.nan


def persistence(X: Floats, residual: Floats, periods: Ints) -> float:
    """The AR(1) coefficient of the errors, from the means of neighbouring periods.

    A fit to persistent data takes up much of the errors' wandering, so its residual looks less
    persistent than they are. Hence Hildreth and Lu's method: refit the filtered data for
    each coefficient on a grid, and take the one with the least residual sum of squares.
    """
    X, residual = period_means(X, periods), period_means(residual, periods)
    later = np.flatnonzero(np.diff(np.unique(periods)) == 1) + 1
    later = later[:: 1 + len(later) // _MOST_PAIRS]
    if len(later) < X.shape[1] + _SPARE_PAIRS:
        return 0.0
    now, before = (np.column_stack([X[at], residual[at]]) for at in (later, later - 1))
    now, before = now - now.mean(axis=0), before - before.mean(axis=0)
    sizes = np.linalg.norm(now, axis=0) + np.linalg.norm(before, axis=0)
    sizes[sizes == 0] = 1.0
    now, before = now / sizes, before / sizes
    lagged, tried = now.T @ before, _COEFFICIENTS[:, None, None]
    cross = now.T @ now - tried * (lagged + lagged.T) + tried**2 * (before.T @ before)
    left = np.linalg.cholesky(cross + _CHOLESKY_RIDGE * np.eye(len(lagged)))[:, -1, -1]
    return float(_COEFFICIENTS[left.argmin()])


def period_means(values: Floats, periods: Ints) -> Floats:
    """Down each column, for each period that has a row."""
    firsts = np.flatnonzero(np.diff(periods, prepend=-1))
    return np.asarray((np.add.reduceat(values, firsts).T / np.diff(firsts, append=len(periods))).T)


def whitened(values: Floats, coefficient: float, periods: Ints) -> Floats:
    """Prais and Winsten's filter down each centred column: AR(1) errors become independent.

    It works on each period's mean, and starts afresh after a period that has no row.
    """
    centred: Floats = values - values.mean(axis=0)
    present, place = np.unique(periods, return_inverse=True)
    means, fresh = period_means(centred, periods), np.diff(present, prepend=-2) > 1
    predicted = coefficient * np.roll(means, 1, axis=0)
    predicted[fresh] = means[fresh] * (1 - np.sqrt(1 - coefficient**2))
    return np.asarray(centred - predicted[place])

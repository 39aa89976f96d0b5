"""What tests and folds need when rows are a time series."""

import numpy as np

from fs_engine.arrays import Floats
from fs_engine.hac import long_run_variance


def autocorrelation(values: Floats) -> float:
    """At lag 1. NaN for a constant."""
    centred = values - values.mean()
    squares = centred @ centred
    return float(centred[1:] @ centred[:-1] / squares) if squares else np.nan


def durbin_watson(misfit: Floats) -> float:
    steps, squares = np.diff(misfit), misfit @ misfit
    return float(steps @ steps / squares) if squares else np.nan


def persistence(misfit: Floats) -> float:
    """The AR(1) coefficient of the errors, with Kendall's correction for its downward bias."""
    n, estimate = len(misfit), np.nan_to_num(autocorrelation(misfit))
    return float(np.clip(estimate + (1 + 3 * estimate) / n, -0.9, 1 - 1 / n))


def whitened(values: Floats, coefficient: float) -> Floats:
    """Prais and Winsten's filter down each centred column: AR(1) errors become independent."""
    centred = values - values.mean(axis=0)
    centred[1:] -= coefficient * centred[:-1]
    centred[0] *= np.sqrt(1 - coefficient**2)
    return centred


def inflation(misfit: Floats, basis: Floats) -> float:
    """The HAC variance of the coefficients of orthonormal columns over the classical one.

    It is averaged over the columns, and never below 1: a row with leverage has a small misfit, so
    a robust variance can be far too small.
    """
    left = misfit - basis @ (basis.T @ misfit)
    if not left.any():
        return 1.0
    variance = np.mean([long_run_variance(column * left) for column in basis.T])
    return max(float(variance / np.mean(left * left)), 1.0)

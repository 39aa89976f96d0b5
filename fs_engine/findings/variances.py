"""How much wider than the classical one a test's variance must be."""

from collections.abc import Callable

import numpy as np

from fs_engine.inference.covariance import long_run_variance
from fs_engine.numerics.arrays import Floats

Variance = Callable[[Floats, Floats], float]
"""Of a column's coefficient, from a residual of mean square 1 and the column, of length 1."""

_BEYOND_CHANCE = 2.0


def inflations(residual: Floats, added: Floats, variance: Variance) -> tuple[float, float]:
    """A robust variance over the classical one: for the first added column, and for them all.

    Neither is below 1: a row with leverage has a small residual, which can shrink a robust one.
    """
    basis = np.linalg.qr(added)[0] if added.shape[1] > 1 else added / np.linalg.norm(added)
    first = _inflation(residual, basis[:, :1], variance)
    return first, _inflation(residual, basis, variance) if basis.shape[1] > 1 else first


def _inflation(residual: Floats, basis: Floats, variance: Variance) -> float:
    left = residual - basis @ (basis.T @ residual)
    if not left.any():
        return 1.0
    left /= np.sqrt(np.mean(left * left))
    return max(float(np.mean([variance(left, column) for column in basis.T])), 1.0)


def serial_variance(residual: Floats, column: Floats) -> float:
    return long_run_variance(column * residual)


def unequal_variance(residual: Floats, column: Floats) -> float:
    """White's where it exceeds the classical one beyond chance, so that most tests stay exact."""
    squares, weights = residual * residual, column * column
    white = float(squares @ weights)
    chance = squares.std() * weights.std() * np.sqrt(len(weights))
    return white if white > 1 + _BEYOND_CHANCE * chance else 1.0

"""How much wider than the classical one a test's variance must be."""

from collections.abc import Callable

import numpy as np

from fs_engine.inference.covariance import long_run_variance
from fs_engine.numerics.arrays import Floats

Variance = Callable[[Floats, Floats], float]
"""Of a column's coefficient, from a misfit of mean square 1 and the column, of length 1."""

_BEYOND_CHANCE = 2.0


def inflations(misfit: Floats, added: Floats, variance: Variance) -> tuple[float, float]:
    """A robust variance over the classical one: for the first added column, and for them all.

    Neither is below 1: a row with leverage has a small misfit, so a robust variance can be far too
    small.
    """
    basis = np.linalg.qr(added)[0] if added.shape[1] > 1 else added / np.linalg.norm(added)
    first = _inflation(misfit, basis[:, :1], variance)
    return first, _inflation(misfit, basis, variance) if basis.shape[1] > 1 else first


def _inflation(misfit: Floats, basis: Floats, variance: Variance) -> float:
    left = misfit - basis @ (basis.T @ misfit)
    if not left.any():
        return 1.0
    left /= np.sqrt(np.mean(left * left))
    return max(float(np.mean([variance(left, column) for column in basis.T])), 1.0)


def serial_variance(misfit: Floats, column: Floats) -> float:
    return long_run_variance(column * misfit)


def unequal_variance(misfit: Floats, column: Floats) -> float:
    """White's where it exceeds the classical one beyond chance, so that most tests stay exact."""
    squares, weights = misfit * misfit, column * column
    white = float(squares @ weights)
    chance = squares.std() * weights.std() * np.sqrt(len(weights))
    return white if white > 1 + _BEYOND_CHANCE * chance else 1.0

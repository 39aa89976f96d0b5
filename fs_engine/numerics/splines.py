"""Columns that let an effect be nonlinear."""

import numpy as np

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.scaling import centre_and_spread

_KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)  # Harrell's placing of four knots.
_ROWS_FOR_KNOTS = 20_000  # Knots need only be near their quantiles.
_POWERS_OF_RANK = 4  # Enough for a curve with three turns.


def cubes_past(values: Floats, knots: Floats) -> Floats:
    """A column for each knot: the cube of how far each value lies above it."""
    past = np.maximum(values - knots[:, None], 0.0)
    return np.asarray(past * past * past).T


def spline_basis(values: Floats) -> Floats:
    """The values, centred and scaled, then up to two columns of a natural cubic spline in them.

    The nonlinear columns are constant far beyond the knots, so one wild value has little leverage.
    """
    sample = values[:: 1 + len(values) // _ROWS_FOR_KNOTS]
    knots = np.unique(np.quantile(sample, _KNOT_QUANTILES, method="nearest"))
    width = knots[-1] - knots[0] or np.ptp(values) or 1.0
    scaled = (values - knots[0]) / width
    knots = (knots - knots[0]) / width
    cubes = cubes_past(np.clip(scaled, -1.0, 2.0), knots)
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([scaled, bends[:, :-1] - bends[:, -1:]])


def bend_columns(values: Floats) -> Floats:
    """Polynomials in the rank, where no value is remote, and a logarithm for either tail."""
    ordered = np.sort(values)
    ends = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    rank = ends / len(values) - 1
    centre, spread = centre_and_spread(values[None])
    powers = np.polynomial.legendre.legvander(rank, _POWERS_OF_RANK)[:, 1:]
    return np.column_stack([powers, np.arcsinh((values - centre) / (spread if spread else 1.0))])

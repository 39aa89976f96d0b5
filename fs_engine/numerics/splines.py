"""Cubic splines, all made of one kind of column."""

import numpy as np

from fs_engine.numerics.arrays import Floats

_KNOTS = (0.05, 0.35, 0.65, 0.95)
_ROWS_FOR_KNOTS = 20_000


def cubes_past(values: Floats, knots: Floats) -> Floats:
    """A column for each knot: the cube of how far each value lies above it."""
    past = np.maximum(values - knots[:, None], 0.0)
    return np.asarray(past * past * past).T


def spline_basis(values: Floats) -> Floats:
    """The values, centred and scaled, then up to two columns of a natural cubic spline in them.

    The bends are level beyond the outer knots' reach, so one wild value cannot own them.
    """
    sample = values[:: 1 + len(values) // _ROWS_FOR_KNOTS]
    knots = np.unique(np.quantile(sample, _KNOTS, method="nearest"))
    width = knots[-1] - knots[0] or np.ptp(values) or 1.0
    scaled = (values - knots[0]) / width
    knots = (knots - knots[0]) / width
    cubes = cubes_past(np.clip(scaled, -1.0, 2.0), knots)
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([scaled, bends[:, :-1] - bends[:, -1:]])

"""Candidates that lie together in the predictors, away from the rows kept."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares

_LEAST_LEVERAGE_RATIO = 1.5  # On the rows kept over that on all others; 1 for a lone row.
_BUNCH_HALF_WIDTH = 0.2  # A share of the median residual. The band below it is as wide.
_LEAST_DENSITY_RATIO = 2.0  # Of the bunch to that band, which a smooth tail fills more.


class Clumps:
    """A clump's leverage on the rows kept is a multiple of its leverage on all the other rows.

    A lone remote row has as much on either, and so is no clump.
    """

    def __init__(self, sample: Sample) -> None:
        columns = Columns.of(sample.X, sample.y)
        self._values, self._whitener = columns.values[:-1], LeastSquares.of(columns).inverse.T

    def among(self, flagged: Flags, residual: Floats) -> Ints:
        whitened = self._whitener @ self._values.compress(flagged, axis=1)
        on_all = np.einsum("ij,ij->j", whitened, whitened)
        kept_gram = (1 + 1e-9) * np.eye(len(whitened)) - whitened @ whitened.T
        on_kept = np.einsum("ij,ij->j", whitened, np.linalg.inv(kept_gram) @ whitened)
        multiple = on_kept * (1 - on_all) / on_all * (1 - flagged.mean())
        remote = np.flatnonzero(flagged).compress(multiple > _LEAST_LEVERAGE_RATIO)
        return np.concatenate([_bunched(remote, sign * residual) for sign in (-1, 1)])


def _bunched(rows: Ints, residual: Floats) -> Ints:
    """Those above the fit, if they lie together with few rows just below them.

    An unmodelled nonlinearity also makes candidates of a remote region, but with no such gap.
    """
    rows = rows[residual[rows] > 0]
    if not len(rows):
        return rows
    middle = np.median(residual[rows])
    bunch = rows[np.abs(residual[rows] - middle) <= _BUNCH_HALF_WIDTH * middle]
    below = np.count_nonzero(
        np.abs(residual - (1 - 2 * _BUNCH_HALF_WIDTH) * middle) < _BUNCH_HALF_WIDTH * middle
    )
    return bunch if len(bunch) > _LEAST_DENSITY_RATIO * max(int(below), 1) else rows[:0]

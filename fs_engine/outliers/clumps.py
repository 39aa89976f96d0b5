"""Candidates that lie together in the predictors, away from the rows kept."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.odd_rows import has_two_values
from fs_engine.numerics.vectors import smallest
from fs_engine.outliers.envelopes import bonferroni_bound

_MULTIPLE = 1.5
_WIDTH = 0.2
_DENSER = 2.0
_CENTRAL = 0.8


class Clumps:
    """A clump's leverage on the rows kept is a multiple of its leverage on all the other rows.

    A lone remote row has as much on either, and so is no clump.
    """

    def __init__(self, sample: Sample) -> None:
        columns = Columns.of(sample.X, sample.y)
        self._values, self._whitener = columns.values[:-1], LeastSquares.of(columns).inverse.T

    def among(self, flagged: Flags, residual: Floats) -> Ints:
        own = self._whitener @ self._values.compress(flagged, axis=1)
        on_all = np.einsum("ij,ij->j", own, own)
        kept_gram = (1 + 1e-9) * np.eye(len(own)) - own @ own.T
        on_kept = np.einsum("ij,ij->j", own, np.linalg.inv(kept_gram) @ own)
        multiple = on_kept * (1 - on_all) / on_all * (1 - flagged.mean())
        remote = np.flatnonzero(flagged).compress(multiple > _MULTIPLE)
        return np.concatenate([_bunched(remote, sign * residual) for sign in (-1, 1)])


def hidden_clump(columns: Columns, flagged: Flags) -> Ints:
    """A clump that was mostly kept, because the fit tilts through it at little cost to the rest.

    The rows that are central in the predictors cannot be tilted, so their fit shows it.
    """
    n, p, none = columns.n, columns.p, np.empty(0, np.int64)
    numbers = columns.values[1:p][~has_two_values(columns.X)]
    central = smallest(np.einsum("ij,ij->j", numbers, numbers), int(_CENTRAL * n))
    fit = LeastSquares.of(columns, central & ~flagged)
    if not len(numbers) or fit.rows < 2 * p or fit.scale() <= columns.finest_scale:
        return none
    residual = fit.residuals()[0] / fit.scale()
    bound = bonferroni_bound(n, fit.rows - fit.rank)
    far = ~central & (np.abs(residual) > bound)
    rows = np.flatnonzero(far)
    rows = rows[np.abs(residual[rows]) > bound * np.sqrt(1 + fit.leverages(far))]
    bunches = (_bunched(rows, sign * residual) for sign in (-1, 1))
    return np.concatenate([none, *(own for own in bunches if 2 * flagged[own].sum() < len(own))])


def _bunched(rows: Ints, residual: Floats) -> Ints:
    """Those above the fit, if they lie together with few rows just below them.

    A missing curve also makes candidates of a remote region, but with no such gap.
    """
    rows = rows[residual[rows] > 0]
    if not len(rows):
        return rows
    middle = np.median(residual[rows])
    bunch = rows[np.abs(residual[rows] - middle) <= _WIDTH * middle]
    below = np.count_nonzero(np.abs(residual - (1 - 2 * _WIDTH) * middle) < _WIDTH * middle)
    return bunch if len(bunch) > _DENSER * max(int(below), 1) else rows[:0]

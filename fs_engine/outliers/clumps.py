"""Candidates that lie together in the predictors, away from the rows kept."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.numerics.arrays import Flags, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares

_MULTIPLE = 1.5


class Clumps:
    """A clump's leverage on the rows kept is a multiple of its leverage on all the other rows.

    A lone remote row has as much on either, and so is no clump.
    """

    def __init__(self, sample: Sample) -> None:
        columns = Columns.of(sample.X, sample.y)
        self._values, self._whitener = columns.values[:-1], LeastSquares.of(columns).inverse.T

    def among(self, flagged: Flags) -> Ints:
        own = self._whitener @ self._values.compress(flagged, axis=1)
        on_all = np.einsum("ij,ij->j", own, own)
        kept_gram = (1 + 1e-9) * np.eye(len(own)) - own @ own.T
        on_kept = np.einsum("ij,ij->j", own, np.linalg.inv(kept_gram) @ own)
        multiple = on_kept * (1 - on_all) / on_all * (1 - flagged.mean())
        return np.flatnonzero(flagged).compress(multiple > _MULTIPLE)

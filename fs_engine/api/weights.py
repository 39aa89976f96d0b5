"""scikit-learn's `sample_weight`, for a search whose weights must all be positive."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fs_engine.api.arrays import StartLike, parsed_start
from fs_engine.design.checks import checked_column
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of


@dataclass(frozen=True)
class WeightedRows:
    rows: Ints
    """Those of positive weight."""
    weights: Floats | None
    """Theirs, with a mean of 1."""
    total: int

    @classmethod
    def of(cls, sample_weight: ArrayLike | None, total: int) -> "WeightedRows":
        if sample_weight is None:
            return cls(np.arange(total), None, total)
        if np.isscalar(sample_weight):
            sample_weight = np.full(total, sample_weight)
        weights = checked_column(sample_weight, "sample_weight", total)
        if weights.min() < 0 or not weights.any():
            raise InputError("`sample_weight` cannot be negative, or all zero.", "sample_weight")
        rows = np.flatnonzero(weights)
        return cls(rows, weights[rows] / weights[rows].mean(), total)

    def predictors(self, X: Any, inputs: Floats) -> Any:
        """A DataFrame stays one, since a pipeline may look for its columns by name."""
        return X.iloc[self.rows] if hasattr(X, "iloc") else inputs[self.rows]

    def start(self, start: StartLike) -> StartLike:
        """With its rows numbered among those of positive weight."""
        rows = parsed_start(start).rows
        if rows is None or len(self.rows) == self.total:
            return start
        if len(absent := np.setdiff1d(rows, self.rows)):
            message = f"The start has row {absent[0]}, which is no row of positive weight."
            raise InputError(message, "start.rows")
        return np.searchsorted(self.rows, rows)

    def outliers_and_inliers(self, flagged: Ints) -> tuple[Ints, Flags]:
        """Among all the rows given. One of weight 0 is neither."""
        return self.rows[flagged], mask_of(np.delete(self.rows, flagged), self.total)

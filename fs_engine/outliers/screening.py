"""The outcome of a family's outlier test, from which the findings are drawn."""

import numpy as np
from pydantic import BaseModel

from fs_engine.numerics.arrays import Flags, Floats, StoredFloats, StoredInts, mask_of
from fs_engine.numerics.scaling import Scaling

EXACT = 1e-9
"""A residual below this share of the response's spread is rounding."""


class Screening(BaseModel):
    outliers: StoredInts
    """Sorted."""
    residual: StoredFloats
    """Of every row, under the fit without the outliers; out of fold if the model memorises."""
    scale: float
    """The standard deviation of that residual on the rows kept; 0 for an exact fit."""
    signal_step: int | None = None
    test_from: int | None = None

    @classmethod
    def of(cls, y: Floats, flagged: Flags, residual: Floats, df: float = 0.0) -> "Screening":
        """From a fit without the flagged rows, which used up `df`."""
        kept = residual[~flagged]
        scale = float(np.sqrt(np.sum(kept * kept) / max(len(kept) - df, 1.0)))
        scale = scale if scale > EXACT * Scaling.of(y).scale else 0.0
        return cls(outliers=np.flatnonzero(flagged), residual=residual, scale=scale)

    @property
    def kept(self) -> Flags:
        return ~mask_of(self.outliers, len(self.residual))

    @property
    def is_exact(self) -> bool:
        return self.scale == 0

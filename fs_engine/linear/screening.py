"""The outliers of a linear search: the sequential test, and its repairs where it does not hold."""

import numpy as np
from scipy import special

from fs_engine.arrays import Flags, Floats
from fs_engine.linear.columns import Columns
from fs_engine.linear.least_squares import LeastSquares
from fs_engine.odd_rows import minority_rows

_RARE_LEVEL = 10
_COARSE = 0.25


def bonferroni_bound(n: int, df: float) -> float:
    """The largest of n clean deletion residuals passes this in 1% of samples."""
    return float(-special.stdtrit(df, 0.005 / n))


def confirmed(X: Floats, y: Floats, columns: Columns, flagged: Flags) -> Flags:
    """Take back the flagged rows that owe it to ties or to a rare level, and that the fit predicts.

    The envelopes assume residuals without ties. A coarse response or repeated rows make the curve
    a staircase, whose steps signal. And the rows of a rare level enter late merely because their
    coefficient is poorly known. Such rows stay flagged only beyond the Bonferroni bound.
    """
    fit = LeastSquares.of(columns, ~flagged)
    residuals = fit.residuals()[0]
    step = _grid_step(y) if np.count_nonzero(flagged) > 3 else 0.0
    tied = step > _COARSE * fit.scale() or _mostly_tied(residuals[flagged])
    doubtful = np.full(len(y), tied)
    for rows in minority_rows(X):
        doubtful[rows] |= np.count_nonzero(~flagged[rows]) < _RARE_LEVEL
    flagged = flagged.copy()
    while (tried := flagged & doubtful).any():
        scale = max(fit.scale(), step / np.sqrt(12) * tied, columns.finest_scale)
        deletion = np.abs(residuals[tried]) / (scale * np.sqrt(1 + fit.leverages(tried)))
        beyond = deletion > bonferroni_bound(len(y), fit.rows - fit.rank)
        if beyond.all():
            break
        flagged[tried] = beyond
        fit = LeastSquares.of(columns, ~flagged)
        residuals = fit.residuals()[0]
    return flagged


def _grid_step(y: Floats) -> float:
    """The usual gap between the response's values, if most of them repeat; else 0."""
    values = np.unique(y)
    return float(np.quantile(np.diff(values), 0.25)) if 1 < len(values) <= len(y) / 2 else 0.0


def _mostly_tied(residuals: Floats) -> bool:
    return len(residuals) > 3 and len(np.unique(residuals)) <= 2 * len(residuals) / 3

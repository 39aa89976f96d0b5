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


def with_copies(X: Floats, y: Floats, flagged: Flags) -> Flags:
    """Rows that are equal get one verdict, whichever of them entered first."""
    suspects = np.flatnonzero(np.isin(y, y[flagged]))
    if len(suspects) == np.count_nonzero(flagged):
        return flagged
    rows = np.ascontiguousarray(np.column_stack([X[suspects], y[suspects]]) + 0.0)
    keys = rows.view(f"V{rows.shape[1] * 8}").ravel()
    flagged = flagged.copy()
    flagged[suspects] = np.isin(keys, keys[flagged[suspects]])
    return flagged


def confirmed(X: Floats, y: Floats, columns: Columns, flagged: Flags) -> Flags:
    """Take back the flagged rows that owe it to ties or to a rare level, and that the fit predicts.

    The envelopes assume residuals without ties. A coarse response or repeated rows make the curve
    a staircase, whose steps signal. And the rows of a rare level enter late merely because their
    coefficient is poorly known. Such rows stay flagged only beyond the Bonferroni bound.
    """
    fit = LeastSquares.of(columns, ~flagged)
    step = _grid_step(y)
    doubtful = np.zeros(len(y), np.bool_)
    if _flagged_for_ties(fit, flagged, step):
        doubtful[:] = True
    for rows in minority_rows(X):
        doubtful[rows] |= np.count_nonzero(~flagged[rows]) < _RARE_LEVEL
    flagged = flagged.copy()
    while (tried := flagged & doubtful).any():
        rounding = step / np.sqrt(12) if doubtful.all() else 0.0
        scale = max(fit.scale(), rounding, columns.finest_scale)
        deletion = np.abs(fit.residuals()[0, tried]) / (scale * np.sqrt(1 + fit.leverages(tried)))
        beyond = deletion > bonferroni_bound(len(y), fit.rows - fit.rank)
        if beyond.all():
            break
        flagged[tried] = beyond
        fit = LeastSquares.of(columns, ~flagged)
    return flagged


def _grid_step(y: Floats) -> float:
    """The usual gap between the response's values, if most of them repeat; else 0."""
    values = np.unique(y)
    return float(np.quantile(np.diff(values), 0.25)) if 1 < len(values) <= len(y) / 2 else 0.0


def _flagged_for_ties(fit: LeastSquares, flagged: Flags, step: float) -> bool:
    count = np.count_nonzero(flagged)
    if count <= 3:
        return False
    distinct = len(np.unique(fit.residuals()[0, flagged].astype(np.float32)))
    return bool(distinct <= 2 * count / 3 or step > _COARSE * fit.scale())

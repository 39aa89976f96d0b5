"""The step to which a response is rounded, within which a residual says nothing."""

import numpy as np

from fs_engine.numerics.arrays import Floats

_DECIMAL_PLACES = 10.0 ** -np.arange(7)


def rounding_step(y: Floats, flagged_residuals: Floats) -> float:
    """What the response is rounded to, if that could be why these rows stand out; else 0."""
    is_group = len(flagged_residuals) > 3
    if is_group and 1 < len(values := np.unique(y)) <= len(y) / 2:
        return float(np.quantile(np.diff(values), 0.25))
    unit = _last_decimal_place(y)
    on_both_sides = flagged_residuals.min() < 0 < flagged_residuals.max()
    within_a_unit = np.abs(flagged_residuals).min() < 0.99 * unit
    return unit if within_a_unit or (is_group and on_both_sides) else 0.0


def _last_decimal_place(y: Floats) -> float:
    """0.01 for amounts in cents, and 0 for values that were not rounded."""
    for unit in _DECIMAL_PLACES:
        units = y[:: 1 + len(y) // 200] / unit
        if (np.abs(units - units.round()) <= 1e-15 * np.abs(units)).all():
            return float(unit)
    return 0.0

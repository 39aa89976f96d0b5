"""The step to which a response is rounded, within which a residual says nothing."""

import numpy as np

from fs_engine.numerics.arrays import Floats

_RELATIVE_NOISE = 1e-14  # Of a number that was written with 15 digits.
_LEAST_STEP_OVER_NOISE = 1e3  # Unrounded values then seldom fit a step by chance.
_RESIDUAL_IN_STEPS = 100  # A finer step than this is no part of why a row stands out.
_MOST_STEPS_TRIED, _MOST_GAPS_TRIED = 1e6, 200  # For speed.


def rounding_step(y: Floats, flagged_residuals: Floats) -> float:
    """What the response is rounded to, if that could be why these rows stand out; else 0."""
    is_group, values = len(flagged_residuals) > 3, np.unique(y)
    if is_group and 1 < len(values) <= len(y) / 2:
        return float(np.quantile(np.diff(values), 0.25))
    nearest = np.abs(flagged_residuals).min()
    unit = _common_step(values, nearest / _RESIDUAL_IN_STEPS)
    on_both_sides = flagged_residuals.min() < 0 < flagged_residuals.max()
    return unit if nearest < 0.99 * unit or (is_group and on_both_sides) else 0.0


def _common_step(rising: Floats, finest: float) -> float:
    """The largest that divides every gap, in any units: 0.01 for cents, 0 for unrounded values."""
    gaps, noise = np.diff(rising), _RELATIVE_NOISE * (np.abs(rising[1:]) + np.abs(rising[:-1]))
    if len(real := np.flatnonzero(gaps > _LEAST_STEP_OVER_NOISE * noise)) < 2:
        return 0.0
    least = real[gaps[real].argmin()]
    most = gaps[least] / max(finest, _LEAST_STEP_OVER_NOISE * noise[least])
    steps = gaps[least] / np.arange(1, min(most, _MOST_STEPS_TRIED) + 1)
    noise += noise[least] * gaps / gaps[least]
    for at in real[:: 1 + len(real) // _MOST_GAPS_TRIED]:
        steps = steps[np.abs(gaps[at] - (gaps[at] / steps).round() * steps) <= noise[at]]
    return float(steps.max(initial=0.0))

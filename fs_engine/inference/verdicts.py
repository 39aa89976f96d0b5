"""From a term's tests, with and without the rows set aside, to its verdict."""

import numpy as np
from scipy import special

from fs_engine.inference.effects import Effect
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.student import t_bound
from fs_engine.result.findings import Verdict

MATERIAL_FACTOR = 1.5
"""A coefficient that changes by this factor would be reported, and acted on, differently."""
_REAL_DIFFERENCE = 1.0
"""Between the normal scores of two tests: a standard error. Less is put down to no rows."""


def verdict_of(kept: Effect, overall: Effect, alpha: float) -> Verdict:
    """By the usual test, on the rows kept and on all rows."""
    if kept.p < alpha:
        direction = kept.direction(alpha) * kept.straight
        if direction and overall.direction(alpha) == -direction:
            return "sign_change"
        # A flexible model bends to the outliers, so its F stays significant when its t does not.
        if overall.direction(alpha) if direction else overall.p < alpha:
            return (
                "size_change" if direction and _differ_in_size(kept, overall, alpha) else "stable"
            )
        is_real = not _score(kept, direction) - _score(overall, direction) < _REAL_DIFFERENCE
        is_real |= bool(direction) and _differ_in_size(kept, overall, alpha)
        return "masked" if is_real else "not_significant"
    if overall.p < alpha:
        direction = overall.direction(alpha) * overall.straight
        # As many ordinary rows would have raised the statistic too.
        ordinary = _score(kept, direction) * np.sqrt(overall.rows / kept.rows)
        is_real = not _score(overall, direction) - ordinary < _REAL_DIFFERENCE
        return "outlier_driven" if is_real else "not_significant"
    return "inconclusive" if np.isnan(overall.p) else "not_significant"


def with_strict_test(verdict: Verdict, usual: Effect, strict: Effect, alpha: float) -> Verdict:
    """A claim of an effect, or of none, must hold by both tests on the rows kept.

    The other verdicts are about the usual test, which is the one that the model's owner ran.
    """
    is_claim = verdict in ("stable", "masked", "not_significant")
    return "inconclusive" if is_claim and (usual.p < alpha) != (strict.p < alpha) else verdict


def differ_by(factor: float, one: Floats | float, other: Floats | float) -> Flags:
    """In size, either way, or else in sign."""
    sizes = np.abs(one), np.abs(other)
    is_opposite = np.sign(one) != np.sign(other)
    return np.asarray(is_opposite | (np.maximum(*sizes) >= factor * np.minimum(*sizes)))


def _differ_in_size(kept: Effect, overall: Effect, alpha: float) -> bool:
    """Materially, and so that the estimate on all rows is outside the other's interval."""
    assert kept.adjustment
    if not differ_by(MATERIAL_FACTOR, kept.slope, overall.slope):
        return False
    moved = abs((overall.slope / kept.slope - 1) * kept.t)
    return bool(moved > t_bound(1 - alpha, kept.adjustment.df))


def _score(effect: Effect, direction: int) -> float:
    """The normal score of a test, in a direction if there is one. NaN if there is no test."""
    if direction and not np.isnan(effect.t):
        return float(-special.ndtri(effect.p_of_t / 2) * np.sign(effect.t) * direction)
    return float(-special.ndtri(effect.p / 2))

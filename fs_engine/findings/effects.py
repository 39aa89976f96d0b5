"""From a term's tests to its verdict."""

from dataclasses import replace

import numpy as np
from scipy import special

from fs_engine.design.sample import Term
from fs_engine.fits.base import Fit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect, effect_of
from fs_engine.inference.partials import linear_partial
from fs_engine.inference.serial import persistence, whitened
from fs_engine.result.findings import Verdict

AUTOCORRELATED = 0.5
"""Above this lag-1 autocorrelation of the errors, an effect must also show after filtering."""
_REAL_DIFFERENCE = 1.0
"""Between the normal scores of two tests, before a verdict is put down to the outliers."""


def filtered_effect(
    fit: Fit, term: Term, added: Added, covariance: Covariance, coefficient: float
) -> Effect | None:
    """With AR(1) errors filtered out. That undoes the controls, so they are applied again."""
    sample, periods, inside = fit.linear, fit.linear.periods, added.take(fit.rows)
    assert periods is not None
    controls, response, columns = fit.without(term).sample.X, sample.y, inside.columns
    if not fit.is_straight:
        left = sample.unweighted(fit.partial(term, added).residuals)
        controls, response = np.hstack([controls, columns - left[:, 1:]]), left[:, 0]
        # A flexible model traces wandering errors, which hides their persistence.
        coefficient = max(
            coefficient, persistence(np.hstack([controls, columns]), response, periods)
        )
        if coefficient <= AUTOCORRELATED:
            return None
    X, y, columns = (whitened(v, coefficient, periods) for v in (controls, response, columns))
    inside, sample = replace(inside, columns=columns), replace(sample, X=X, y=y)
    return effect_of(
        linear_partial(sample, inside), sample, inside, fit.restricted(covariance), 0.0
    )


def verdict_of(clean: Effect, overall: Effect, alpha: float) -> Verdict:
    """From the tests without the outliers and on all rows."""
    if clean.p < alpha:
        direction = clean.direction(alpha) * clean.straight
        if direction and overall.direction(alpha) == -direction:
            return "sign_change"
        # A flexible model bends to the outliers, so its F stays significant when its t does not.
        if overall.direction(alpha) if direction else overall.p < alpha:
            return "stable"
        is_real = not _score(clean, direction) - _score(overall, direction) < _REAL_DIFFERENCE
        return "masked" if is_real else "not_significant"
    if overall.p < alpha:
        direction = overall.direction(alpha) * overall.straight
        # As many ordinary rows would have raised the statistic too.
        ordinary = _score(clean, direction) * np.sqrt(overall.rows / clean.rows)
        is_real = not _score(overall, direction) - ordinary < _REAL_DIFFERENCE
        return "outlier_driven" if is_real else "not_significant"
    return "inconclusive" if np.isnan(overall.p) else "not_significant"


def _score(effect: Effect, direction: int) -> float:
    """The normal score of a test, in a direction if there is one. NaN if there is no test."""
    if direction and not np.isnan(effect.t):
        return float(-special.ndtri(effect.p_of_t / 2) * np.sign(effect.t) * direction)
    return float(-special.ndtri(effect.p / 2))

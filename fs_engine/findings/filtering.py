"""A term's test once persistent errors are filtered out, since HAC fails near a unit root."""

from dataclasses import replace

import numpy as np

from fs_engine.design.sample import Term
from fs_engine.fits.base import Fit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect, effect_of
from fs_engine.inference.partials import linear_partial
from fs_engine.inference.serial import (
    PERSISTENT,
    autocorrelation,
    period_means,
    persistence,
    whitened,
)
from fs_engine.outliers.screening import Screening

_AUTOCORRELATED = 0.5
"""Above this lag-1 autocorrelation of the errors, an effect must also show after filtering."""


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
        if coefficient <= _AUTOCORRELATED:
            return None
    X, y, columns = (whitened(v, coefficient, periods) for v in (controls, response, columns))
    inside, sample = replace(inside, columns=columns), replace(sample, X=X, y=y)
    return effect_of(
        linear_partial(sample, inside), sample, inside, fit.restricted(covariance), 0.0
    )


def persistence_to_filter(fit: Fit, covariance: Covariance, main: Screening) -> float | None:
    """The errors' AR(1) coefficient, if they are so persistent that HAC alone is not enough."""
    sample = fit.sample
    if not covariance.is_serial or main.is_exact or sample.periods is None:
        return None
    kept = main.kept
    residual, periods = main.residual[kept], sample.periods[kept]
    coefficient = persistence(sample.X[kept], residual, periods)
    if coefficient > PERSISTENT:  # Then the outliers may be its excursions, and trimming hid some.
        coefficient = max(coefficient, persistence(sample.X, main.residual, sample.periods))
    # With a lagged response the residuals are white, and a filter would fit another model.
    if fit.is_straight and not autocorrelation(period_means(residual, periods)) > _AUTOCORRELATED:
        return None
    return coefficient


def agree(levels: Effect, filtered: Effect, alpha: float) -> bool:
    if not levels.p < alpha:
        return not filtered.p < alpha
    direction = levels.direction(alpha) * levels.straight
    return filtered.direction(alpha) == direction if direction else filtered.p < alpha

"""The regression table."""

from typing import Any

import numpy as np

from fs_engine.design import Design
from fs_engine.families.glm.refits import GlmPartials
from fs_engine.families.linear.refits import LinearPartials
from fs_engine.inference.covariance import NORMAL_DF, Adjustment, Covariance, lags_for
from fs_engine.numerics.arrays import number, series
from fs_engine.numerics.student import t_chance
from fs_engine.result.search import RegressionTable, Term


@np.errstate(divide="ignore", invalid="ignore")
def regression_table(
    design: Design, found: LinearPartials, covariance: Covariance
) -> RegressionTable:
    """`found` and `covariance` are of the same rows."""
    fit, columns, rank = found.fit, found.fit.columns, found.fit.rank
    scale = fit.scale() if fit.scale() > columns.finest_scale else 0.0
    glm = found if isinstance(found, GlmPartials) else None
    free = float(fit.rows - rank)
    if glm and glm.has_unit_dispersion and covariance.kind == "classical":
        scale, free = 1.0, NORMAL_DF
    determined = fit.determined()
    coefficients = np.where(determined, fit.coefficients(), np.nan)
    unit_errors = np.full(columns.p, np.nan)
    adjustments = [Adjustment(1.0, 1, free, "classical")] * columns.p
    for j in np.flatnonzero(determined).tolist():
        _, pull, unit_errors[j] = fit.contrast(j)
        if scale and covariance.kind != "classical":
            adjustments[j] = found.sandwich.adjustment(pull[None])
    inflation, _, df = np.array([own[:3] for own in adjustments]).T
    errors = unit_errors * scale / columns.scales[columns.p] * np.sqrt(inflation)
    t = coefficients / errors if scale else np.full(columns.p, np.nan)

    # Below the constant's row, R holds each column's variation about its mean.
    variation = np.linalg.norm(fit.factor[1:], axis=0)
    response_spread = variation[rank] * columns.scales[columns.p]
    to_standard = np.zeros(columns.p)
    to_standard[fit.used] = variation[:rank] * columns.scales[: columns.p][fit.used]
    to_standard /= response_spread
    standard_errors = errors * to_standard
    standard_errors[0] = scale / response_spread * np.sqrt((fit.rows - 1) / fit.rows)

    extras: dict[str, Any] = {"r2": number(1 - (fit.factor[rank, rank] / variation[rank]) ** 2)}
    if glm:  # The link's scale has no spread of its own, so only the predictors are standardised.
        to_standard = np.append(np.nan, columns.X.std(axis=0, ddof=1))
        standard_errors, extras = errors * to_standard, _of_the_likelihood(glm, scale)
    fields = {
        "coefficient": series(coefficients),
        "standard_error": series(errors),
        "t": series(t),
        "p": series(t_chance(t, df)),
        "df": series(df),
        "standardised": series(coefficients * to_standard + 0.0),
        "standardised_error": series(standard_errors),
    }
    return RegressionTable(
        rows=fit.rows,
        terms={
            name: Term(
                covariance=adjustments[j].kind,
                **{field: values[j] for field, values in fields.items()},
            )
            for j, name in enumerate(design.coefficient_names)
        },
        scale=number(scale),
        **extras,
        covariance=covariance.kind,
        lags=lags_for(len(np.unique(covariance.periods)))
        if covariance.is_serial and covariance.periods is not None
        else None,
    )


def _of_the_likelihood(found: GlmPartials, scale: float) -> dict[str, Any]:
    fit = found.glm
    return {
        "r2": number(1 - fit.deviance / np.float64(found.deviance_without_predictors())),
        "deviance": number(fit.deviance),
        "dispersion": number(scale**2),
        "alpha": fit.distribution.shape if fit.distribution.name == "negative_binomial" else None,
        "link_test": number(found.link_test()),
    }

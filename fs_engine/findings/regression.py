"""The regression table."""

import numpy as np
from scipy import special

from fs_engine.design import Design
from fs_engine.families.linear.refits import LinearPartials
from fs_engine.inference.covariance import Adjustment, Covariance, lags_for
from fs_engine.numerics.arrays import Flags, number, series
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.result.search import RegressionTable, Term

_ROUNDING = 1e-6


@np.errstate(divide="ignore", invalid="ignore")
def regression_table(
    design: Design, found: LinearPartials, covariance: Covariance
) -> RegressionTable:
    """`found` and `covariance` are of the same rows."""
    fit, columns, rank = found.fit, found.fit.columns, found.fit.rank
    scale = fit.scale() if fit.scale() > columns.finest_scale else 0.0
    determined = _determined(fit)
    coefficients = np.where(determined, fit.coefficients(), np.nan)
    directions = columns.to_data_units(fit.inverse.T).T
    unit_errors = np.linalg.norm(directions, axis=1)
    adjustments = [Adjustment(1.0, 1, fit.rows - rank, "classical")] * columns.p
    if scale and covariance.kind != "classical":
        for j in np.flatnonzero(determined):
            own = (fit.inverse @ directions[j] / unit_errors[j]) @ columns.values[: columns.p]
            adjustments[j] = found.sandwich.adjustment(own[None])
    inflation, _, df = np.array([own[:3] for own in adjustments]).T
    errors = unit_errors * scale / columns.scales[columns.p] * np.sqrt(inflation)
    errors[~determined] = np.nan
    t = coefficients / errors if scale else np.full(columns.p, np.nan)

    # Below the constant's row, R holds each column's variation about its mean.
    variation = np.linalg.norm(fit.factor[1:], axis=0)
    response_spread = variation[rank] * columns.scales[columns.p]
    to_standard = np.zeros(columns.p)
    to_standard[fit.used] = variation[:rank] * columns.scales[: columns.p][fit.used]
    to_standard /= response_spread
    standard_errors = errors * to_standard
    standard_errors[0] = scale / response_spread * np.sqrt((fit.rows - 1) / fit.rows)

    fields = {
        "coefficient": series(coefficients),
        "standard_error": series(errors),
        "t": series(t),
        "p": series(2 * special.stdtr(df, -np.abs(t))),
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
        r2=number(1 - (fit.factor[rank, rank] / variation[rank]) ** 2),
        covariance=covariance.kind,
        lags=lags_for(len(np.unique(covariance.periods)))
        if covariance.is_serial and covariance.periods is not None
        else None,
    )


def _determined(fit: LeastSquares) -> Flags:
    """Which coefficients the rows determine: with no row of a reference level, none of its term."""
    columns, p = fit.columns, fit.columns.p
    if fit.rank == p:
        return fit.used
    free = np.eye(p)[~fit.used] - columns.values[:p][~fit.used] @ fit.basis().T @ fit.inverse.T
    free[:, 0] -= free @ (columns.centres / columns.scales)[:p]
    return np.asarray(np.abs(free).max(axis=0) < _ROUNDING)

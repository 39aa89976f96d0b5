"""The regression table."""

import numpy as np
from scipy import special

from fs_engine.design import Design
from fs_engine.numerics.arrays import Flags, number, series
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.result.search import Regression, RegressionTable, Term


def regression(design: Design, kept: Flags) -> Regression:
    columns = Columns.of(design.X, design.y)
    names = design.coefficient_names
    whole = _table(LeastSquares.of(columns), names)
    return Regression(
        all_rows=whole,
        without_outliers=whole if kept.all() else _table(LeastSquares.of(columns, kept), names),
    )


@np.errstate(divide="ignore", invalid="ignore")
def _table(fit: LeastSquares, names: tuple[str, ...]) -> RegressionTable:
    columns, rank = fit.columns, fit.rank
    scale = fit.scale() if fit.scale() > columns.finest_scale else 0.0
    coefficients = np.where(fit.used, fit.coefficients(), np.nan)
    unit_errors = np.linalg.norm(columns.to_data_units(fit.inverse.T), axis=0)
    errors = np.where(fit.used, unit_errors * scale / columns.scales[columns.p], np.nan)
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
        "p": series(2 * special.stdtr(fit.rows - rank, -np.abs(t))),
        "standardised": series(coefficients * to_standard + 0.0),
        "standardised_error": series(standard_errors),
    }
    return RegressionTable(
        rows=fit.rows,
        terms={
            name: Term(**{field: values[j] for field, values in fields.items()})
            for j, name in enumerate(names)
        },
        scale=number(scale),
        r2=number(1 - (fit.factor[rank, rank] / variation[rank]) ** 2),
    )

"""Descriptive statistics of a design, and its rows for plots."""

import numpy as np
from numpy.typing import ArrayLike

from fs_engine.design.matrix import Design
from fs_engine.numerics.arrays import Floats, number, series
from fs_engine.result.data import ColumnSummary, DataReport, Points

MAX_POINTS = 5_000
SAMPLED_POINTS = 3_000


def _numeric_columns(design: Design) -> dict[str, Floats]:
    numeric = {p.name: design.X[:, p.columns[0]] for p in design.terms if p.levels is None}
    return {design.response: design.y} | numeric


def describe(design: Design) -> DataReport:
    columns = _numeric_columns(design)
    values = np.array(list(columns.values()))
    low, high, mean = values.min(axis=1), values.max(axis=1), values.mean(axis=1)
    values -= mean[:, None]
    # In units of the range, so that no square overflows or vanishes.
    values /= (high - low)[:, None]
    products = values @ values.T
    length = np.sqrt(products.diagonal())
    sd = length * (high - low) / np.sqrt(len(design.y) - 1)
    correlation = np.clip(products / np.outer(length, length), -1, 1)
    np.fill_diagonal(correlation, 1)
    cv = sd / np.where(mean == 0, np.nan, np.abs(mean))
    return DataReport(
        response=design.response,
        distribution=design.outcome.distribution,
        link=design.outcome.link,
        event=design.outcome.event,
        predictors=[predictor.name for predictor in design.terms],
        rows_used=len(design.y),
        rows_dropped=list(design.rows_dropped),
        columns_left_out=list(design.columns_left_out),
        levels={p.name: list(p.levels) for p in design.terms if p.levels is not None},
        summary={
            name: ColumnSummary(
                mean=number(mean[i]), sd=number(sd[i]), cv=number(cv[i]), min=low[i], max=high[i]
            )
            for i, name in enumerate(columns)
        },
        correlation={
            name: dict(zip(columns, series(row), strict=True))
            for name, row in zip(columns, correlation, strict=True)
        },
        notes=list(design.notes),
    )


def points(design: Design, must_include: ArrayLike = ()) -> Points:
    """Every row of a small design; of a large one, an even sample and the given positions."""
    n = len(design.y)
    if n <= MAX_POINTS:
        positions = np.arange(n)
    else:
        sample = np.linspace(0, n - 1, SAMPLED_POINTS).astype(np.int64)
        positions = np.union1d(sample, np.asarray(must_include, np.int64))
    return Points(
        row=design.rows[positions].tolist(),
        id=design.ids_at(positions),
        time=design.times_at(positions),
        values={
            name: series(values[positions]) for name, values in _numeric_columns(design).items()
        },
        levels={
            p.name: [p.levels[code] for code in design.level_codes(p, positions).tolist()]
            for p in design.terms
            if p.levels is not None
        },
    )

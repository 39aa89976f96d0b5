"""A result's tables as pandas DataFrames."""

from typing import Any

import pandas as pd

from fs_engine.report.table import ReportTable
from fs_engine.spec import Spec

COLUMNS_WHEN_EMPTY = {
    "outliers": ["Row", "Id", "Time", "Scaled residual", "Entry step"],
    "remote": ["Row", "Id", "Predictor", "Where", "Time", "Actual", "Fitted", "Share of total"],
    "responsible": ["Predictor", "Row", "Id", "Time", "Actual", "Fitted", "Share of total"],
    "rows-set-aside": ["Row", "Id", "Reason"],
    "columns-left-out": ["Column", "Reason"],
}
"""The report leaves these out when they have no rows, but a program must not fail on clean data."""


def empty_frame(name: str, spec: Spec) -> pd.DataFrame:
    absent = {"Id": spec.id is None, "Time": spec.time is None}
    return pd.DataFrame(columns=[c for c in COLUMNS_WHEN_EMPTY[name] if not absent.get(c)])


def frame_of(table: ReportTable) -> pd.DataFrame:
    columns: dict[int, Any] = {}
    for at, column in enumerate(table.contents):
        is_undefined = all(value is None for value in column.values)
        columns[at] = pd.Series(column.values, dtype=float if is_undefined else None)
    # By position, because a column of the user's may share its name with one of the table's.
    return pd.DataFrame(columns).set_axis(table.columns, axis="columns")

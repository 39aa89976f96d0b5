"""Sets aside the rows that lack a value in a column in use."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Ints
from fs_engine.result.data import DroppedRow
from fs_engine.tables import Table
from fs_engine.text import quoted


def complete_rows(
    table: Table, columns: Iterable[tuple[str, pl.Series]]
) -> tuple[Ints, tuple[DroppedRow, ...]]:
    """The rows to use and those set aside, given each column with its field in the spec."""
    not_observations = table.reading.not_observations
    observations = table.rows - len(not_observations)
    reasons: dict[int, str] = {}
    for field, values in columns:
        gaps = {"missing": values.is_null().arg_true()} if values.has_nulls() else {}
        if values.dtype.is_float() and not math.isfinite(values.sum()):
            gaps["infinite"] = values.is_infinite().arg_true()
        if field == "weights":
            gaps["zero"] = (values == 0).arg_true()
        lost = sum(map(len, gaps.values())) - len(not_observations)
        if 2 * lost > observations:
            raise InputError(
                f"Column {quoted(values.name)} is {'zero, ' * ('zero' in gaps)}missing or "
                f"infinite in {lost:,} of the {observations:,} rows, which is more than half. "
                "Fill it in, or leave it out"
                + (" by listing the predictors." if field == "predictors" else "."),
                field,
            )
        for what, rows in gaps.items():
            reason = f"{what} value in {quoted(values.name)}"
            for row in rows.to_list():
                earlier = reasons.setdefault(row, reason)
                if reason not in earlier:
                    reasons[row] = f"{earlier}; {reason}"
    reasons |= not_observations
    kept = np.ones(table.rows, bool)
    kept[list(reasons)] = False
    dropped = tuple(DroppedRow(row=row, reason=reasons[row]) for row in sorted(reasons))
    return np.flatnonzero(kept), dropped

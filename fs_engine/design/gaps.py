"""Sets aside the rows that lack a value in a column in use."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Ints
from fs_engine.result.base import Note
from fs_engine.result.data import DroppedRow
from fs_engine.tables import Table
from fs_engine.text import listed, quoted

ZERO_IS_A_GAP = ("weights", "exposure", "trials")
"""The spec's fields in whose column a 0 sets the row aside."""

_ROWS_A_COLUMN = 5
"""With fewer rows left, a column that is mostly gaps is named as the cause."""


def complete_rows(
    table: Table,
    columns: Sequence[tuple[str, pl.Series]],
    *,
    are_named: bool,
    leave_out: Sequence[int] = (),
    ids: pl.Series | None = None,
) -> tuple[Ints, tuple[DroppedRow, ...], list[Note]]:
    """The rows to use, those set aside, and notes on the columns, each given with its spec field.

    Columns that the user named may be mostly gaps, as series of mixed frequency are.
    """
    not_observations = table.reading.not_observations
    observations = table.rows - len(not_observations)
    kept = np.ones(table.rows, bool)
    kept[list(not_observations)] = False
    if (last := max(leave_out, default=-1)) >= table.rows:
        message = f"There is no row {last} to leave out: the rows are 0 to {table.rows - 1}."
        raise InputError(message, "leave_out")
    gaps = [_gaps(field, values) for field, values in columns]
    for rows in (rows for own in gaps for rows in own.values()):
        kept[rows.to_numpy()] = False
    is_enough = are_named and np.count_nonzero(kept) >= _ROWS_A_COLUMN * len(columns)
    notes, sparse = [], []
    for (field, values), own in zip(columns, gaps, strict=True):
        remarks = table.reading.column_notes.get(values.name, [])
        notes += [note for note in remarks if note not in notes]
        lost = sum(map(len, own.values())) - len(not_observations)
        if 2 * lost <= observations:
            continue
        if not is_enough:
            advice = (
                "Fill it in, or leave it out"
                if are_named
                else "To use the complete rows, or to leave a column out, list the predictors"
            )
            raise InputError(
                f"Column {quoted(values.name)} is {'zero, ' * ('zero' in own)}missing or infinite "
                f"in {lost:,} of the {observations:,} rows, which is more than half. {advice}."
                + "".join(f" {note.text}" for note in remarks),
                field,
            )
        sparse.append(values.name)
    if sparse:
        text = (
            f"Only {np.count_nonzero(kept):,} of the {observations:,} rows are complete: more than "
            f"half have a gap in {listed(sparse)}. The findings hold for the complete rows."
        )
        notes.append(Note(code="mostly_gaps", text=text))
    reasons: dict[int, str] = {}
    for (_, values), own in zip(columns, gaps, strict=True):
        for what, rows in own.items():
            reason = f"{what} value in {quoted(values.name)}"
            for row in rows.to_list():
                earlier = reasons.setdefault(row, reason)
                if reason not in earlier:
                    reasons[row] = f"{earlier}; {reason}"
    kept[list(leave_out)] = False
    reasons |= dict.fromkeys(leave_out, "left out at the user's request") | not_observations
    aside = sorted(reasons)
    labels = [None] * len(aside) if ids is None else ids.gather(aside).cast(pl.String).to_list()
    dropped = tuple(
        DroppedRow(row=row, id=label, reason=reasons[row])
        for row, label in zip(aside, labels, strict=True)
    )
    return np.flatnonzero(kept), dropped, notes


def _gaps(field: str, values: pl.Series) -> dict[str, pl.Series]:
    gaps = {"missing": values.is_null().arg_true()} if values.has_nulls() else {}
    if values.dtype.is_float() and not math.isfinite(values.sum()):
        gaps["infinite"] = values.is_infinite().arg_true()
    if field in ZERO_IS_A_GAP:
        gaps["zero"] = (values == 0).arg_true()
    return gaps

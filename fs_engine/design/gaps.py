"""Sets aside the rows that lack a value in a column in use."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags, Ints
from fs_engine.result.base import Note
from fs_engine.result.data import DroppedRow
from fs_engine.spec import Spec
from fs_engine.tables import Table
from fs_engine.text import listed, quoted

ZERO_IS_A_GAP = ("weights", "counts", "exposure", "trials")
"""The spec's fields in whose column a 0 sets the row aside."""

_LEAST_ROWS_PER_COLUMN = 5
"""With fewer rows left, a column that is mostly gaps is named as the cause."""


def complete_rows(
    table: Table,
    columns: Sequence[tuple[str, pl.Series]],
    is_offered: Flags,
    spec: Spec,
    ids: pl.Series | None,
    unquoted: Collection[str],
) -> tuple[Ints, tuple[DroppedRow, ...], list[Note]]:
    """The rows to use, those set aside, and notes on the columns, each given with its spec field.

    Columns that the user named may be mostly gaps, as series of mixed frequency are.
    """
    observations, kept = np.count_nonzero(is_offered), is_offered.copy()
    gaps = [_gaps(field, values, is_offered) for field, values in columns]
    for rows in (rows for by_kind in gaps for rows in by_kind.values()):
        kept[rows] = False
    are_named = spec.predictors is not None
    is_enough = are_named and np.count_nonzero(kept) >= _LEAST_ROWS_PER_COLUMN * len(columns)
    notes, sparse = [], []
    for (field, values), by_kind in zip(columns, gaps, strict=True):
        remarks = [] if values.name in unquoted else table.reading.column_notes.get(values.name, [])
        notes += [note for note in remarks if note not in notes]
        lost = sum(map(len, by_kind.values()))
        # A full cross-table is mostly zeros.
        if 2 * lost <= observations or field == "counts":
            continue
        if not is_enough:
            advice = (
                "Fill it in, or leave it out"
                if are_named
                else "To use the complete rows, or to leave a column out, list the predictors"
            )
            raise InputError(
                f"Column {quoted(values.name)} is {'zero, ' * ('zero' in by_kind)}missing or "
                f"infinite in {lost:,} of the {observations:,} rows, which is more than half. "
                + " ".join([f"{advice}.", *(note.text for note in remarks)]),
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
    for (_, values), by_kind in zip(columns, gaps, strict=True):
        for what, rows in by_kind.items():
            reason = f"{what} value in {quoted(values.name)}"
            for row in rows.tolist():
                earlier = reasons.setdefault(row, reason)
                if reason not in earlier:
                    reasons[row] = f"{earlier}; {reason}"
    reasons |= dict.fromkeys(spec.leave_out or (), "left out at the user's request")
    reasons |= table.reading.not_observations
    aside = sorted(reasons)
    labels = [None] * len(aside) if ids is None else ids.gather(aside).cast(pl.String).to_list()
    dropped = tuple(
        DroppedRow(row=row, id=label, reason=reasons[row])
        for row, label in zip(aside, labels, strict=True)
    )
    return np.flatnonzero(kept), dropped, notes


def _gaps(field: str, values: pl.Series, is_offered: Flags) -> dict[str, Ints]:
    gaps = {"missing": values.is_null()} if values.has_nulls() else {}
    if values.dtype.is_float() and not math.isfinite(values.sum()):
        gaps["infinite"] = values.is_infinite()
    if field in ZERO_IS_A_GAP:
        gaps["zero"] = values == 0
    return {
        kind: np.flatnonzero(is_gap.fill_null(False).to_numpy() & is_offered)
        for kind, is_gap in gaps.items()
    }

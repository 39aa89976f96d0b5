"""From a source's cells to a table of typed columns and rows of data."""

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags
from fs_engine.result.base import Note
from fs_engine.result.data import ColumnProfile, SkippedLine, TableProfile
from fs_engine.tables.cells import Cells
from fs_engine.tables.columns import Column, decimal_question, read_columns, settle
from fs_engine.tables.layout import EMPTY
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.names import distinct, tidy
from fs_engine.tables.table import Reading
from fs_engine.tables.threads import map_columns
from fs_engine.tables.totals import rows_to_set_aside
from fs_engine.text import quoted

_LINES_LISTED = 100


def assemble(cells: Cells, decimal: str | None, limits: ReadLimits) -> tuple[pl.DataFrame, Reading]:
    names, columns, not_predictors = _named(cells, read_columns(cells, decimal))
    is_empty = _empty_rows(columns)
    if is_empty.all():
        raise InputError("The table has no rows of data.")
    laid_out = cells.first_line is not None
    aside = rows_to_set_aside(columns, names, is_empty, laid_out)
    is_aside = np.zeros_like(is_empty)
    is_aside[list(aside)] = True
    # A subtotal among the data keeps its place, so that the rows after it keep their numbers.
    kept = ~is_empty if laid_out else np.ones_like(is_empty)
    if laid_out:
        kept[np.flatnonzero(~is_empty & ~is_aside).max(initial=-1) + 1 :] = False
    if aside or not kept.all():
        columns = [column.keep(pl.Series(kept), pl.Series(is_aside)) for column in columns]
    source_rows = np.flatnonzero(kept)
    limits.check_shape(len(source_rows), len(columns))

    def place(row: int) -> str:
        if cells.first_line is None:
            return f"row {row}"
        return f"line {cells.first_line + source_rows[row]} (data row {row})"

    values, profiles, faults = {}, [], {}
    all_settled = map_columns(settle, columns, len(source_rows))
    for name, column, settled in zip(names, columns, all_settled, strict=True):
        values[name] = settled.values
        if settled.stray_rows is not None:
            faults[name] = _stray_message(
                name, settled.values, settled.stray_rows, place(settled.stray_rows[0])
            )
        elif column.open_cell and settled.type == "number":
            values[name], faults[name] = column.written, decimal_question(name, column.open_cell)
        profiles.append(
            ColumnProfile(
                name=name, type=settled.type, missing=settled.missing, note=faults.get(name)
            )
        )
    skipped = cells.skipped + _skipped_below(cells.first_line or 0, kept, aside)
    profile = TableProfile(
        rows=len(source_rows),
        columns=profiles,
        lines_skipped=skipped[:_LINES_LISTED],
        sheet=cells.sheet,
    )
    return pl.DataFrame(values), Reading(
        profile=profile,
        faults=faults,
        not_predictors=not_predictors,
        not_observations={
            int(np.searchsorted(source_rows, row)): what for row, what in aside.items() if kept[row]
        },
        notes=cells.notes + _notes(skipped),
    )


def _named(cells: Cells, columns: list[Column]) -> tuple[list[str], list[Column], dict[str, str]]:
    """Give each column a name of its own, and drop those with neither name nor values."""
    names, kept, reasons = [], [], []
    for number, (raw, column) in enumerate(zip(cells.columns, columns, strict=True), 1):
        if (name := tidy(raw.name)) or column.written.count():
            names.append(name or f"column {number}")
            kept.append(column)
            reasons.append(raw.not_a_predictor if name else "it has no name")
    names = distinct(names)
    return names, kept, {name: why for name, why in zip(names, reasons, strict=True) if why}


def _empty_rows(columns: list[Column]) -> Flags:
    is_empty = np.ones(len(columns[0].written) if columns else 0, bool)
    for column in columns:
        if is_empty.any():
            is_empty &= column.written.is_null().to_numpy()
    return is_empty


def _stray_message(name: str, text: pl.Series, rows: pl.Series, place: str) -> str:
    more = f", and {len(rows) - 1:,} more of its cells are like it" if len(rows) > 1 else ""
    return (
        f"Column {quoted(name)} holds numbers, but {place} has {quoted(text[rows[0]])}{more}. "
        "Correct or empty the cell, or list the column under `categorical` if it holds levels."
    )


def _skipped_below(first_line: int, kept: Flags, aside: dict[int, str]) -> list[SkippedLine]:
    rows = {*np.flatnonzero(~kept)[: _LINES_LISTED // 2].tolist(), *aside}
    return [
        SkippedLine(line=first_line + row, reason=aside.get(row, EMPTY))
        for row in sorted(rows)
        if not kept[row]
    ]


def _notes(skipped: list[SkippedLine]) -> list[Note]:
    lines = [f"{line.line} ({line.reason})" for line in skipped if line.reason != EMPTY]
    if not lines:
        return []
    more = f" and {len(lines) - 10} more" if len(lines) > 10 else ""
    text = f"Lines of the file that were not read as data: {', '.join(lines[:10])}{more}."
    return [Note(code="lines_skipped", text=text)]

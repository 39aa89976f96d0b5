"""From a source's cells to a table of typed columns and rows of data."""

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags
from fs_engine.result.base import Note
from fs_engine.result.data import ColumnProfile, ReadingOptions, SkippedLine, TableProfile
from fs_engine.tables.cells import Cells
from fs_engine.tables.columns import (
    Settled,
    SourceColumn,
    decimal_question,
    map_columns,
    read_columns,
    settle,
)
from fs_engine.tables.gap_codes import GapCodes, declared_codes, find_codes, without_codes
from fs_engine.tables.layout import EMPTY
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.names import by_number, distinct, tidy
from fs_engine.tables.table import Reading
from fs_engine.tables.totals import REPEATED_HEADER, rows_to_set_aside
from fs_engine.text import counted, quoted

_MAX_LINES_LISTED = 100  # Keeps the profile short, however many lines are empty.


def assemble(
    cells: Cells, options: ReadingOptions, limits: ReadLimits
) -> tuple[pl.DataFrame, Reading]:
    gap_words, gap_numbers = declared_codes(options.missing)
    columns = read_columns(cells, options.decimal, gap_words)
    names, columns, not_predictors = _named(cells, columns)
    is_empty = np.all([column.written.is_null().to_numpy() for column in columns], axis=0)
    if is_empty.all():
        raise InputError("The table has no rows of data.")
    laid_out = cells.first_line is not None
    aside, doubtful = rows_to_set_aside(columns, names, is_empty, laid_out)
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

    def settled_with_codes(at: int) -> tuple[Settled, GapCodes]:
        settled = settle(names[at], columns[at])
        return settled, find_codes(settled.values, gap_numbers)

    values, profiles, faults, column_notes, padded = {}, [], {}, {}, {}
    all_settled = map_columns(settled_with_codes, range(len(columns)), len(source_rows))
    gap_codes = {code for _, codes in all_settled for code in codes.gaps}
    for name, column, (settled, codes) in zip(names, columns, all_settled, strict=True):
        values[name], notes = without_codes(name, settled.values, codes, gap_codes)
        missing = settled.missing + values[name].null_count() - settled.values.null_count()
        if settled.stray_rows is not None:
            strays = settled.values.gather(settled.stray_rows)
            faults[name] = _stray_message(name, strays, place(settled.stray_rows[0]))
        elif column.open_cell and settled.type == "number":
            values[name], faults[name] = column.written, decimal_question(name, column.open_cell)
        elif column.flagged and settled.type == "number":
            notes.append(_flags_note(name, *column.flagged))
        elif settled.padded_width:
            padded[name] = settled.padded_width
            text = f"Column {quoted(name)} has leading zeros, and is taken for numbers unless it "
            notes.append(Note(code="zero_padded", text=text + "is listed under `categorical`."))
        if notes and name not in faults:
            column_notes[name] = notes
        note = faults.get(name) or " ".join(note.text for note in notes) or None
        profiles.append(ColumnProfile(name=name, type=settled.type, missing=missing, note=note))

    def position(row: int) -> int:
        return int(np.searchsorted(source_rows, row))

    doubts = [
        Note(
            code="possible_total",
            text=f"{place(position(row)).capitalize()} is labelled like a total, but its "
            "numbers do not sum up the other rows, so it was read as data. Remove it if need be.",
        )
        for row in doubtful
        if kept[row]
    ]
    if repeats := [row for row, what in aside.items() if what == REPEATED_HEADER and kept[row]]:
        text = (
            f"The header is repeated in {place(position(repeats[0]))}, and the rows under it were "
            "read as more of the same table. A title above it would part them."
        )
        doubts.append(Note(code="header_repeated", text=text))
    skipped = cells.skipped + _skipped_below(cells.first_line or 0, kept, aside)
    profile = TableProfile(
        rows=len(source_rows),
        columns=profiles,
        lines_skipped=skipped[:_MAX_LINES_LISTED],
        sheet=cells.sheet,
        sheets=cells.sheets,
        tables=cells.span.tables,
    )
    return pl.DataFrame(values), Reading(
        profile=profile,
        faults=faults,
        not_predictors=not_predictors,
        not_observations={position(row): what for row, what in aside.items() if kept[row]},
        notes=cells.span.notes + _notes(skipped) + doubts,
        column_notes=column_notes,
        codes={tidy(raw.name): raw.codes for raw in cells.columns if raw.codes},
        padded=padded,
    )


def _named(
    cells: Cells, columns: list[SourceColumn]
) -> tuple[list[str], list[SourceColumn], dict[str, str]]:
    """Give each column a name of its own, and drop those with neither name nor values."""
    names, kept, reasons = [], [], []
    for index, (raw, column) in enumerate(zip(cells.columns, columns, strict=True)):
        if (name := tidy(raw.name)) or column.written.count():
            names.append(name or by_number(index))
            kept.append(column)
            reasons.append(raw.not_a_predictor if name else "it has no name")
    names = distinct(names)
    return names, kept, {name: why for name, why in zip(names, reasons, strict=True) if why}


def _stray_message(name: str, strays: pl.Series, place: str) -> str:
    more = f", and {len(strays) - 1:,} more of its cells are like it" if len(strays) > 1 else ""
    return (
        f"Column {quoted(name)} holds numbers, but {place} has {quoted(strays[0])}{more}. "
        "Correct or empty the cell, or list the column under `categorical` if it holds levels."
    )


def _flags_note(name: str, cell: str, count: int) -> Note:
    text = (
        f"Column {quoted(name)} has a flag in {counted(count, 'cell')}, as in {quoted(cell)}. "
        "Each was read as if it had none."
    )
    return Note(code="flags_ignored", text=text)


def _skipped_below(first_line: int, kept: Flags, aside: dict[int, str]) -> list[SkippedLine]:
    rows = {*np.flatnonzero(~kept)[: _MAX_LINES_LISTED // 2].tolist(), *aside}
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

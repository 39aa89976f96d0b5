"""Excel workbooks."""

import datetime as dt
import io
import logging
import re
import zipfile
from functools import cache
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.result.base import Note
from fs_engine.result.data import ReadingOptions
from fs_engine.tables.archives import DAMAGED_ARCHIVE
from fs_engine.tables.cells import Cells, RawColumn
from fs_engine.tables.dates import in_days
from fs_engine.tables.layout import HEAD_LINES, find_layout
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.names import by_number, matches
from fs_engine.tables.numbers import is_number
from fs_engine.tables.stacks import (
    MAX_BLOCKS,
    MIN_TABLE_ROWS,
    Block,
    blocks_of,
    choose_table,
    first_header,
)
from fs_engine.text import listed, quoted

_BLOCK_BYTES = 2**22  # Little memory, and few enough searches of the XML.
_FILLED_CELL = r"""\sr=["'][A-Za-z]+[0-9]+["'][^>/]*>"""
_NEWER_ERROR = re.compile(rb"v>#(?!NAME|NULL|NUM|REF|VALUE)[A-Z_]{4,}[!?]?</")

# It warns of each empty column, which is nothing that a user has to act on.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def read_workbook(content: bytes, options: ReadingOptions, limits: ReadLimits) -> Cells:
    sheet = options.sheet
    try:
        if content.startswith(b"PK") and _check_archive(content, limits):
            content = _with_plain_errors(content)
        book = fastexcel.read_excel(content)
        name = _first_table(book) if sheet is None else _named_sheet(book.sheet_names, sheet)
        cells = _read_sheet(book, name, options, limits)
    except (*DAMAGED_ARCHIVE, fastexcel.FastExcelError, pl.exceptions.PolarsError):
        message = "The workbook cannot be opened: it is damaged or has a password."
        raise InputError(message) from None
    cells.sheets = book.sheet_names
    if sheet is None and len(book.sheet_names) > 1:
        text = f"Of the sheets {listed(book.sheet_names)}, {quoted(name)} was read."
        cells.span.notes.append(Note(code="sheet_chosen", text=text))
    elif len(book.sheet_names) > 1:
        cells.span.part = f"sheet {name}\n{cells.span.part}"
    return cells


def _check_archive(content: bytes, limits: ReadLimits) -> bool:
    """Holds a workbook to the limits, and tells whether it has a newer kind of error cell."""
    has_newer_error = False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            # Reading to the end also proves the size that the archive states.
            with archive.open(member) as part:
                rows, columns, overlap = 0, 0, b""
                while block := part.read(_BLOCK_BYTES):
                    if "sheets/" in member.filename:
                        last_row, last_column = _extent(overlap + block)
                        rows, columns = max(rows, last_row), max(columns, last_column)
                        # The whole rectangle gets allocated, however few of its cells are filled.
                        limits.check_shape(rows - HEAD_LINES, columns)
                        has_newer_error |= bool(_NEWER_ERROR.search(overlap + block))
                        overlap = block[-200:]
    return has_newer_error


def _with_plain_errors(content: bytes) -> bytes:
    """The library gives up on a sheet with an error that it does not know, such as #SPILL!."""
    mended = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as archive,
        zipfile.ZipFile(mended, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as part, copy.open(name, "w", force_zip64=True) as target:
                rest = b""
                while block := part.read(_BLOCK_BYTES):
                    xml = _NEWER_ERROR.sub(b"v>#N/A</", rest + block)
                    target.write(xml[:-200])
                    rest = xml[-200:]
                target.write(rest)
    return mended.getvalue()


def _extent(xml: bytes) -> tuple[int, int]:
    """The last row and the last column that hold a value."""
    cells = pl.Series([xml.decode("ascii", "ignore")]).str.extract_all(_FILLED_CELL)[0]
    addresses = cells.str.slice(4).str.extract_groups("^([A-Za-z]+)([0-9]+)").struct.unnest()
    letters, digits = addresses.get_columns()
    columns = [
        sum(26**place * (ord(letter) % 32) for place, letter in enumerate(reversed(name[:8])))
        for name in letters.unique()
    ]
    rows = digits.str.head(15).cast(pl.Int64).to_numpy()
    return int(rows.max(initial=0)), max(columns, default=0)


def _named_sheet(names: list[str], wanted: str) -> str:
    numbered = [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if sheets := matches(wanted, names) or numbered:
        return sheets[0]
    raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are {listed(names, 50)}.")


def _first_table(book: fastexcel.ExcelReader) -> str:
    """The first visible sheet with a table of numbers, or else the one that comes closest."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    fitness = {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        lines = _head(sheet.to_polars())
        rows = sum(sum(map(bool, line)) > 1 and any(map(is_number, line)) for line in lines)
        fitness[name] = (sheet.visible == "visible", rows)
        if fitness[name] >= (True, MIN_TABLE_ROWS):
            break
    if not fitness:
        raise InputError("The workbook has no sheet that can be read.")
    return max(fitness, key=fitness.__getitem__)


def _head(text: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text.head(HEAD_LINES).iter_rows()]


def _blocks(text: pl.DataFrame) -> list[Block]:
    if text.is_empty():
        return []
    is_filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False))
    edges = np.flatnonzero(np.diff(is_filled.to_series().to_numpy(), prepend=False, append=False))
    headers = []
    if (header := first_header(_head(text))) is not None:
        is_same = text.select(
            pl.all_horizontal(column.eq_missing(column[header]) for column in text)
        )
        headers = [at for at in is_same.to_series().arg_true() if at > header]
    runs = edges.reshape(-1, 2)[:MAX_BLOCKS].tolist()
    return blocks_of(runs, headers, lambda start, end: _head(text[start:end]))


def _durations(values: pl.Series) -> pl.Series | None:
    """Durations, and times of day, which the library puts on the calendar's day 0."""
    if values.dtype == pl.Datetime and values.count() and (values.dt.year() < 1900).all():
        values = values - dt.datetime(1899, 12, 31)
    return in_days(values) if values.dtype == pl.Duration else None


def _read_sheet(
    book: fastexcel.ExcelReader, name: str, options: ReadingOptions, limits: ReadLimits
) -> Cells:
    text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    limits.check_shape(text.height - HEAD_LINES, text.width)
    if (options.header or 0) > text.height:
        raise InputError(f"There is no line {options.header}: the sheet has {text.height:,}.")
    span = choose_table(_blocks(text), options)
    top, end = max(span.start, (options.header or 1) - 1), span.end or text.height
    layout = find_layout(_head(text[top:end]), options.header, top)
    if (start := top + layout.body) >= end:
        return Cells([])

    @cache
    def body(dtypes: Literal["float", "boolean"] | None) -> pl.DataFrame:
        return book.load_sheet(
            name,
            header_row=None,
            skip_rows=start,
            n_rows=end - start,
            schema_sample_rows=None,
            dtypes=dtypes,
        ).to_polars()

    names = layout.names or list(map(by_number, range(text.width)))
    columns = []
    for at, (title, written) in enumerate(zip(names, text[start:end], strict=True)):
        # As text a number is cut to nine decimals, so it is read again as what it is.
        column, typed = RawColumn(title, written), body(None).to_series(at)
        spells_number = written.cast(pl.Float64, strict=False).is_not_null()
        if (days := _durations(typed)) is not None:
            column.values = days
        elif typed.dtype.is_numeric() and spells_number.sum() == written.count() == typed.count():
            column.values = typed
        elif spells_number.any():
            # Text such as 007 or 1.234 also reads as a float, but only a number as a boolean.
            is_stored = spells_number & body("boolean").to_series(at).is_not_null()
            column.numbers = body("float").to_series(at).set(~is_stored, None)
        columns.append(column)
    return Cells(columns, start + 1, layout.skipped, point_is_usual=True, sheet=name, span=span)

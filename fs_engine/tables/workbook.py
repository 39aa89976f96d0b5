"""Excel workbooks."""

import io
import logging
import zipfile
import zlib
from functools import cache
from typing import Literal

import fastexcel
import polars as pl

from fs_engine.errors import InputError
from fs_engine.result.base import Note
from fs_engine.tables.cells import Cells, RawColumn
from fs_engine.tables.layout import HEAD_LINES, find_layout
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.names import matches
from fs_engine.tables.numbers import is_number
from fs_engine.text import listed, quoted

_TABLE_ROWS = 7
"""A sheet with fewer rows of numbers is taken for a cover or for notes."""
_BLOCK_BYTES = 2**22
_FILLED_CELL = r"""\sr=["'][A-Za-z]+[0-9]+["'][^>/]*>"""

# It warns of each empty column, which is nothing that a user has to act on.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def read_workbook(content: bytes, sheet: str | None, limits: ReadLimits) -> Cells:
    try:
        if content.startswith(b"PK"):
            _check_archive(content, limits)
        book = fastexcel.read_excel(content)
        name = _first_table(book) if sheet is None else _named_sheet(book.sheet_names, sheet)
        cells = _read_sheet(book, name, limits)
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        pl.exceptions.PolarsError,
    ):
        message = "The workbook cannot be opened: it is damaged or has a password."
        raise InputError(message) from None
    if sheet is None and len(book.sheet_names) > 1:
        text = f"Of the sheets {listed(book.sheet_names)}, {quoted(name)} was read."
        cells.notes.append(Note(code="sheet_chosen", text=text))
    return cells


def _check_archive(content: bytes, limits: ReadLimits) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
            raise InputError(
                "The file is a zip archive but not an xlsx workbook. "
                "Unpack it, or save it as xlsx or CSV."
            )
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
                        overlap = block[-200:]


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
    if found := matches(str(wanted), names):
        return found[0]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if str(wanted) in by_number:
        return by_number[str(wanted)]
    raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are {listed(names, 50)}.")


def _first_table(book: fastexcel.ExcelReader) -> str:
    """The first visible sheet with a table of numbers, or else the one that comes closest."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    fitness = {}
    for name in book.sheet_names:
        try:
            sheet = book.load_sheet(name, header_row=None, dtypes="string")
        except fastexcel.CalamineError:  # A sheet that is only a chart.
            continue
        lines = _head(sheet.to_polars())
        rows = sum(sum(map(bool, line)) > 1 and any(map(is_number, line)) for line in lines)
        fitness[name] = (sheet.visible == "visible", rows)
        if fitness[name] >= (True, _TABLE_ROWS):
            break
    if not fitness:
        raise InputError("The workbook has no sheet that can be read.")
    return max(fitness, key=fitness.__getitem__)


def _head(text: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text.head(HEAD_LINES).iter_rows()]


def _read_sheet(book: fastexcel.ExcelReader, name: str, limits: ReadLimits) -> Cells:
    text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    limits.check_shape(text.height - HEAD_LINES, text.width)
    layout = find_layout(_head(text))
    if layout.body >= text.height:
        return Cells([])

    @cache
    def body(dtypes: Literal["float", "boolean"] | None) -> pl.DataFrame:
        return book.load_sheet(
            name, header_row=None, skip_rows=layout.body, schema_sample_rows=None, dtypes=dtypes
        ).to_polars()

    names = layout.names or [f"column {index + 1}" for index in range(text.width)]
    columns = []
    for at, (title, written) in enumerate(zip(names, text[layout.body :], strict=True)):
        # As text a number is cut to nine decimals, so it is read again as what it is.
        column, typed = RawColumn(title, written), body(None).to_series(at)
        spells_number = written.cast(pl.Float64, strict=False).is_not_null()
        if typed.dtype.is_numeric() and spells_number.sum() == written.count() == typed.count():
            column.values = typed
        elif spells_number.any():
            # Text such as 007 or 1.234 also reads as a float, but only a number as a boolean.
            is_stored = spells_number & body("boolean").to_series(at).is_not_null()
            column.numbers = body("float").to_series(at).set(~is_stored, None)
        columns.append(column)
    return Cells(columns, layout.body + 1, layout.skipped, point_is_usual=True, sheet=name)

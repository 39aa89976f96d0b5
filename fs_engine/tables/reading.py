"""The ways in: a file, its bytes, or data in memory."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from fs_engine.errors import InputError
from fs_engine.result.data import ReadingOptions, Source
from fs_engine.tables.archives import ZIP, unpacked
from fs_engine.tables.assembly import assemble
from fs_engine.tables.cells import Cells
from fs_engine.tables.content import Content, as_utf8, load
from fs_engine.tables.delimited import read_delimited
from fs_engine.tables.json_tables import read_json
from fs_engine.tables.limits import DEFAULT_LIMITS, ReadLimits
from fs_engine.tables.lines import MAX_LINE_BYTES
from fs_engine.tables.memory import memory_cells
from fs_engine.tables.options import Codes, checked_options
from fs_engine.tables.statistical import read_statistical, statistical_format
from fs_engine.tables.table import Table
from fs_engine.text import printable, quoted

_WORKBOOK_SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(?://.*\n\s*)*(?:\{\s*["}\'/]|\[\s*(?:[\[\]{"/]|[-\d.]+\s*,))')
_CODE_FENCE = re.compile(rb"\s*```\w*\s")
_OTHER_FORMATS = {
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf": "compressed. Unpack it first",
    rb"%PDF|\x89PNG|\xff\xd8\xff|ARROW1|SQLite format": "not CSV, nor another format read here",
    rb"\*\*COMPRESSED\*\*": "from PROC CPORT, which only SAS reads. Export it with XPORT",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)": "HTML or XML. Save it as CSV or xlsx",
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%.*+)*+@relation\s": "Weka's ARFF. Save it as CSV",
}


def read_table(
    source: str | os.PathLike[str] | bytes,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    missing: Codes | None = None,
    header: int | None = None,
    table: int | None = None,
    limits: ReadLimits = DEFAULT_LIMITS,
    file_name: str | None = None,
) -> Table:
    """Read CSV, TSV, Excel, Parquet, JSON, SAS, Stata or SPSS, from a path or from bytes.

    Parameters
    ----------
    source : a path or bytes, perhaps packed with gzip, zip or tar. The content tells the format.
    sheet : of a workbook, by name or by number from 1. By default the first with a table.
    decimal : "." or ",", for a file that leaves it open.
    missing : numbers and words that stand for a gap. With `[]`, no number does.
    header : the line of the names, from 1, or 0 for none. By default it is looked for.
    table : which of the tables that stand one under another, from 1.
    limits : the most rows, columns and unpacked bytes to accept.
    file_name : for the report. By default that of the path.
    """
    options = checked_options(
        {"sheet": sheet, "decimal": decimal, "missing": missing, "header": header, "table": table}
    )
    content: Content
    if isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
    else:
        content, file_name = load(source), file_name or os.path.basename(source)
    with ThreadPoolExecutor(1) as beside:
        digest = beside.submit(hashlib.sha256, content)
        inner, notes = unpacked(content, limits)
        cells = _cells(inner, options, limits)
        cells.span.notes[:0] = notes
        frame, reading = assemble(cells, options, limits)
    sha256 = digest.result().hexdigest()
    as_read = options.model_dump() | {"sheet": cells.sheet}
    reading.profile.source = Source(
        **as_read, file_name=file_name and printable(file_name, 250), file_sha256=sha256
    )
    if cells.span.part:
        sha256 = hashlib.sha256(f"{sha256}\n{cells.span.part}".encode()).hexdigest()
    return Table(frame, sha256, reading)


def as_table(
    data: object, limits: ReadLimits = DEFAULT_LIMITS, *, missing: Codes | None = None
) -> Table:
    """A table from a pandas or Polars DataFrame, a dict of columns or a list of rows as dicts.

    `limits` and `missing` are those of `read_table`.
    """
    if isinstance(data, Table):
        return data
    options = checked_options({"missing": missing})
    frame, reading = assemble(memory_cells(data, limits), options, limits)
    reading.profile.source = Source(missing=options.missing)
    return Table(frame, _content_sha256(frame), reading)


def _cells(content: Content, options: ReadingOptions, limits: ReadLimits) -> Cells:
    if content[:4].startswith(_WORKBOOK_SIGNATURES):
        from fs_engine.tables.workbook import read_workbook

        return read_workbook(content[:], options, limits)
    if options.sheet is not None:
        raise InputError(f"The file is not a workbook, so it has no sheet {quoted(options.sheet)}.")
    try:
        cells = _binary_cells(content, limits) or _text_cells(content, options, limits)
    except UnicodeError:
        message = "The file is not text in a known encoding, nor a known format. Save it as UTF-8."
        raise InputError(message) from None
    if cells.first_line is None and (options.header is not None or (options.table or 1) > 1):
        raise InputError("The options `header` and `table` are for CSV files and workbooks.")
    return cells


def _binary_cells(content: Content, limits: ReadLimits) -> Cells | None:
    head = content[:MAX_LINE_BYTES]
    if head.startswith(b"PAR1") and (content[-4:] == b"PAR1" or b"\0" in head):
        from fs_engine.tables.parquet import read_parquet

        return read_parquet(content[:], limits)
    if kind := statistical_format(head):
        return read_statistical(content[:], kind, limits)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, head):
            raise InputError(f"The file is {what}.")
    return None


def _text_cells(content: Content, options: ReadingOptions, limits: ReadLimits) -> Cells:
    content = as_utf8(content)
    if fence := _CODE_FENCE.match(content[:200]):
        content = b"\n" + content[fence.end() :].rstrip().removesuffix(b"```")
    if _JSON_START.match(content[:4_000]):
        return read_json(content[:], limits)
    return read_delimited(content, options, limits)


def _content_sha256(frame: pl.DataFrame) -> str:
    """Of names, types and values, whatever the library's own layout in memory."""
    digest = hashlib.sha256()
    for column in frame:
        if column.dtype.is_temporal():
            column = column.dt.to_string("iso:strict")
        digest.update(f"{column.name}\0{column.dtype.base_type()}\0{len(column)}\0".encode())
        digest.update(column.is_null().to_numpy().tobytes())
        filled = column.drop_nulls()
        if column.dtype == pl.String:
            digest.update(filled.str.len_bytes().cast(pl.Int64).to_numpy().data)
            digest.update(filled.str.join().item().encode())
        else:
            digest.update(filled.to_numpy().data)
    return digest.hexdigest()

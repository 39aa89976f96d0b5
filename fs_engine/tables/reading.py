"""The ways in: a file, its bytes, or data in memory."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.assembly import assemble
from fs_engine.tables.cells import Cells
from fs_engine.tables.content import Content, as_utf8, load
from fs_engine.tables.delimited import read_delimited
from fs_engine.tables.json_tables import read_json
from fs_engine.tables.limits import DEFAULT_LIMITS, ReadLimits
from fs_engine.tables.memory import memory_cells
from fs_engine.tables.parquet import read_parquet
from fs_engine.tables.table import Table
from fs_engine.text import quoted

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(?://.*\n\s*)*(?:\{\s*["}\'/]|\[\s*(?:[\[\]{"/]|[-\d.]+\s*,))')
_CODE_FENCE = re.compile(rb"\s*```\w*\s")
_OTHER_FORMATS = {
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf": "compressed. Unpack it first",
    rb"%PDF|\x89PNG|\xff\xd8\xff|ARROW1|SQLite format": "not CSV, xlsx, Parquet or JSON",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)": "HTML or XML. Save it as CSV or xlsx",
}


def read_table(
    source: str | os.PathLike[str] | bytes,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    limits: ReadLimits = DEFAULT_LIMITS,
) -> Table:
    """Read CSV, TSV, Excel, Parquet or JSON, from a path or from bytes. The content tells which.

    `sheet` is a name, or a number from 1. `decimal` is "." or ",", for a file that leaves it open.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {quoted(decimal)}.")
    content = bytes(source) if isinstance(source, bytes | bytearray | memoryview) else load(source)
    with ThreadPoolExecutor(1) as beside:
        digest = beside.submit(hashlib.sha256, content)
        frame, reading = assemble(_cells(content, sheet, decimal, limits), decimal, limits)
    return Table(frame, digest.result().hexdigest(), reading)


def as_table(data: object, limits: ReadLimits = DEFAULT_LIMITS) -> Table:
    """A table from a pandas or Polars DataFrame, a dict of columns or a list of rows as dicts."""
    if isinstance(data, Table):
        return data
    frame, reading = assemble(memory_cells(data, limits), None, limits)
    return Table(frame, _content_sha256(frame), reading)


def _cells(content: Content, sheet: str | None, decimal: str | None, limits: ReadLimits) -> Cells:
    head = content[:200]
    if head.startswith(_WORKBOOK_SIGNATURES):
        from fs_engine.tables.workbook import read_workbook

        return read_workbook(content[:], sheet, limits)
    if sheet is not None:
        raise InputError(f"The file is not a workbook, so it has no sheet {quoted(sheet)}.")
    if head.startswith(b"PAR1") and (content[-4:] == b"PAR1" or b"\0" in head):
        return read_parquet(content[:], limits)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, head):
            raise InputError(f"The file is {what}.")
    content = as_utf8(content)
    if fence := _CODE_FENCE.match(content[:200]):
        content = b"\n" + content[fence.end() :].rstrip().removesuffix(b"```")
    if _JSON_START.match(content[:4_000]):
        return read_json(content[:], limits)
    return read_delimited(content, decimal, limits)


def _content_sha256(frame: pl.DataFrame) -> str:
    """Of names, types and values, whatever the library's own layout in memory."""
    digest = hashlib.sha256()
    for column in frame:
        is_text = column.dtype == pl.String
        if column.dtype.is_temporal():
            column, is_text = column.dt.to_string("iso:strict"), True
        digest.update(f"{column.name}\0{column.dtype.base_type()}\0{len(column)}\0".encode())
        digest.update(column.is_null().to_numpy().tobytes())
        filled = column.drop_nulls()
        if is_text:
            digest.update(filled.str.len_bytes().cast(pl.Int64).to_numpy().data)
            digest.update(filled.str.join().item().encode())
        else:
            digest.update(filled.to_numpy().data)
    return digest.hexdigest()

"""The ways in: a file, its bytes, or data in memory."""

import codecs
import hashlib
import os
import re
from pathlib import Path

import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.assembly import assemble
from fs_engine.tables.cells import Cells
from fs_engine.tables.delimited import read_delimited
from fs_engine.tables.json_tables import read_json
from fs_engine.tables.limits import DEFAULT_LIMITS, ReadLimits
from fs_engine.tables.memory import memory_cells
from fs_engine.tables.parquet import read_parquet
from fs_engine.tables.table import Table
from fs_engine.tables.wording import quoted

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(?://.*\s*)*(?:\{\s*["}\'/]|\[\s*(?:[\[\]{"/]|[-\d.]+\s*,))')
_CODE_FENCE = re.compile(rb"\s*```\w*\s")
# What Windows and Excel write. With every encoding allowed, a few accents among many digits are
# too little to go on, and Zürich comes out as Thai.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1254", "mac-roman", "cp932", "cp949", "gb18030"),
]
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
    content = bytes(source) if isinstance(source, bytes | bytearray | memoryview) else _load(source)
    frame, reading = assemble(_cells(content, sheet, decimal, limits), decimal, limits)
    return Table(frame, hashlib.sha256(content).hexdigest(), reading)


def as_table(data: object, limits: ReadLimits = DEFAULT_LIMITS) -> Table:
    """A table from a pandas or Polars DataFrame, a dict of columns or a list of rows as dicts."""
    if isinstance(data, Table):
        return data
    frame, reading = assemble(memory_cells(data, limits), None, limits)
    return Table(frame, _content_sha256(frame), reading)


def _load(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f"The file {os.fspath(path)!r} cannot be read: {error.strerror}."
        ) from None


def _cells(content: bytes, sheet: str | None, decimal: str | None, limits: ReadLimits) -> Cells:
    if content.startswith(_WORKBOOK_SIGNATURES):
        from fs_engine.tables.workbook import read_workbook

        return read_workbook(content, sheet, limits)
    if sheet is not None:
        raise InputError(f"The file is not a workbook, so it has no sheet {quoted(sheet)}.")
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:200]):
        return read_parquet(content, limits)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, content):
            raise InputError(f"The file is {what}.")
    content = _as_utf8(content)
    if fence := _CODE_FENCE.match(content):
        content = b"\n" + content[fence.end() :].rstrip().removesuffix(b"```")
    if _JSON_START.match(content):
        return read_json(content, limits)
    return read_delimited(content, decimal, limits)


def _as_utf8(content: bytes) -> bytes:
    if _is_utf8(content):
        return content.removeprefix(codecs.BOM_UTF8)
    import chardet

    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    try:
        return content.decode(found["encoding"] or "utf-8").encode()
    except UnicodeError:
        message = "The file is not text in a known encoding, xlsx or Parquet. Save it as UTF-8."
        raise InputError(message) from None


def _is_utf8(content: bytes) -> bool:
    try:
        return b"\0" not in content[:4] and (content.isascii() or bool(content.decode()))
    except UnicodeDecodeError:
        return False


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

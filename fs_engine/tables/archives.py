"""A table that is packed with gzip or zip."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, cast

from fs_engine.errors import InputError
from fs_engine.result.base import Note
from fs_engine.tables.content import Content
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.line_count import counted_blocks
from fs_engine.text import listed, quoted

ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_NO_TABLE = re.compile(
    r"(?i)(?:^|/)(?:__MACOSX/|\.|read_?me|licen[cs]e|metadata|codebook)"
    r"|(?:/|\.(?:pdf|md|html?|docx?|rtf|png|jpe?g|xml))$"
)


def unpacked(content: Content, limits: ReadLimits) -> tuple[Content, list[Note]]:
    """The file in an archive. Anything else, a workbook too, comes back as it is."""
    try:
        if content[:2] == _GZIP:
            packed = content[:]
            return _whole(lambda: cast(IO[bytes], gzip.open(io.BytesIO(packed))), limits), []
        if content[:4] == ZIP:
            with zipfile.ZipFile(io.BytesIO(content[:])) as archive:
                if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
                    return _only_table(archive, limits)
    except InputError:
        raise
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        message = "The archive or workbook cannot be opened: it is damaged or has a password."
        raise InputError(message) from None
    return content, []


def _only_table(archive: zipfile.ZipFile, limits: ReadLimits) -> tuple[bytes, list[Note]]:
    files = [name for name in archive.namelist() if not name.endswith("/")]
    if {"mimetype", "[Content_Types].xml"} & set(files):
        raise InputError(
            "The file is a document, but not an xlsx workbook. Save it as xlsx or CSV."
        )
    tables = [name for name in files if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        raise InputError(
            f"A zip archive must hold one table, and this holds {listed(files) or 'nothing'}. "
            "Unpack it, and give the file to read."
        )
    member = archive.getinfo(tables[0])
    # Python unpacks the other methods without a bound on what one block turns into.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The zip archive is packed by an unusual method. Unpack it first.")
    limits.check_unpacked(member.file_size)
    text = f"Of the archive's files {listed(files)}, {quoted(member.filename)} was read."
    notes = [Note(code="file_chosen", text=text)] if len(files) > 1 else []
    return _whole(lambda: archive.open(member), limits), notes


def _whole(open_file: Callable[[], IO[bytes]], limits: ReadLimits) -> bytes:
    """Measured before it is kept, so that a file past the limit costs no memory."""
    size = 0
    with open_file() as file:
        for block in counted_blocks(file, limits):
            size += len(block)
            limits.check_unpacked(size)
    with open_file() as file:
        return file.read(size)

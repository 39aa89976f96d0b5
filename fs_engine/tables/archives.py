"""A table that is packed with gzip, zip or tar."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, cast

from fs_engine.errors import InputError
from fs_engine.result.base import Note
from fs_engine.tables.content import Content
from fs_engine.tables.limits import ReadLimits, counted_blocks
from fs_engine.text import listed, quoted

ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
DAMAGED_ARCHIVE = zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError
_NO_TABLE = re.compile(
    r"(?i)(?:^|/)(?:__MACOSX/|\.\w|read_?me|licen[cs]e(?:\.\w+)?$)"
    r"|\.(?:pdf|md|html?|docx?|rtf|png|jpe?g|xml)$"
)
_ABOUT_A_TABLE = re.compile(r"(?i)(?:^|/)(?:licen[cs]e|metadata|codebook)(?![a-z])[^/]*$")


def unpacked(content: Content, limits: ReadLimits) -> tuple[Content, list[Note]]:
    """The file in an archive. Anything else, a workbook too, comes back as it is."""
    try:
        if content[:2] == _GZIP:
            packed = content[:]
            content = _whole(
                lambda: cast(IO[bytes], gzip.GzipFile(fileobj=io.BytesIO(packed))), limits
            )
        elif content[:4] == ZIP:
            with zipfile.ZipFile(io.BytesIO(content[:])) as archive:
                if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
                    return _unzipped(archive, limits)
        if content[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(fileobj=io.BytesIO(content[:]), mode="r:") as tar:
                name, notes = _only_table([member.name for member in tar if member.isfile()])
                return _whole(lambda: cast(IO[bytes], tar.extractfile(name)), limits), notes
    except InputError:
        raise
    except (*DAMAGED_ARCHIVE, OSError, ValueError):
        message = "The archive or workbook cannot be opened: it is damaged or has a password."
        raise InputError(message) from None
    return content, []


def _only_table(files: list[str]) -> tuple[str, list[Note]]:
    tables = [name for name in files if not _NO_TABLE.search(name)]
    tables = [name for name in tables if not _ABOUT_A_TABLE.search(name)] or tables
    if len(tables) != 1:
        raise InputError(
            f"An archive must hold one table, and this holds {listed(files) or 'nothing'}. "
            "Unpack it, and give the file to read."
        )
    text = f"Of the archive's files {listed(files)}, {quoted(tables[0])} was read."
    return tables[0], [Note(code="file_chosen", text=text)] if len(files) > 1 else []


def _unzipped(archive: zipfile.ZipFile, limits: ReadLimits) -> tuple[bytes, list[Note]]:
    if {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
        raise InputError("The file is a document, but no xlsx workbook. Save it as xlsx or CSV.")
    name, notes = _only_table([name for name in archive.namelist() if not name.endswith("/")])
    member = archive.getinfo(name)
    # Python unpacks the other methods without a bound on what one block turns into.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The zip archive is packed by an unusual method. Unpack it first.")
    limits.check_unpacked(member.file_size)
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

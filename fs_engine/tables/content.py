"""A file's bytes, and those bytes as UTF-8."""

import codecs
import mmap
import os
from pathlib import Path

from fs_engine.errors import InputError

_MAPPED_BYTES = 2**24
_BLOCK_BYTES = 2**16
# What Windows and Excel write. With every encoding allowed, a few accents are too little to go
# on, and Zürich comes out as Thai.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"),
]
_DIGITS_AS_SPACES = bytes.maketrans(b"0123456789.,;-", b" " * 14)


class MappedFile(mmap.mmap):
    """A large file in place: copying it into memory would take half as long as parsing it."""

    path: Path


Content = bytes | MappedFile


def load(source: str | os.PathLike[str]) -> Content:
    path = Path(source)
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size < _MAPPED_BYTES:
                return file.read()
            mapped = MappedFile(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(f"The file {str(path)!r} cannot be read: {error.strerror}.") from None
    mapped.path = path.absolute()
    return mapped


def as_utf8(content: Content) -> Content:
    if _is_utf8(content):
        return content[3:] if content[:3] == codecs.BOM_UTF8 else content
    import chardet

    # Numbers say nothing of an encoding, and would drown the few words of a table.
    words = content[:].translate(_DIGITS_AS_SPACES)
    found = chardet.detect(words, max_bytes=len(words), include_encodings=_ENCODINGS)
    try:
        return str(content, found["encoding"] or "utf-8").encode()
    except UnicodeError:
        message = "The file is not text in a known encoding, xlsx or Parquet. Save it as UTF-8."
        raise InputError(message) from None


def _is_utf8(content: Content) -> bool:
    blocks = (content[at : at + _BLOCK_BYTES] for at in range(0, len(content), _BLOCK_BYTES))
    try:
        return b"\0" not in content[:4] and all(codecs.iterdecode(blocks, "utf-8"))
    except UnicodeDecodeError:
        return False

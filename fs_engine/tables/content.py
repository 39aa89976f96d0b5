"""A file's bytes, and those bytes as UTF-8."""

import mmap
import os
from pathlib import Path

import numpy as np

from fs_engine.errors import InputError

_LARGE_FILE_BYTES = 2**24  # Below 16 MiB a copy costs too little to avoid.
# What Windows and Excel write. With every encoding allowed, a few accents are too little to go
# on, and Zürich comes out as Thai.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"),
]


class MappedFile(mmap.mmap):
    """A large file in place: copying it into memory would take half as long as parsing it."""

    path: Path


Content = bytes | MappedFile


def load(source: str | os.PathLike[str]) -> Content:
    path = Path(source)
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size < _LARGE_FILE_BYTES:
                return file.read()
            mapped = MappedFile(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(f"The file {str(path)!r} cannot be read: {error.strerror}.") from None
    mapped.path = path.absolute()
    return mapped


def as_utf8(content: Content) -> Content:
    """UTF-8 is passed on as it is, and the parser that reads it checks it."""
    import chardet

    # ASCII says nothing of the encoding, however much of it comes first.
    characters = np.frombuffer(content, np.uint8)
    starts = range(0, len(content), _LARGE_FILE_BYTES)
    start = next((at for at in starts if characters[at : at + _LARGE_FILE_BYTES].max() > 127), 0)
    sample = content[start : start + _LARGE_FILE_BYTES]
    detected = chardet.detect(sample, max_bytes=_LARGE_FILE_BYTES, include_encodings=_ENCODINGS)
    name = detected["encoding"]
    return content if name in (None, "ascii", "utf-8") else str(content, str(name)).encode()

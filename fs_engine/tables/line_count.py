"""Refuses a text with too many lines as it streams past, before any of it is kept."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from fs_engine.tables.layout import HEAD_LINES
from fs_engine.tables.limits import ReadLimits

_BLOCK_BYTES = 2**20  # Little memory, and few enough reads.
_DELIMITED_START = re.compile(rb"(?:\xef\xbb\xbf)?+\s*+[^\[{/`]")
"""Not JSON, which may give every value a line, and may open with a comment or a fence."""


def check_line_count(lines: int, limits: ReadLimits, columns: int = 0) -> None:
    """Titles and notes take lines too, so the table's own rows are counted once it is read."""
    limits.check_shape(lines - 10 * HEAD_LINES, columns)


def counted_blocks(file: IO[bytes], limits: ReadLimits) -> Iterator[bytes]:
    """The file's bytes. Where its lines are surely rows, too many of them are refused."""
    block, lines = file.read(_BLOCK_BYTES), 0
    # Binary formats and UTF-16 have zeros, and in them the byte of a line feed means other things.
    has_rows = b"\0" not in block and _DELIMITED_START.match(block)
    while block:
        if has_rows:
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            check_line_count(lines, limits)
        yield block
        block = file.read(_BLOCK_BYTES)


def check_lines(file: IO[bytes], limits: ReadLimits) -> None:
    """Leaves the file at its start."""
    for _ in counted_blocks(file, limits):
        pass
    file.seek(0)

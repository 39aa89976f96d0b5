"""How large a table may be. Too many lines are refused as they stream past, and none is kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from fs_engine.errors import InputError
from fs_engine.tables.layout import HEAD_LINES

_BLOCK_BYTES = 2**20  # Little memory, and few enough reads.
_DELIMITED_START = re.compile(rb"(?:\xef\xbb\xbf)?+\s*+[^\[{/`]")
"""Not JSON, which may give every value a line, and may open with a comment or a fence."""


@dataclass(frozen=True)
class ReadLimits:
    """How large a table may be. Past a limit, the message names it. The service sets its own.

    `max_unpacked_bytes` is of an archive, a workbook or a Parquet file unpacked, of any table at
    8 bytes a cell, and of a SAS, Stata or SPSS file at 40.
    """

    max_rows: int = 5_000_000
    max_columns: int = 2_000
    max_unpacked_bytes: int = 2_000_000_000
    max_json_depth: int = 20

    def check_shape(self, rows: int, columns: int) -> None:
        if rows > self.max_rows:
            raise InputError(f"The table has more than the limit of {self.max_rows:,} rows.")
        if columns > self.max_columns:
            raise InputError(f"The table has more than the limit of {self.max_columns:,} columns.")
        self.check_unpacked(8 * rows * columns)

    def check_unpacked(self, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise InputError(
                f"The table unpacks to more than the limit of {self.max_unpacked_bytes:,} bytes."
            )


DEFAULT_LIMITS = ReadLimits()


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

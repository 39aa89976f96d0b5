"""Where the lines of a text are, and the blocks into which its empty lines part it."""

import csv
import re
from codecs import BOM_UTF8
from itertools import pairwise

import numpy as np

from fs_engine.errors import InputError
from fs_engine.tables.content import Content
from fs_engine.tables.limits import ReadLimits, check_line_count
from fs_engine.tables.stacks import MAX_BLOCKS, Block, blocks_of

MAX_LINE_BYTES = 2**20  # Room for 2,000 columns of 500 characters.
_SCAN_BLOCK_BYTES = 2**18  # Fits a processor's cache.
_HEADER_BYTES_COMPARED = 100  # No row of data matches a header for so long.
_FILLER = list(b'\r\n\t ,;|"')
_EMPTY_LINES = re.compile(rb'(?m)^(?:(?:[\r\t ,;|]|"")*+\n)++')


class Lines:
    def __init__(self, content: Content, limits: ReadLimits) -> None:
        self.content = content
        characters = np.frombuffer(content, np.uint8)
        starts, count = [np.zeros(1, np.int64)], 0
        for at in range(0, len(characters), _SCAN_BLOCK_BYTES):
            is_line_end = characters[at : at + _SCAN_BLOCK_BYTES] == ord("\n")
            starts.append(np.flatnonzero(is_line_end) + (at + 1))
            count += len(starts[-1])
            check_line_count(count, limits)
        if content[-1:] != b"\n":
            starts.append(np.array([len(content)]))
        self.starts = np.concatenate(starts)
        """Of each line, and then the end of the text."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    def text(self, start: int, end: int) -> list[str]:
        bounds = self.starts[start : end + 1]
        if np.diff(bounds).max(initial=0) > MAX_LINE_BYTES:
            raise InputError(f"A line is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
        return [self.content[a:b].decode() for a, b in pairwise(bounds)]

    def until(self, end: int) -> Content:
        return self.content if end >= len(self) else self.content[: self.starts[end]]

    def _repeats(self, line: int) -> list[int]:
        """The later lines that open as this one does."""
        characters = np.frombuffer(self.content, np.uint8)
        opening = self.content[self.starts[line] : self.starts[line + 1]].removeprefix(BOM_UTF8)
        alike = self.starts[line + 1 : -1]
        for at, character in enumerate(opening.rstrip()[:_HEADER_BYTES_COMPARED]):
            alike = alike[characters.take(alike + at, mode="clip") == character]
        return [int(at) for at in np.searchsorted(self.starts, alike[:MAX_BLOCKS])]

    def blocks(self, separator: str, header: int | None) -> list[Block]:
        headers = [] if header is None else self._repeats(header)
        edges, counted_to, quotes = [0], 0, 0
        # Two bytes rule out nearly every line, far sooner than a pattern would.
        characters = np.frombuffer(self.content, np.uint8)
        first, second = (characters.take(self.starts[1:-1] + at, mode="clip") for at in (0, 1))
        has_empty = (first == ord("\n")) | np.isin(first, _FILLER) & np.isin(second, _FILLER)
        for empty in _EMPTY_LINES.finditer(self.content) if has_empty.any() else []:
            quotes += self.content[counted_to : empty.start()].count(b'"')
            counted_to = empty.start()
            if quotes % 2 == 0:  # Or else the empty line is part of a value.
                edges += np.searchsorted(self.starts, empty.span()).tolist()
            if len(edges) > 2 * MAX_BLOCKS:
                break
        if len(edges) == 1 and not headers:
            return []

        def rows(start: int, end: int) -> list[list[str]]:
            reader = csv.reader(self.text(start, end), delimiter=separator, skipinitialspace=True)
            try:
                return [[cell.strip() for cell in row] or [""] for row in reader]
            except csv.Error:  # Reading the table will name the line.
                return [[""]]

        return blocks_of(zip(edges[::2], [*edges[1::2], len(self)], strict=True), headers, rows)

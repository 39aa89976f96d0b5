"""Finds the header of a table that someone laid out by hand, under titles and above units."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from fs_engine.errors import InputError
from fs_engine.result.data import SkippedLine
from fs_engine.tables.dates import is_date
from fs_engine.tables.numbers import MISSING_NUMBER_WORDS, is_number

HEAD_LINES = 100
"""How many lines are looked at."""
EMPTY = "empty"
_EXPORT_DETAILS = {"source", "title", "author", "report", "exported", "exported by", "created by"}

Row = Sequence[str]


class Kind(Enum):
    BLANK = 0
    GAP = 1
    VALUE = 2
    WORD = 3


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    """None when the first row already holds data."""
    body: int
    """The index of the first line of data."""
    skipped: list[SkippedLine]


def kind_of(cell: str) -> Kind:
    if not cell:
        return Kind.BLANK
    if is_number(cell) or is_date(cell):
        return Kind.VALUE
    return Kind.GAP if cell.lower() in MISSING_NUMBER_WORDS else Kind.WORD


def find_layout(lines: Sequence[Row]) -> Layout:
    """Lay out the first lines of a file, given as cells without surrounding spaces."""
    head = _Head(lines)
    header, has_names = head.header()
    skipped = [
        SkippedLine(line=index + 1, reason="above the header" if any(lines[index]) else EMPTY)
        for index in range(header)
    ]
    if not has_names:
        return Layout(None, header, skipped)
    body = header + 1
    while body < min(header + 3, len(lines) - 1) and head.holds_units(body):
        body += 1
        skipped.append(SkippedLine(line=body, reason="units or remarks under the header"))
    return Layout(list(lines[header]), body, skipped)


class _Head:
    def __init__(self, lines: Sequence[Row]) -> None:
        self.lines = lines
        self.kinds = {
            index: dict(enumerate(map(kind_of, line)))
            for index, line in enumerate(lines)
            if any(line)
        }
        if not self.kinds:
            raise InputError("The file holds no table: it is empty.")
        # Titles are at the top and notes at the bottom, so the middle shows what data look like.
        indices = list(self.kinds)
        middle = indices[len(indices) // 3 :]
        self.width = sorted(map(self.filled, middle))[len(middle) // 2]
        self.value_columns = []
        for column in range(max(map(len, lines))):
            kinds = [self.kinds[index].get(column) for index in middle]
            if kinds.count(Kind.VALUE) > kinds.count(Kind.WORD):
                self.value_columns.append(column)

    def filled(self, index: int) -> int:
        return sum(map(bool, self.lines[index]))

    def over_values(self, index: int, kind: Kind) -> list[str]:
        """A line's cells of one kind, in the columns that hold numbers or dates."""
        kinds = self.kinds.get(index, {})
        return [self.lines[index][at] for at in self.value_columns if kinds.get(at) is kind]

    def header(self) -> tuple[int, bool]:
        """The first line of the table, and whether it holds names."""
        wide = [index for index in self.kinds if 2 * self.filled(index) >= self.width]
        candidates, data_run = [], 0
        for index in wide:
            if self.over_values(index, Kind.WORD):
                candidates.append(index)
                data_run = 0
            elif self.filled(index) >= self.width and (data_run := data_run + 1) == 3:
                break
        if candidates:
            best = max(candidates, key=self._fitness_as_header)
            values, words = (self.over_values(best, kind) for kind in (Kind.VALUE, Kind.WORD))
            # A row of data with a stray word is no header for the rows above it.
            if best == wide[0] or len(words) >= len(values) or _are_labels(values):
                return best, True
        first = next(index for index in wide if 2 * self.filled(index) > self.width)
        values = self.over_values(first, Kind.VALUE)
        return first, not values or _are_labels(values) or first in candidates

    def _fitness_as_header(self, index: int) -> tuple[bool, int, int, bool]:
        line = self.lines[index]
        is_remark = line[0].endswith(":") or (line[0].startswith("#") and ":" in line[0])
        is_remark |= line[0].lower() in _EXPORT_DETAILS and self.filled(index) <= 2
        # Above a table of two columns, only an empty line tells "Desk, Rates" from the header.
        opens_block = index > 0 and index - 1 not in self.kinds and line not in self.lines[:index]
        words = len(set(self.over_values(index, Kind.WORD)))
        return not is_remark, words, self.filled(index), opens_block and self.width <= 2

    def holds_units(self, index: int) -> bool:
        if Kind.VALUE in self.kinds.get(index, {}).values():
            return False
        marks = self.over_values(index, Kind.WORD)
        marks += [gap for gap in self.over_values(index, Kind.GAP) if gap == "-"]
        stands_alone = len(marks) == self.filled(index) > 0
        return stands_alone or len(self.over_values(index, Kind.WORD)) >= 2


def _are_labels(values: Row) -> bool:
    """Whether numbers are names of columns: successive years, or 0, 1, 2 and so on."""
    if len(values) < 2 or not all(value.isdecimal() and len(value) < 5 for value in values):
        return False
    first = int(values[0])
    successive = [int(value) for value in values] == list(range(first, first + len(values)))
    return successive and (1900 <= first <= 2100 or (first == 0 and len(values) > 2))

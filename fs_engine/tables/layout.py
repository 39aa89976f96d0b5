"""Finds the header of a table that someone laid out by hand, under titles and above units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise, takewhile

import polars as pl

from fs_engine.errors import InputError
from fs_engine.result.data import SkippedLine
from fs_engine.tables.dates import is_date
from fs_engine.tables.numbers import is_gap, is_number

HEAD_LINES = 100  # Searched for the header: more than any titles, with data under them.
EMPTY = "empty"
_EXPORT_DETAILS = {"source", "title", "author", "report", "exported", "exported by", "created by"}
_MAX_REMARK_LINES = 12  # Under a header. Statistical agencies write up to about ten.
_CODE = re.compile(r"-?\d{1,2}(?:\.0+)?|10+")
_WHOLE = re.compile(r"-?\d+")
_YEAR = re.compile(r"(?:1[89]|20)\d\d(?: ?\(?[a-z*]\)?)?")
_PERIOD = re.compile(r"(?:1[89]|20)\d\d(?:\.?\d{1,4})?|\d{1,2}\.(?:19|20)\d\d")
_NAMES_A_TIME = re.compile(r"(?i)(?:.*[ _])?(?:date|time|period|year|month|quarter|day)")
_NAMES_A_REMARK = re.compile(
    r"(?i)(?:t|series |item )?codes?|series id"
    r"|transform(?:ation)?s?|factors?|units?|(?:unit )?multiplier|scale|decimals"
)

Row = Sequence[str]


class Kind(Enum):
    BLANK = 0
    GAP = 1
    VALUE = 2
    WORD = 3


@dataclass(frozen=True)
class LineLayout:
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
    return Kind.GAP if is_gap(cell) else Kind.WORD


def is_caption(cell: str) -> bool:
    """Such as "Unit:". A colon alone is a gap."""
    return cell.endswith(":") and len(cell) > 1


def find_layout(lines: Sequence[Row], header_line: int | None = None, top: int = 0) -> LineLayout:
    """Lay out some lines, given as cells without surrounding spaces, from a file's line `top`.

    With a `header_line`, the first of them is the header. With 0, there is none.
    """
    head = _Head(lines)
    if header_line is None:
        head.refuse_prose()
        header, has_names = head.header()
    elif header_line and not any(lines[0]):
        raise InputError(f"Line {header_line} is empty, so it cannot be the header.")
    else:
        header, has_names = min(head.kinds), header_line > 0
    names, levels = list(lines[header]), range(header, header + 1)
    if has_names and header_line is None:
        names, levels = head.joined_names(header)
    reasons = {at: "above the header" if any(lines[at]) else EMPTY for at in range(levels.start)}
    if top and header_line:
        reasons = {at - top: "above the header" for at in range(min(top, HEAD_LINES))}
    body = levels.stop if has_names else header
    while has_names and body < min(levels.stop + _MAX_REMARK_LINES, len(lines) - 1):
        if not head.describes_columns(body):
            break
        reasons[body] = "units or remarks under the header"
        body += 1
    skipped = [SkippedLine(line=top + at + 1, reason=reason) for at, reason in reasons.items()]
    return LineLayout(names if has_names else None, body, skipped)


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
        self.middle = middle = indices[len(indices) // 3 :]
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
            if self.over_values(index, Kind.WORD) or (not data_run and self._has_labels(index)):
                candidates.append(index)
                data_run = 0
            elif self.filled(index) >= self.width and (data_run := data_run + 1) == 3:
                break
        if candidates:
            best = max(candidates, key=self._fitness_as_header)
            values, words = (self.over_values(best, kind) for kind in (Kind.VALUE, Kind.WORD))
            # A row of data with a stray word is no header for the rows above it.
            if best == wide[0] or len(words) >= len(values) or self._has_labels(best):
                return best, True
        first = next(index for index in wide if 2 * self.filled(index) > self.width)
        values = self.over_values(first, Kind.VALUE)
        return first, not values or self._has_labels(first) or first in candidates

    def _has_labels(self, index: int) -> bool:
        kinds = self.kinds[index]
        columns = [at for at, kind in kinds.items() if kind is Kind.VALUE]
        data = self.lines[self.middle[len(self.middle) // 2]]
        below = [data[at] for at in columns if at < len(data)]
        return are_labels([self.lines[index][at] for at in columns], below)

    def _fitness_as_header(self, index: int) -> tuple[int, ...]:
        line = self.lines[index]
        is_remark = is_caption(line[0]) or (line[0].startswith("#") and ":" in line[0])
        is_remark |= line[0].lower() in _EXPORT_DETAILS and self.filled(index) <= 2
        # Above a table of two columns, only an empty line tells "Desk, Rates" from the header.
        opens_block = index > 0 and index - 1 not in self.kinds and line not in self.lines[:index]
        opens_block &= self.width <= 2
        names = set(self.over_values(index, Kind.WORD))
        if self._has_labels(index):
            names.update(self.over_values(index, Kind.VALUE))
        is_remark |= bool(_NAMES_A_REMARK.fullmatch(line[0])) and not self._tells_apart(line)
        # Prose above an empty line may have as many commas as the header under it.
        below = takewhile(self.kinds.__contains__, range(index + 1, index + _MAX_REMARK_LINES))
        adjoins_data = (
            2 * len(names) >= len(self.value_columns)
            and not self.over_values(index, Kind.VALUE)
            and any(
                len(self.over_values(at, Kind.VALUE)) == len(self.value_columns) for at in below
            )
        ) or self._has_labels(index)
        names_time = 0 in self.value_columns and bool(_NAMES_A_TIME.fullmatch(line[0]))
        return not is_remark, adjoins_data, len(names), self.filled(index), names_time, opens_block

    def refuse_prose(self) -> None:
        """Lines of uneven length with no column of numbers, or sentences, are no table."""
        lines = [self.lines[index] for index in self.middle]
        for at in self.value_columns:
            if 2 * sum(self.kinds[row].get(at) is Kind.VALUE for row in self.middle) > len(lines):
                return
        width, even = Counter(map(len, lines)).most_common(1)[0]
        cells = [cell for line in lines for cell in line if cell]
        is_wordy = 2 * sum(kind_of(cell) is Kind.WORD for cell in cells) > len(cells)
        are_sentences = width == 1 and 2 * sum(" " in cell for cell in cells) > len(cells)
        if len(lines) > 2 and is_wordy and (even < 0.8 * len(lines) or are_sentences):
            raise InputError(
                "The file holds no table: its lines are text, with no column of numbers. If it "
                "does hold one, give the line of its names in the option `header`."
            )

    def joined_names(self, header: int) -> tuple[list[str], range]:
        """Names that repeat are joined with those of the next level, as in "Close AAA"."""
        names = list(self.lines[header])
        # A header of two or three levels may have any of these lines.
        around = [range(at, at + n) for n in (2, 3) for at in range(header - n + 1, header + 1)]
        for levels in sorted(around, key=lambda lines: not self._names_index(lines.stop)):
            rows = [self.lines[at] for at in levels if at in self.kinds and self._is_level(at)]
            if len(rows) < len(levels):
                continue
            below = levels.stop
            names_index = self._names_index(below) and (
                0 in self.value_columns or not self._tells_apart(names)
            )
            if self._tells_apart(names) and not names_index:
                continue
            width = max(map(len, rows))
            cells = [[*row, *[""] * (width - len(row))] for row in rows]
            # A merged cell is written once, above the first of its columns.
            upper = [pl.Series(row).replace("", None).forward_fill() for row in cells[:-1]]
            parts = zip(*upper, cells[-1], strict=True)
            joined = [" ".join(dict.fromkeys(filter(None, words))) for words in parts]
            if self._tells_apart(joined):
                joined[0] = self.lines[below][0] if names_index else joined[0]
                return joined, range(levels.start, below + names_index)
        return names, range(header, header + 1)

    def _names_index(self, index: int) -> bool:
        """pandas names the index on a line of its own, under the levels."""
        is_word = self.kinds.get(index, {}).get(0) is Kind.WORD
        return is_word and self.filled(index) == 1 < len(self.lines[index])

    def _is_level(self, index: int) -> bool:
        values = self.over_values(index, Kind.VALUE)
        return (
            self.filled(index) > 1
            and bool(values or self.over_values(index, Kind.WORD))
            and all(map(_YEAR.fullmatch, values))
            and index < self.middle[-1]
            and (not values or len(set(values)) > 1)
            and not is_caption(self.lines[index][0])
        )

    def _tells_apart(self, names: Row) -> bool:
        over = [names[at] if at < len(names) else "" for at in self.value_columns if at]
        return all(over) and len(set(over)) == len(over)

    def describes_columns(self, index: int) -> bool:
        """Whether a line under the header holds units or codes, and not data."""
        kinds, line = self.kinds.get(index, {}), self.lines[index]
        if not kinds:
            return False
        values, words = (self.over_values(index, kind) for kind in (Kind.VALUE, Kind.WORD))
        if is_caption(line[0]) and not is_caption(self.lines[self.middle[-1]][0]):
            return True
        times = [at for at in self.value_columns if self._holds_times(at)]
        in_place_of_time = [kinds.get(at) for at in times[:1]]
        if Kind.VALUE not in kinds.values():
            marks = words + [gap for gap in self.over_values(index, Kind.GAP) if gap == "-"]
            stands_alone = len(marks) == self.filled(index)
            return stands_alone or len(words) >= 2 or Kind.WORD in in_place_of_time
        is_label = in_place_of_time == [Kind.WORD]
        # Beside a word that stands in for the time, any whole numbers may be codes.
        code = _CODE if not is_label or all(map(_CODE.fullmatch, values)) else _WHOLE
        if not all(code.fullmatch(value) or is_date(value) for value in values):
            return False
        if _NAMES_A_REMARK.fullmatch(line[0]):
            return True
        # A row with no time may be data, unless the data look nothing like codes.
        columns = [at for at in self.value_columns if at not in times]
        data = [
            self.lines[row][at]
            for row in self.middle
            for at in columns
            if self.kinds[row].get(at) is Kind.VALUE
        ]
        are_alike = 2 * sum(bool(code.fullmatch(cell)) for cell in data) >= len(data)
        return not are_alike and in_place_of_time in ([Kind.WORD], [Kind.BLANK])

    def _holds_times(self, column: int) -> bool:
        lines = [self.lines[at] for at in self.middle if self.kinds[at].get(column) is Kind.VALUE]
        return all(is_date(line[column]) or _PERIOD.fullmatch(line[column]) for line in lines[:10])


def are_labels(values: Row, below: Row) -> bool:
    """Whether values are names of columns: years in order, periods, or 0, 1, 2 and so on."""
    if len(values) < 2:
        return False
    if all(map(is_date, values)):
        return len(set(values)) == len(values) and not any(map(is_date, below))
    if list(values) == list(map(str, range(len(values)))):
        return len(values) > 2
    if not all(map(_YEAR.fullmatch, values)):
        return False
    steps = [int(later[:4]) - int(earlier[:4]) for earlier, later in pairwise(values)]
    in_order = min(steps) > 0 or max(steps) < 0
    return in_order and (
        not all(map(_YEAR.fullmatch, below)) or (set(steps) == {1} and len(steps) > 2)
    )

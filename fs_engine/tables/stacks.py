"""Tells apart the tables that stand one under another in a file or a sheet."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise, takewhile

from fs_engine.errors import InputError
from fs_engine.result.base import Note
from fs_engine.result.data import ReadingOptions
from fs_engine.tables.layout import Kind, Row, are_labels, is_caption, kind_of
from fs_engine.text import counted, quoted

_BLOCK_HEAD_LINES = 20  # Room for a block's titles, its header and a few rows.
MAX_BLOCKS = 1_000  # Beyond so many, empty lines are spacing and headers open pages.
MIN_TABLE_ROWS = 7  # With fewer rows of numbers, a table is taken for a cover or for notes.
_CELLS_EXAMINED = 50  # Of a line. They tell data from a header as well as all would.


@dataclass(frozen=True)
class Block:
    """Lines with no empty one and no second header among them, counted from 0."""

    start: int
    end: int
    head: Sequence[Row]
    last: Row


@dataclass
class LineSpan:
    """The lines of the table to read, and how it was chosen."""

    start: int = 0
    end: int | None = None
    tables: int = 1
    part: str = ""
    """The sheet and the table, unless they are those that the file gives by default."""
    notes: list[Note] = field(default_factory=list)


@dataclass
class _Table:
    start: int
    titles: list[str]
    header: Row | None = None
    first: list[Row] = field(default_factory=list)
    """Its first few rows."""
    last: Row = ()
    rows: int = 0


def first_header(head: Sequence[Row]) -> int | None:
    """Which of a file's first lines is to be looked for again, as the start of another table."""
    opening = _opening(0, (line for line in head if any(line)), _Table(0, []))
    return head.index(opening.header) if opening else None


def blocks_of(
    runs: Iterable[Sequence[int]], headers: Sequence[int], rows: Callable[[int, int], Sequence[Row]]
) -> list[Block]:
    """Cuts runs of filled lines again above each repeated header, with its titles."""
    bounds: list[tuple[int, int]] = []
    for start, end in runs:
        cuts = [start]
        for header in headers[:MAX_BLOCKS]:
            if start < header < end:
                above = rows(max(cuts[-1], header - _BLOCK_HEAD_LINES // 2), header)
                cuts.append(header - len(list(takewhile(_is_title, reversed(above)))))
        bounds += pairwise(dict.fromkeys([*cuts, end]))
    return [
        Block(start, end, rows(start, min(end, start + _BLOCK_HEAD_LINES)), rows(end - 1, end)[0])
        for start, end in bounds
    ]


def choose_table(blocks: Sequence[Block], options: ReadingOptions) -> LineSpan:
    tables = _tables(blocks)
    starts = [table.start for table in tables]
    if options.table and options.table > len(tables):
        raise InputError(
            f"There is no table {options.table}: the file has {counted(len(tables), 'table')}."
        )
    usual = next((at for at, table in enumerate(tables) if table.rows >= MIN_TABLE_ROWS), 0)
    if options.header:
        chosen = sum(start < options.header for start in starts) - 1
        if options.table not in (None, chosen + 1):
            raise InputError(f"Line {options.header} is not in table {options.table}.")
    else:
        chosen = options.table - 1 if options.table else usual
    notes = []
    if len(tables) > 1:
        places = [
            f"{number} at line {table.start + 1}"
            + "".join(f" ({quoted(title)})" for title in table.titles[-1:])
            for number, table in enumerate(tables[:10], 1)
        ]
        text = (
            f"The file has {len(tables)} tables, and only table {chosen + 1} was read. The option "
            f"`table` chooses another: {', '.join(places)}{', and more' * (len(tables) > 10)}."
        )
        notes.append(Note(code="table_chosen", text=text))
    end = starts[chosen + 1] if chosen + 1 < len(starts) else None
    label = f"table {chosen + 1}" * (chosen != usual)
    return LineSpan(starts[chosen], end, len(tables), label, notes)


def _tables(blocks: Sequence[Block]) -> list[_Table]:
    tables = [_Table(0, [])]
    if len(blocks) < 2:
        return tables
    for at, block in enumerate(blocks):
        table = tables[-1]
        if table.rows >= 3 or (table.rows and len(tables) > 1):
            below = _opening(block.start, _heads(blocks[at : at + _BLOCK_HEAD_LINES]), table)
            if below and not _continues(table, below):
                tables.append(table := below)
        data = (index for index, line in enumerate(block.head) if _is_data(line))
        if (first := next(data, None)) is None:
            continue
        if len(tables) == 1 and not table.rows and _are_details(block, blocks[at + 1 :]):
            continue
        above = _heads(blocks[: at + 1][-_BLOCK_HEAD_LINES:])
        if table.header is None and (opening := _opening(0, above, table)):
            table.titles, table.header, table.first = opening.titles, opening.header, opening.first
        table.rows += block.end - block.start - first
        table.last = block.last
    return tables


def _heads(blocks: Sequence[Block]) -> Iterator[Row]:
    return chain.from_iterable(block.head for block in blocks)


def _filled(line: Row) -> int:
    return sum(map(bool, line))


def _values(line: Row) -> list[int]:
    return [at for at, cell in enumerate(line[:_CELLS_EXAMINED]) if kind_of(cell) is Kind.VALUE]


def _is_data(line: Row) -> bool:
    return _filled(line) > 1 and not is_caption(line[0]) and bool(_values(line))


def _is_title(line: Row) -> bool:
    return _filled(line) == 1 and not _values(line)


def _are_details(block: Block, later: Sequence[Block]) -> bool:
    """Pairs such as "Latitude, 52.5" above a wider table."""
    pairs = all(_filled(line) <= 2 and kind_of(line[0]) is Kind.WORD for line in block.head)
    return pairs and any(_filled(below.last) > 2 for below in later)


def _opening(start: int, following: Iterator[Row], above: _Table) -> _Table | None:
    """The table that some lines open, if a header comes before their first row of data."""
    lines = [line for line in islice(following, _BLOCK_HEAD_LINES) if not _tells_nothing(line)]
    for at, line in enumerate(lines[:-1]):
        below = lines[at + 1]
        if _is_data(below) and _heads_data(line, below):
            titles = [" ".join(filter(None, title)) for title in lines[:at]]
            return _Table(start, titles, line, list(takewhile(_is_data, lines[at + 1 : at + 6])))
        if _is_data(line) and _filled(line) >= min(3, _filled(above.last) or 3):
            return None
    return None


def _tells_nothing(line: Row) -> bool:
    """A row of codes, or a time with no values, may stand between a header and its data."""
    if _filled(line) > 1:
        return is_caption(line[0])
    return len(line) > 1 and kind_of(line[0]) is Kind.VALUE


def _heads_data(line: Row, data: Row) -> bool:
    columns = _values(data)
    names = [line[at] for at in columns if at < len(line) and line[at]]
    if _filled(line) < 2 or 2 * len(names) < len(columns):
        return False
    if values := [name for name in names if kind_of(name) is Kind.VALUE]:
        return are_labels(values, [data[at] for at in columns[-len(values) :]])
    return all(kind_of(name) is Kind.WORD for name in names)


def _continues(table: _Table, below: _Table) -> bool:
    """A report's next page has the same header, no title of its own, and rows that go on."""

    def unnumbered(titles: list[str]) -> set[str]:
        return {re.sub(r"(?i)\bpage \d+(?: of \d+)?", "", title).strip(" ,-") for title in titles}

    def spellings(rows: list[Row]) -> set[str]:
        return {re.sub(r"\d", "0", row[0]) for row in rows}

    key, last_key = below.first[0][0], table.last[0]
    upper, lower = (zip(*part.first, strict=False) for part in (table, below))
    columns = list(zip(upper, lower, strict=False))
    # Past the first column, a run of equal values may come again by chance.
    starts_again = any(
        old[: len(new)] == new[: len(old)] and (len(set(new)) > 3 if at else key != last_key)
        for at, (old, new) in enumerate(columns)
    )
    # The years of a panel start again with each firm, which a column then names.
    other_group = any(
        len(set(old)) == len(set(new)) == 1 and old[0] != new[0] and kind_of(new[0]) is Kind.WORD
        for old, new in columns
    )
    other_keys = (
        kind_of(key) is kind_of(last_key) is Kind.VALUE
        and len(spellings([*table.first, table.last])) == len(spellings(below.first)) == 1
        and (
            key.isdecimal() != last_key.isdecimal()
            or (key.isdecimal() and len(last_key) - len(key) > 1)
        )
    )
    has_title = bool(unnumbered(below.titles) - unnumbered(table.titles) - {""})
    is_other = has_title or other_keys or (starts_again and not other_group)
    return below.header == table.header and not is_other

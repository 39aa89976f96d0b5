"""Between spaces an empty field leaves no mark, and only alignment shows which one it is."""

import re
from collections.abc import Callable, Sequence
from statistics import mode

import numpy as np

from fs_engine.errors import InputError
from fs_engine.tables.layout import Kind, kind_of

Aligner = Callable[[list[str], str, int], list[str]]
"""From a line's cells, text and number to its cells, with an empty one for every blank field."""


def aligner(above: Sequence[str], body: Sequence[str], names: Sequence[str]) -> Aligner:
    """A cell is in the column that starts, or ends, at the same place in all complete lines."""
    rows = [spans for spans in map(_spans, body) if spans] or [[]]
    counts, named = list(map(len, rows)), len(np.trim_zeros(list(map(len, names)), "b"))
    fields = max(named, mode(counts)) if names else max(counts)
    header = [spans for spans in map(_spans, above) if len(spans) == fields][-1:]
    edges = np.array([spans for spans in rows if len(spans) == fields] or header, ndmin=3)
    fixed = np.argwhere((edges == edges[0]).all(axis=0)).tolist()
    column_at = {(side, edges[0, column, side]): column for column, side in fixed}
    opens_with_word = kind_of("".join("".join(body).split()[:1])) is Kind.WORD

    def aligned(cells: list[str], line: str, number: int) -> list[str]:
        if len(cells) - (cells[-1:] == [""]) >= fields:
            return cells
        columns = [column_at.get((1, end), column_at.get((0, at))) for at, end in _spans(line)]
        if len(set(columns) - {None}) == len(columns):
            by_column = dict(zip(columns, cells, strict=False))
            return [by_column.get(column, "") for column in range(fields)]
        kinds = list(map(kind_of, cells))
        if Kind.VALUE not in kinds or (kinds[0] is Kind.WORD and not opens_with_word):
            return cells  # A title, a note or a total.
        raise InputError(
            f"Line {number} has {len(columns)} of the {fields} values, and their places do not "
            "show which are missing. Write NA for a missing value, and no spaces in names."
        )

    return aligned


def _spans(line: str) -> list[tuple[int, int]]:
    return [field.span() for field in re.finditer(r'(?:"[^"]*")++|[^ \r\n]+', line)]

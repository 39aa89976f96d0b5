"""Finds the rows that are not observations: totals, repeated headers and notes at the foot."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.tables.columns import SourceColumn, map_columns, thinned
from fs_engine.tables.layout import Kind, kind_of
from fs_engine.tables.summaries import MEAN, STATISTIC, summarises

TOTALS = "a totals row"
REPEATED_HEADER = "a repeated header"

_TOTAL = (
    "(?:grand |sub-? ?)?tota(?:ls?|le|al|ux)|sum|summe|(?:gesamt|zwischen)summe|gesamt(?:ergebnis)?"
    "|insgesamt|somme|suma|soma|summa|razem|итого|всего"
)
_TOTAL_WITHOUT_SPACES = "合計|合计|总计|総計|小計|小计|합계"
_MENTIONS_TOTAL = rf"(?i)(?-u:\b)(?:{_TOTAL})(?-u:\b)|итого|всего|{_TOTAL_WITHOUT_SPACES}"
_IS_TOTAL = rf"(?i)^\W*(?:{_TOTAL}|{_TOTAL_WITHOUT_SPACES})\W*$"
_PHRASE = (
    rf"(?:weighted|wtd\.?|simple|portfolio|overall) (?:{MEAN})|(?:standard|std?)\.? ?deviation"
    rf"|total ?[/&] ?(?:weighted |wtd\.? )?(?:{MEAN})"
)
"""No row of data is called so."""
_IS_STATISTIC = rf"(?i)^(?:{STATISTIC}|{_PHRASE})\W*$"
_MAX_FOOT_ROWS = 30  # Room for the statistics and the footnotes under a report.


def rows_to_set_aside(
    columns: Sequence[SourceColumn], names: Sequence[str], is_empty: Flags, laid_out: bool
) -> tuple[dict[int, str], dict[int, str]]:
    """Each such row with what it is, and the rows of data that are only labelled like totals.

    `laid_out` is for files that people arrange by hand.
    """
    filled = np.flatnonzero(~is_empty)
    if len(filled) < 3:
        return {}, {}
    words = [column.words() for column in columns]
    aside = dict.fromkeys(_repeated_headers(columns, words, names), REPEATED_HEADER)
    labelled: dict[int, pl.Series] = {}
    for row in filled[: -_MAX_FOOT_ROWS - 1 : -1].tolist():
        if laid_out and _is_note(columns, words, row, is_empty):
            aside[row] = "a note under the table"
        elif (cells := _statistic_label(words, row)) is not None:
            labelled[row] = cells
        elif not any(_mentions_total(cells.slice(row, 1)) for cells in words if cells is not None):
            break
    numbers = [column.numbers for column in columns if column.numbers is not None]
    above_foot = (int(row) for row in filled[::-1] if row not in aside and row not in labelled)
    edges = [int(filled[0]), next(above_foot, 0)]
    mentions = map_columns(_mentions_total, words, len(is_empty))
    for column, cells, mentioned in zip(columns, words, mentions, strict=True):
        if cells is not None and mentioned:
            totals, alone = _labelled_totals(column, cells, numbers, edges, [*aside, *labelled])
            aside |= dict.fromkeys(totals, TOTALS)
            labelled |= dict.fromkeys(alone, cells)
    others = ~is_empty
    others[[*aside, *labelled]] = False
    doubtful = {}
    for row, cells in sorted(labelled.items()):
        label = cells[row]
        if row in aside or _is_no_id(cells, row) or summarises(label, numbers, row, others):
            aside[row] = TOTALS
        else:
            others[row] = True
            if re.match(rf"(?i)\W*(?:{_TOTAL}|{MEAN}|overall)", label):
                doubtful[row] = label
    for row in edges:
        if row not in aside and _adds_up(numbers, row, list(aside)):
            aside[row] = TOTALS
    last = edges[1]
    if laid_out and last not in aside and is_empty[last - 1] and _averages(numbers, last, aside):
        aside[last] = TOTALS
    return aside, {row: label for row, label in doubtful.items() if row not in aside}


def _repeated_headers(
    columns: Sequence[SourceColumn], words: Sequence[pl.Series | None], names: Sequence[str]
) -> list[int]:
    repeats = [
        cells == name
        for column, cells, name in zip(columns, words, names, strict=True)
        if cells is not None and column.numbers is not None
    ]
    if len(repeats) < 2:
        return []
    counts = np.sum([repeat.fill_null(False).to_numpy() for repeat in repeats], axis=0)
    return [int(row) for row in np.flatnonzero(counts >= 2)]


def _mentions_total(cells: pl.Series | None) -> bool:
    return cells is not None and bool(thinned(cells).str.contains(_MENTIONS_TOTAL).any())


def _is_note(
    columns: Sequence[SourceColumn], words: Sequence[pl.Series | None], row: int, is_empty: Flags
) -> bool:
    """Text in a cell or two of an otherwise empty row, which is not just the label of a gap."""
    filled = [at for at, column in enumerate(columns) if column.written[row] is not None]
    if len(filled) > 2 or (cells := words[filled[0]]) is None:
        return False
    if kind_of(label := cells[row] or "") is not Kind.WORD:
        return False
    if label.endswith(":") or label.startswith(("# ", "```")):
        return True
    if any(c.values is not None and c.values[row] is not None for c in columns):
        return False
    stands_apart = len(filled) < len(columns) and is_empty[max(row - 3, 0) : row].any()
    is_prose = " " in label or columns[filled[0]].numbers is not None
    return bool(stands_apart) or (len(filled) == 1 < len(columns) and is_prose)


def _statistic_label(words: Sequence[pl.Series | None], row: int) -> pl.Series | None:
    """The column of a row's only text, if that is a word such as Average which no other row has."""
    labels = [cells for cells in words if cells is not None and cells[row] is not None]
    if len(labels) != 1 or not labels[0].slice(row, 1).str.contains(_IS_STATISTIC).any():
        return None
    return labels[0] if (labels[0] == labels[0][row]).sum() == 1 else None


def _is_no_id(cells: pl.Series, row: int) -> bool:
    """SD may be a state and ALL a share, but not in a column of numbers or dates."""
    neighbours = cells.gather_every(len(cells) // 20 + 1).drop_nulls()
    ids = sum(
        kind_of(cell) is Kind.WORD and not re.match(_IS_STATISTIC, cell) for cell in neighbours
    )
    return ids <= 1 or re.match(f"(?i){_PHRASE}", cells[row]) is not None


def _labelled_totals(
    column: SourceColumn,
    cells: pl.Series,
    numbers: Sequence[pl.Series],
    edges: list[int],
    aside: list[int],
) -> tuple[list[int], list[int]]:
    """The rows that add up, and those at an edge whose label alone says Total.

    Total may be a firm, and Total loss a level, so a label needs more to go on.
    """
    rows = cells.str.contains(_MENTIONS_TOTAL).arg_true().to_numpy().astype(np.int64)
    if column.numbers is not None and column.numbers.count() > cells.count():
        return [int(row) for row in rows], []
    agreeing, filled = np.zeros(len(rows)), np.zeros(len(rows))
    for series in numbers:
        values = _finite(series)
        stated = values[rows]
        values[rows] = values[aside] = 0
        running = np.cumsum(values)
        above = np.diff(running[rows], prepend=0)
        below = np.diff(running[rows], append=running[-1])
        sums = np.array([above, below, running[rows], np.full(len(rows), running[-1])])
        agreeing += (np.abs(sums - stated) < 1e-3 * np.abs(stated)).any(axis=0)
        filled += stated != 0
    adds_up = (agreeing > 0) & (2 * agreeing >= filled)
    labels = pl.DataFrame({"row": rows, "label": cells.gather(rows), "adds_up": adds_up})
    label = pl.col("label")
    at_an_edge = (pl.col("row") == edges[0]) | (pl.col("row") >= edges[1])
    alone = label.is_unique() & label.str.contains(_IS_TOTAL) & at_an_edge
    summed = pl.col("adds_up").mean().over("label") >= 0.8
    sure = summed | label.str.contains("(?i)^.{0,50}(?:sub-? ?|grand )total.{0,50}$")
    return labels.filter(sure)["row"].to_list(), labels.filter(alone)["row"].to_list()


def _finite(series: pl.Series) -> Floats:
    """With 0 for each gap, and for each value that would make a sum overflow."""
    values = np.array(series.to_numpy(), np.float64)
    values[~(np.abs(values) < 1e300 / len(values))] = 0
    return values


def _adds_up(numbers: Sequence[pl.Series], row: int, aside: list[int]) -> bool:
    """Whether a row holds the sums of the others, whatever its label."""
    stated = [(series, value) for series in numbers if (value := series[row])]
    needed = max((len(stated) + 1) // 2, min(2, len(stated)), 1)
    agreeing = 0
    for series, value in stated:
        total = float(series.sum()) - value - sum(series[int(other)] or 0 for other in aside)
        if abs(total - value) > 1e-3 * abs(value) or not np.isfinite(total):
            continue
        others = _finite(series)
        others[row] = others[aside] = 0
        # Sums of rounded numbers are a little off, but only a sum towers over its terms.
        towers = abs(value) >= 3 * np.abs(others).max()
        is_exact = abs(total - value) <= 1e-9 * abs(value) and np.count_nonzero(others) >= 3
        # Amounts are summed where rates are averaged, so one sum beyond doubt is enough.
        if towers and abs(total - value) <= 1e-5 * abs(value) and len(np.unique(others)) > 6:
            return True
        if towers or (is_exact and needed > 1 and (abs(value) > 100 or value != round(value))):
            agreeing += 1
    return agreeing >= needed


def _averages(numbers: Sequence[pl.Series], row: int, aside: Iterable[int]) -> bool:
    """Whether each number of a row is the mean of the others, to a hundredth of their spread."""
    stated = [series for series in numbers if series[row] is not None]
    for series in stated:
        others = series.cast(pl.Float64).clone().scatter([row, *aside], None).drop_nulls()
        values = _finite(others) if len(others) else np.zeros(1)
        if not abs(series[row] - values.mean()) < 0.01 * np.abs(values - values.mean()).mean():
            return False
    return len(stated) > 1

"""Decides what each column holds."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import polars as pl

from fs_engine.result.data import ColumnType
from fs_engine.tables.cells import Cells, RawColumn
from fs_engine.tables.dates import is_date
from fs_engine.tables.names import NAMES_A_CODE
from fs_engine.tables.numbers import (
    MISSING_NUMBER_WORDS,
    MISSING_WORDS,
    Spelling,
    is_number,
    marks_shown,
    without_flags,
)
from fs_engine.tables.numeric_dates import are_months
from fs_engine.text import quoted

_PADDING = " \t\r\n\0\xa0\u202f\u3000\u200b\ufeff\x1a"
_CELLS_SAMPLED = 60  # Enough to show a column's usual spelling, and quick to match in Python.
_LARGEST_EXACT_INTEGER = 2**53  # Of a float64.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MIN_ROWS_FOR_THREADS = 100_000  # With fewer, starting threads costs more than it saves.


@dataclass(frozen=True)
class SourceColumn:
    text: pl.Series | None
    """What is written, null where nothing is; None if the source has settled the type."""
    values: pl.Series | None
    """The numbers that the text spells, or the source's own values; None for words."""
    open_cell: str | None = None
    """A cell whose decimal mark cannot be told."""
    flagged: tuple[str, int] | None = None
    """A cell such as "5.79 p" whose flag was passed over, and how many there are."""

    @property
    def numbers(self) -> pl.Series | None:
        return self.values if self.values is not None and self.values.dtype.is_numeric() else None

    @property
    def written(self) -> pl.Series:
        written = self.values if self.text is None else self.text
        assert written is not None
        return written

    def words(self) -> pl.Series | None:
        """The text that is not a number, null elsewhere; None if there is no such text."""
        if self.text is None or self.values is None:
            return self.text
        if self.values.null_count() <= self.text.null_count():
            return None
        return self.text.set(self.values.is_not_null(), None)

    def keep(self, kept: pl.Series, blanked: pl.Series) -> "SourceColumn":
        def cut(series: pl.Series | None) -> pl.Series | None:
            if series is None:
                return None
            return (series.set(blanked, None) if blanked.any() else series).filter(kept)

        return replace(self, text=cut(self.text), values=cut(self.values))


@dataclass(frozen=True)
class Settled:
    values: pl.Series
    type: ColumnType
    missing: int
    stray_rows: pl.Series | None = None
    """Rows of a column of numbers that hold something else. `values` is then its text."""
    padded_width: int = 0


def read_columns(cells: Cells, decimal: str | None, gap_words: Sequence[str]) -> list[SourceColumn]:
    """Read the numbers among the text. A column's own cells, then the others', tell the mark."""
    sources = [raw.values for raw in cells.columns]
    texts = map_columns(_trimmed, sources, max(map(len, sources), default=0))
    if gap_words:
        texts = [None if text is None else text.replace(gap_words, "#N/A") for text in texts]
    flagged: dict[int, tuple[str, int]] = {}
    columns: list[SourceColumn] = []
    spellings: dict[int, Spelling] = {}
    marks: set[str | None] = set()
    for raw, text in zip(cells.columns, texts, strict=True):
        if text is None:
            values = raw.values.fill_nan(None) if raw.values.dtype.is_float() else raw.values
            columns.append(SourceColumn(None, values))
            continue
        columns.append(SourceColumn(text, None))
        sample = _sample(text)
        numbers = [] if raw.is_category else list(filter(is_number, sample))
        if not numbers or (raw.numbers is None and are_months(numbers)):
            continue
        typed = text if raw.numbers is None else text.set(raw.numbers.is_not_null(), None)
        shown = marks_shown(sample if raw.numbers is None else _sample(typed))
        plain = _plain_numbers(typed, decimal or (min(shown) if len(shown) == 1 else None))
        if plain is not None:
            columns[-1] = SourceColumn(text, _merged(plain, raw))
            marks |= shown
            continue
        bare = without_flags(typed)
        if len(with_flags := typed.filter(bare != typed)):
            flagged[len(columns) - 1] = with_flags[0], len(with_flags)
            texts[len(columns) - 1] = text.set(bare == ":", ":")
        spellings[len(columns) - 1] = Spelling.of(bare)
    marks |= {spelling.mark for spelling in spellings.values() if _mostly_numbers(spelling)}
    marks = (marks | {cells.decimal} if len(marks - {None}) != 1 else marks) - {None}
    file_mark = next(iter(marks)) if len(marks) == 1 else None
    for index, spelling in spellings.items():
        mark = decimal or spelling.mark or file_mark
        open_cell = None if mark else spelling.marked_cell()
        if open_cell and "," not in open_cell and cells.point_is_usual and not marks:
            open_cell = None
        values = _merged(spelling.values(mark or "."), cells.columns[index])
        columns[index] = SourceColumn(texts[index], values, open_cell, flagged.get(index))
    return columns


def settle(name: str, column: SourceColumn) -> Settled:
    """The column's type and values, once only rows of data are left."""
    text, values = column.text, column.values
    if text is None or not text.count():
        return _typed(column.written)
    if values is not None:
        words = column.words()
        strays = None if words is None else _without(words, MISSING_NUMBER_WORDS)
        if strays is None or not strays.count():
            return _numbers(name, text, values)
        distinct = values.drop_nulls().n_unique(), strays.drop_nulls().n_unique()
        if values.count() > strays.count() or distinct[0] > 5 * distinct[1]:
            text = _without(text, MISSING_NUMBER_WORDS)
            return Settled(text, "number", text.null_count(), strays.is_not_null().arg_true())
    return _words(text)


def decimal_question(name: str, cell: str) -> str:
    return (
        f"In column {quoted(name)}, {quoted(cell)} may have a decimal mark or a thousands mark. "
        "Say whether the decimal mark is '.' or ',' with --decimal, or `decimal` in an upload."
    )


def thinned(text: pl.Series) -> pl.Series:
    """Every value at least once, and only once where that is the quicker to search."""
    is_long_and_repeats = len(text) > 10_000 and text.head(1_000).n_unique() < 500
    return text.unique() if is_long_and_repeats else text


def _trimmed(text: pl.Series) -> pl.Series | None:
    if text.dtype != pl.String:
        return None
    values = thinned(text)
    trimmed = values.str.strip_chars(_PADDING)
    if values is not text:
        trimmed = text if trimmed.equals(values) else text.str.strip_chars(_PADDING)
    return trimmed.replace("", None)


def _sample(text: pl.Series) -> list[str]:
    filled = text.drop_nulls()
    cells = filled.gather_every(len(filled) // _CELLS_SAMPLED + 1).to_list()
    return [cell for cell in cells if cell.lower() not in MISSING_NUMBER_WORDS] or (
        _without(filled, MISSING_NUMBER_WORDS).drop_nulls().head(_CELLS_SAMPLED).to_list()
    )


def _plain_numbers(text: pl.Series, mark: str | None) -> pl.Series | None:
    """The values of a column that has only gaps and numbers without ornament, as most have."""
    if mark != "." and text.str.contains(".", literal=True).any():
        return None
    pointed = text.str.replace(",", ".", literal=True) if mark == "," else text
    values = pointed.cast(pl.Float64, strict=False)
    return None if _without(text.filter(values.is_null()), MISSING_NUMBER_WORDS).count() else values


def _mostly_numbers(spelling: Spelling) -> bool:
    return 2 * max(fits.sum() for fits in spelling.fits.values()) > spelling.plain.count()


def _merged(values: pl.Series, raw: RawColumn) -> pl.Series:
    return (values if raw.numbers is None else raw.numbers.fill_null(values)).fill_nan(None)


def _without(text: pl.Series, words: frozenset[str]) -> pl.Series:
    spellings = thinned(text)
    gaps = spellings.filter(spellings.str.to_lowercase().is_in(list(words))).unique()
    return text.replace(gaps, None) if len(gaps) else text


def _numbers(name: str, text: pl.Series, values: pl.Series) -> Settled:
    """Ids and codes stay text, as a number would lose their leading zeros or their last digits."""
    if not _is_whole(values.head(20)):
        return _typed(values)
    digits = text.set(values.is_null(), None)
    are_long = 2 * (values.abs() > _LARGEST_EXACT_INTEGER).sum() > values.count()
    are_padded = (digits.str.starts_with("0") & (values > 0)).any()
    if not (are_long or are_padded) or digits.str.contains("[^0-9]").any():
        return _typed(values)
    # Postcodes and serial numbers have four digits or more, and are not all round.
    if are_long or NAMES_A_CODE.search(name) or ((values >= 1_000) & (values % 10 > 0)).any():
        return _typed(digits)
    widths = digits.str.len_bytes().drop_nulls().unique()
    return replace(_typed(values), padded_width=widths[0] if len(widths) == 1 else 0)


def _is_whole(values: pl.Series) -> bool:
    return bool((values == values.floor()).all())


def _typed(values: pl.Series) -> Settled:
    if not values.count():
        return Settled(values.cast(pl.String), "empty", len(values))
    dtype = values.dtype
    if dtype.is_float() and _is_whole(values.head(20)):
        whole = values.cast(pl.Int64, strict=False)
        if whole.eq_missing(values).all():
            values = whole
    kind: ColumnType = "number" if dtype.is_numeric() else "date" if dtype.is_temporal() else "text"
    return Settled(values, "boolean" if dtype == pl.Boolean else kind, values.null_count())


def _words(written: pl.Series) -> Settled:
    text = _without(written, MISSING_WORDS)
    sample = _sample(text)
    if not text.count():
        return _typed(text)
    if 2 * sum(map(is_date, sample)) > len(sample) or are_months(sample):
        text = _without(text, MISSING_NUMBER_WORDS)
        return Settled(text, "date", text.null_count())
    if {cell.lower() for cell in sample} <= {"true", "false"}:
        spellings = text.drop_nulls().unique()
        lower = spellings.str.to_lowercase()
        if lower.is_in(["true", "false"]).all():
            return _typed(text.is_in(spellings.filter(lower == "true").to_list()))
    elif all(cell.isalpha() and cell.isupper() and 1 < len(cell) < 6 for cell in sample) and (
        not set(sample) <= {"YES", "NO"}
    ):
        # Among codes such as EU and APAC, NA is North America or Namibia.
        text = _without(written, MISSING_WORDS - {"na"})
    # macOS stores accents apart from their letters.
    is_ascii = text.str.len_bytes().equals(text.str.len_chars())
    return _typed(text if is_ascii else text.str.normalize("NFC"))


def map_columns(
    work: Callable[[_Item], _Result], columns: Sequence[_Item], rows: int
) -> list[_Result]:
    """Polars works on one column with one core, and lets go of the GIL meanwhile."""
    if rows < _MIN_ROWS_FOR_THREADS:
        return [work(column) for column in columns]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))

"""What each format's reader hands over: named columns whose text is not yet interpreted."""

from dataclasses import dataclass, field

import polars as pl

from fs_engine.result.data import SkippedLine
from fs_engine.tables.stacks import LineSpan


@dataclass
class RawColumn:
    name: str
    values: pl.Series
    """Text, unless the source has already settled the type."""
    numbers: pl.Series | None = None
    """Those cells of a text column that the source stores as numbers."""
    is_category: bool = False
    """The source says so, and so text such as "1" stays text."""
    not_a_predictor: str | None = None
    codes: dict[str, float] = field(default_factory=dict)
    """The number that each label stands for."""


@dataclass
class Cells:
    columns: list[RawColumn]
    first_line: int | None = None
    """The line of the first row, in formats that people lay out by hand."""
    skipped: list[SkippedLine] = field(default_factory=list)
    decimal: str | None = None
    """The decimal mark to assume where the numbers leave it open."""
    point_is_usual: bool = False
    """Failing all else, "1.234" is a fraction."""
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    span: LineSpan = field(default_factory=LineSpan)

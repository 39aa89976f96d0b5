"""The part of a result that describes the data."""

from typing import Literal

from fs_engine.result.base import Note, Record, Series

ColumnType = Literal["number", "text", "boolean", "date", "empty"]


class ColumnProfile(Record):
    name: str
    type: ColumnType
    missing: int
    note: str | None = None
    """What stands in the way of using the column, such as a word among its numbers."""


class SkippedLine(Record):
    line: int
    """Counted from 1, as an editor or a spreadsheet shows it."""
    reason: str


class TableProfile(Record):
    """What was understood of a file."""

    rows: int
    columns: list[ColumnProfile]
    lines_skipped: list[SkippedLine]
    """Lines that are not data rows, such as titles and totals: the first 100."""
    sheet: str | None = None
    """The sheet that was read from a workbook."""


class DroppedRow(Record):
    row: int
    reason: str


class LeftOutColumn(Record):
    column: str
    reason: str


class ColumnSummary(Record):
    mean: float | None
    sd: float | None
    cv: float | None
    """The coefficient of variation: sd over the size of the mean."""
    min: float | None
    max: float | None


class DataReport(Record):
    response: str
    predictors: list[str]
    rows_used: int
    rows_dropped: list[DroppedRow]
    columns_left_out: list[LeftOutColumn]
    levels: dict[str, list[str]]
    """The levels of each categorical predictor, the reference level first."""
    summary: dict[str, ColumnSummary]
    """For the response and each numeric predictor."""
    correlation: dict[str, dict[str, float | None]]
    notes: list[Note]


class Points(Record):
    """Rows of the data, for plots: all of a small table, a sample of a large one."""

    row: list[int]
    id: list[str | None] | None
    time: list[str] | None
    """ISO 8601 dates, or numbers as text. With a time column the rows are in time order."""
    values: dict[str, Series]
    """The response and each numeric predictor."""
    levels: dict[str, list[str]]
    """Each categorical predictor."""

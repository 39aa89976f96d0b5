"""Rows that a reader should look up, whatever the tests say of them."""

from typing import Literal

from fs_engine.result.base import Record


class DataError(Record):
    """Rows set aside whose values of one column show what may have gone wrong."""

    column: str
    """As the table names it."""
    kind: Literal["rescaled", "negated", "one_value", "pile", "far"]
    """A gap parts `one_value` from the other values. A `pile` is next to them, and may well be
    sound. `far` values are far out, and show no cause."""
    factor: float | None = None
    """Divided by this power of ten, or by -1, the values are like the other rows'."""
    value: float | None = None
    """For `one_value` and `pile`. For `far`, the nearest to the others."""
    others: tuple[float, float] | None = None
    """For `far`: the least and the greatest of the values that are not far out."""
    rows: list[int]
    """In the file's order. Those of the batch that lie among the rows kept cannot be told, and a
    few of these may be sound."""
    ids: list[str | None] | None = None


class DuplicatedRows(Record):
    """Rows equal to an earlier one in every column used but the id, far more than by chance."""

    row_count: int
    rows: list[int]
    """The first 100."""
    ids: list[str | None] | None = None
    originals: list[int]
    """For each of `rows`, the first row that it equals."""


class FarRow(Record):
    row: int
    id: str | None = None
    actual: float
    """The response, on the scale that was analysed."""
    fitted: float | None
    """From the fit to the rows kept, or a fixed model's prediction."""
    residual: float | None
    """As the outliers' `residuals`: in units of their `scale`."""


class InfluentialRow(Record):
    row: int
    id: str | None = None
    coefficient: str
    """The one that the row moves by the most standard errors."""
    estimate: float
    """On all rows."""
    estimate_without: float
    """On all rows but this one and any copies that `counts` makes of it."""


class OddRows(Record):
    data_errors: list[DataError] = []
    furthest: list[FarRow] = []
    """The three rows furthest from the fit, the furthest first. None of an exact fit."""
    influential: list[InfluentialRow] = []
    """For a model with coefficients: the three of most influence by Cook's distance, in order."""

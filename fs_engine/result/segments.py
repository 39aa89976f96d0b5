"""What a set of rows shares."""

from typing import Literal

from fs_engine.result.base import Record

SetKind = Literal[
    "outliers", "responsible", "significance", "sign", "held_down_by", "held_up_by", "gain"
]


class Condition(Record):
    """A row with a gap in the column meets only `missing`."""

    column: str
    relation: Literal["=", "!=", ">=", "<", "missing"]
    value: float | str | None
    """A number, a level, or an ISO 8601 date. Null for `missing`, and for a column outside the
    model that `describe_by` does not list."""
    value_row: int | None = None
    """In place of such a column's value: a row of the data that holds the level, or the value
    nearest to the threshold that meets it."""


class Segment(Record):
    """A rule that fits a set of rows far more often than the rest, beyond chance."""

    of: SetKind
    """The outliers, the rows responsible for a verdict, a set of `overturn` by its field's name,
    or the rows that gain from a challenger."""
    predictor: str | None = None
    """Whose verdict or coefficient the set is about."""
    conditions: list[Condition]
    """One to three, which must all hold."""
    row_count: int
    """The size of the set."""
    matching: int
    """How many of its rows meet the rule."""
    others: int
    """How many rows are used and not in the set."""
    others_matching: int
    sentence: str = ""

"""What every section of a result has in common."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from fs_engine.text import PlainText

Series = list[float | None]
"""A column of numbers. An undefined number is null."""

CovarianceKind = Literal["classical", "hc2", "hc3", "hac", "cluster", "cr2", "two_way"]
"""How a standard error was estimated. `two_way` is by cluster and by time. `hc2` and `cr2` are
the strict test's, by row and by cluster. Only results of 0.2.0 have `hc3`."""

_LONGEST_REPR = 160  # Characters of one field: two lines of a terminal.


class Record(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        return ((name, _abridged(value)) for name, value in super().__repr_args__())


def _abridged(value: object) -> object:
    """A value that would not print in a line or two gives way to its kind and size."""
    if isinstance(value, Record) and len(repr(value)) > _LONGEST_REPR:
        return PlainText(f"<{type(value).__name__}>")
    if isinstance(value, list | dict) and (
        len(value) > _LONGEST_REPR or len(repr(value)) > _LONGEST_REPR
    ):
        return PlainText(f"<{type(value).__name__} of {len(value):,}>")
    return value


class Note(Record):
    """Something that a reader of the result should know."""

    code: str
    """A fixed name for this kind of note, for programs."""
    text: str

"""What every section of a result has in common."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Series = list[float | None]
"""A column of numbers. An undefined number is null."""

CovarianceKind = Literal["classical", "hc3", "hac", "cluster", "two_way"]
"""How a standard error was estimated. `two_way` is by cluster and by time."""


class Record(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )


class Note(Record):
    """Something that a reader of the result should know."""

    code: str
    """A fixed name for this kind of note, for programs."""
    text: str

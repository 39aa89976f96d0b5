"""Which rows are kept from the fit, to judge it by."""

from typing import Self

from pydantic import (
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from fs_engine.spec.base import Section


class Holdout(Section):
    """Rows that no model is fitted to. Give `column` and `value`, or else `from`."""

    model_config = ConfigDict(serialize_by_alias=True)

    column: str | None = None
    value: StrictBool | StrictInt | StrictFloat | str | None = None
    """The rows that have this value in `column` are held out."""
    from_: StrictInt | StrictFloat | str | None = Field(None, alias="from")
    """Or those from this time on: a date such as 2025-01-01, a number, or a value of the `time`
    column such as 2025Q1."""

    @model_validator(mode="after")
    def _is_one_rule(self, info: ValidationInfo) -> Self:
        given = self.column is not None, self.value is not None, self.from_ is not None
        if given not in ((True, True, False), (False, False, True)) and not info.context:
            raise ValueError("give `column` and `value`, or else `from`")
        return self

"""What every section of a spec has in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Label = Annotated[str, Field(max_length=250, pattern=r"^[^\x00]*$")]
Row = Annotated[int, Field(ge=0, lt=2**31)]
"""Its position among the file's data rows."""


class Section(BaseModel):
    """Unknown fields are refused, so that a misspelt option is never ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

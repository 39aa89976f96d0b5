"""Transformations of the response, and the monitoring of other robust estimators."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from fs_engine.spec.base import Row, Section

PowerFamily = Literal["box_cox", "yeo_johnson"]
Power = Annotated[float, Field(ge=-3, le=3, strict=True)]


def _distinct(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("a value is listed twice")
    return values


class Transform(Section):
    """A power of the response. 1 leaves its shape as it is, and 0 is the logarithm."""

    model_config = ConfigDict(serialize_by_alias=True)

    power: Power = Field(alias="lambda")
    family: PowerFamily | None = None
    """By default Box-Cox, or Yeo-Johnson when the response has zero or negative values."""


class FanOptions(Section):
    lambdas: Annotated[list[Power], AfterValidator(_distinct)] = Field(
        [-1.0, -0.5, 0.0, 0.5, 1.0], min_length=1, max_length=25
    )
    """The powers of the response to try. They apply to it as it is in the data, even beside
    `transform`. For a long lower tail, add 1.5 and 2."""
    family: PowerFamily | None = None
    """By default Box-Cox, or Yeo-Johnson when the response has zero or negative values."""
    starts: list[Annotated[list[Row], Field(min_length=1)]] | None = None
    """For each lambda, the rows that its search begins with. By default a robust start."""

    @model_validator(mode="after")
    def _one_start_each(self) -> Self:
        if self.starts is not None and len(self.starts) != len(self.lambdas):
            raise ValueError("there must be one start for each lambda")
        return self


class RobustTraceOptions(Section):
    breakdown_points: Annotated[
        list[Annotated[float, Field(ge=0.01, le=0.5)]], AfterValidator(_distinct)
    ] = Field([level / 100 for level in range(50, 0, -1)], min_length=1, max_length=100)
    """Of the LTS and S estimates. By default 0.5, 0.49 and so on to 0.01."""
    efficiencies: Annotated[
        list[Annotated[float, Field(ge=0.5, le=0.99)]], AfterValidator(_distinct)
    ] = Field([level / 100 for level in range(50, 100)], min_length=1, max_length=100)
    """Of the MM estimates. By default 0.5, 0.51 and so on to 0.99."""


def _switch(value: object) -> object:
    return ({} if value else None) if isinstance(value, bool) else value


def _bare_power(value: object) -> object:
    if value == "log":
        return {"lambda": 0.0, "family": "box_cox"}
    return {"lambda": value} if isinstance(value, int | float | str) else value


TransformChoice = Annotated[
    Transform | None,
    BeforeValidator(_bare_power, json_schema_input_type=Power | Literal["log"] | Transform | None),
]
FanChoice = Annotated[
    FanOptions | None, BeforeValidator(_switch, json_schema_input_type=bool | FanOptions | None)
]
RobustTraceChoice = Annotated[
    RobustTraceOptions | None,
    BeforeValidator(_switch, json_schema_input_type=bool | RobustTraceOptions | None),
]


POWERS_TRIED = {"box_cox": FanOptions().lambdas, "yeo_johnson": [*FanOptions().lambdas, 1.5, 2.0]}
"""For a transformation that a result suggests."""

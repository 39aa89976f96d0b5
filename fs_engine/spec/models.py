"""The models that a spec can ask for."""

from typing import Literal

from pydantic import Field

from fs_engine.spec.base import Section


class NamedModel(Section):
    name: str | None = Field(None, min_length=1, max_length=100)
    """What the result calls this model. By default its kind, or its estimator."""

    @property
    def default_name(self) -> str:
        raise NotImplementedError


class LinearSpec(NamedModel):
    """Least squares with an intercept."""

    kind: Literal["linear"] = "linear"

    @property
    def default_name(self) -> str:
        return self.kind


ModelSpec = LinearSpec

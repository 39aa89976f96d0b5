"""What is monitored for the linear model beside its searches: transformations and robust fits."""

from dataclasses import dataclass
from typing import Any

from fs_engine.design import Design
from fs_engine.errors import InputError
from fs_engine.monitors.robust.trace import trace_part
from fs_engine.monitors.transformations.fan import fan_part
from fs_engine.monitors.transformations.suggestion import Suggestion, suggestion_part
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.searches import ModelSearches
from fs_engine.result.base import Note
from fs_engine.spec import Spec


@dataclass(frozen=True)
class Monitoring:
    sections: dict[str, Part[Any]]
    """The part that gives each field of the linear model's result."""
    suggestion: Part[Suggestion] | None

    @classmethod
    def plan(cls, original: Design, models: list[ModelSearches], spec: Spec) -> "Monitoring":
        """`original` has the response as it is in the data. Raises InputError."""
        linear = next((model for model in models if model.family.is_linear), None)
        if linear is None:
            if spec.fan or spec.robust_trace:
                field = "fan" if spec.fan else "robust_trace"
                message = (
                    f'`{field}` is for the linear model. Add {{"kind": "linear"}} to `models`.'
                )
                raise InputError(message, field)
            return cls({}, None)
        sections: dict[str, Part[Any]] = {}
        if spec.fan:
            sections["fan"] = fan_part(original, spec.fan, spec)
        if spec.robust_trace:
            sections["robust_trace"] = trace_part(
                linear.design, spec.robust_trace, spec.seed, linear.main
            )
        return cls(
            sections, None if spec.transform else suggestion_part(original, spec, linear.main)
        )

    @property
    def parts(self) -> list[Part[Any]]:
        """Each comes after the parts that it needs, but for the main search."""
        last = [*self.sections.values(), *filter(None, [self.suggestion])]
        own = [need for part in last for need in part.needs if need.key.startswith(f"{part.key}/")]
        return [*own, *last]

    def fields(self, model: ModelSearches, outputs: Outputs) -> dict[str, Any]:
        if not model.family.is_linear:
            return {}
        return {name: outputs.of(part) for name, part in self.sections.items()}

    def notes(self, model: ModelSearches, outputs: Outputs) -> list[Note]:
        if not (model.family.is_linear and self.suggestion):
            return []
        return outputs.of(self.suggestion).notes

"""What is monitored for the linear model beside its searches: transformations and robust fits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fs_engine.design import Design
from fs_engine.errors import InputError
from fs_engine.families.linear.family import LinearFamily
from fs_engine.monitors.robust.estimates import Estimates, lts_estimates, mm_estimates, s_estimates
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.monitors.robust.trace import robust_trace
from fs_engine.monitors.transformations.fan import FanSearches, PowerSearch
from fs_engine.monitors.transformations.suggestion import Suggestion, suggest
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.sampling import seed_for
from fs_engine.pipeline.parts import Outputs, Part, part
from fs_engine.pipeline.searches import MainSearch, ModelSearches
from fs_engine.result.fan import Fan
from fs_engine.result.robust_trace import RobustTrace
from fs_engine.spec import Spec
from fs_engine.spec.monitors import RobustTraceOptions


@dataclass(frozen=True)
class Monitoring:
    sections: dict[str, Part[Any]]
    """The part that gives each field of the linear model's result."""

    @classmethod
    def plan(cls, original: Design, models: list[ModelSearches], spec: Spec) -> "Monitoring":
        """`original` has the response as it is in the data. Raises InputError."""
        linear = next((model for model in models if isinstance(model.family, LinearFamily)), None)
        if linear is None:
            if spec.fan or spec.robust_trace:
                field = "fan" if spec.fan else "robust_trace"
                message = (
                    f'`{field}` is for the linear model. Add {{"kind": "linear"}} to `models`.'
                )
                raise InputError(message, field)
            return cls({})
        sections: dict[str, Part[Any]] = {}
        if spec.fan:
            sections["fan"] = _fan(FanSearches.of(original, spec.fan, spec), linear.cost.search)
        if spec.robust_trace:
            sections["robust_trace"] = _robust_trace(linear, spec.robust_trace)
        if not spec.transform:

            def work(main: MainSearch, progress: Progress) -> Suggestion:
                return suggest(original, spec, main.screening, progress)

            seconds = linear.cost.search / 2  # It is seldom needed.
            sections["suggestion"] = part("suggestion", Suggestion, work, seconds, linear.main)
        return cls(sections)

    @property
    def parts(self) -> list[Part[Any]]:
        """Each comes after the parts that it needs, but for the main search."""
        last = self.sections.values()
        inner = [need for end in last for need in end.needs if need.key.startswith(f"{end.key}/")]
        return [*inner, *last]

    def fields(self, model: ModelSearches, outputs: Outputs) -> dict[str, Any]:
        if not isinstance(model.family, LinearFamily):
            return {}
        fields = {name: outputs.of(section) for name, section in self.sections.items()}
        suggestion = dict(fields.pop("suggestion", {}))
        return fields | suggestion


def _fan(fan: FanSearches, seconds: float) -> Part[Fan]:
    searches = [
        part(f"fan/{index}", PowerSearch, partial(fan.search, index), 2 * seconds)
        for index in range(len(fan.lambdas))
    ]
    seconds *= 0.4 * len(searches)
    return part("fan", Fan, lambda *given: fan.choose(given[:-1], given[-1]), seconds, *searches)


def _robust_trace(linear: ModelSearches, options: RobustTraceOptions) -> Part[RobustTrace]:
    breakdowns, efficiencies = sorted(options.breakdown_points)[::-1], sorted(options.efficiencies)
    design, seed = linear.design, seed_for(linear.spec.seed, "robust trace")
    problem = partial(RobustProblem.of, design.X, design.y, design.sample.weights)
    s_levels = sorted({0.5, *breakdowns})[::-1]

    def estimates(
        name: str, count: int, work: Callable[..., Estimates], *needs: Part[Any]
    ) -> Part[Estimates]:
        seconds = (count + 5) * linear.cost.search / 7
        return part(f"robust-trace/{name}", Estimates, work, seconds, *needs)

    def from_s(s: Estimates, progress: Progress) -> Estimates:
        return mm_estimates(problem(), efficiencies, s.fits[0], float(s.scales[0]), progress)

    def together(main: MainSearch, *estimates: Any) -> RobustTrace:
        return robust_trace(design, main.screening, *estimates[:-1])

    count = len(breakdowns)
    lts = estimates("lts", count, lambda told: lts_estimates(problem(), breakdowns, seed, told))
    s = estimates("s", count, lambda told: s_estimates(problem(), s_levels, seed, told))
    mm = estimates("mm", len(efficiencies), from_s, s)
    return part("robust-trace", RobustTrace, together, s.seconds / 20, linear.main, lts, s, mm)

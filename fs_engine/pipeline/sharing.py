"""The parts that find what sets of rows share."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from fs_engine.findings.segments.describer import Describer
from fs_engine.numerics.progress import Progress
from fs_engine.pipeline.conclusions import Conclusions
from fs_engine.pipeline.contests import Contest
from fs_engine.pipeline.parts import Outputs, Part, part
from fs_engine.pipeline.searches import MainSearch
from fs_engine.result.findings import Comparison
from fs_engine.result.segments import Segment, SetKind


class Segments(BaseModel):
    found: list[Segment]


@dataclass(frozen=True)
class Sharing:
    parts: dict[str, Part[Segments]]
    """By the key of a model or a contest. Empty if segments are switched off."""

    @classmethod
    def plan(
        cls, describer: Describer, models: Sequence[Conclusions], contests: Sequence[Contest]
    ) -> "Sharing":
        return cls(
            {model.model.key: _of_model(describer, model) for model in models}
            | {contest.part.key: _of_contest(describer, contest) for contest in contests}
        )

    def of(self, key: str, outputs: Outputs) -> list[Segment]:
        return outputs.of(self.parts[key]).found if self.parts else []


def _seconds(describer: Describer, sets: int) -> float:
    rows, columns = describer.table.frame.shape
    return 1e-8 * rows * columns + sets * (5e-4 + 3e-8 * min(rows, 5_000) * columns)


def _of_model(describer: Describer, own: Conclusions) -> Part[Segments]:
    def work(outputs: Outputs, progress: Progress) -> Segments:
        main, sets = outputs.of(own.model.main).screening, own.deciding_rows(outputs)
        # An event can be outlying only where it is thought unlikely. A count can be anywhere.
        is_binomial = describer.design.outcome.distribution == "binomial"
        found = describer.segments("outliers", main.outliers, main.fitted if is_binomial else None)
        for done, (term, name, positions) in enumerate(sets):
            progress(done / len(sets))
            found += describer.segments(name, positions, main.fitted, term)
        return Segments(found=found)

    seconds = _seconds(describer, 1 + len(own.model.design.terms))
    needs = (own.model.main, *own.deciding_parts)
    return Part(f"{own.model.key}/segments", Segments, work, seconds, needs)


def _of_contest(describer: Describer, own: Contest) -> Part[Segments]:
    def work(comparison: Comparison, main: MainSearch, _: Progress) -> Segments:
        sets: dict[SetKind, list[int]] = {}
        if comparison.better == "challenger":
            sets["gain"] = comparison.rows
        if comparison.overturn and (overturning := comparison.overturn.significance):
            sets["significance"] = overturning.rows
        found = []
        for of, rows in sets.items():
            positions = describer.design.positions_at(rows)
            found += describer.segments(of, positions, main.screening.fitted)
        return Segments(found=found)

    key, seconds = f"{own.part.key}/segments", _seconds(describer, 2)
    return part(key, Segments, work, seconds, own.part, own.baseline.model.main)

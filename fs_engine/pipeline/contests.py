"""Findings that set models side by side: the scorecard and the comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fs_engine.findings.accuracy import Judged
from fs_engine.findings.comparison import Contestant, compare
from fs_engine.findings.stretches import find_stretches
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.pipeline.conclusions import Conclusions
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.result import ModelResult
from fs_engine.result.display import FRAGILE
from fs_engine.result.findings import Comparison, Score
from fs_engine.result.row_sets import count_set_aside


@dataclass(frozen=True)
class Contest:
    baseline: Conclusions
    challenger: Conclusions

    @classmethod
    def among(cls, models: Sequence[Conclusions]) -> list["Contest"]:
        first = models[0].model.family
        linear = (m for m in models if m.model.family.has_coefficients and first.can_refit)
        baseline = next(linear, models[0])
        return [cls(baseline, other) for other in models if other is not baseline]

    @cached_property
    def part(self) -> Part[Comparison]:
        one, other = self.baseline.model, self.challenger.model
        validation, level = self.baseline.validation, one.spec.level

        def work(outputs: Outputs, progress: Progress) -> Comparison:
            both = _contestant(self.baseline, outputs), _contestant(self.challenger, outputs)
            finding, comparing = stages_of(progress, 2)
            periods = find_stretches(validation, *both, level, finding)
            return compare(validation, *both, periods, level, one.spec.findings.overturn, comparing)

        passes = 3 if one.design.sample.in_time_order else 1
        seconds = passes * (one.cost.held_out + other.cost.held_out)
        needs = (one.main, other.main, self.baseline.judged, self.challenger.judged)
        return Part(f"{other.key}/comparison", Comparison, work, seconds, needs)


def _contestant(side: Conclusions, outputs: Outputs) -> Contestant:
    main, name = outputs.of(side.model.main), str(side.model.model.name)
    predicted = outputs.of(side.judged).predicted
    return Contestant(name, side.model.family, main.screening, main.entry_step, predicted)


def score(model: ModelResult, judged: Judged) -> Score:
    verdicts = [finding.verdict for finding in model.predictors.values() if finding.verdict]
    shares = [finding.importance_share or 0.0 for finding in model.predictors.values()]
    count, outliers = len(model.deletion_t), len(model.outliers.rows)
    fragile = sum(verdict in FRAGILE for verdict in verdicts)
    concentration = None
    if any(shares):  # Herfindahl's index, rescaled to run from 0 to 1.
        herfindahl = sum(share * share for share in shares)
        concentration = (count * herfindahl - 1) / (count - 1) if count > 1 else 1.0
    return Score(
        model=model.name,
        accuracy=judged.kept,
        accuracy_all_rows=judged.all_rows,
        predictors=count,
        selected=None if model.selected is None else len(model.selected),
        importance_concentration=concentration,
        outliers=outliers,
        outlier_share=count_set_aside(model) / len(judged.residual),
        stable=verdicts.count("stable") if verdicts else None,
        fragile=fragile if verdicts else None,
        prediction_shift=None if model.outliers.outcome == "exact_fit" else judged.prediction_shift,
    )

"""Findings that set models side by side: the scorecard and the comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fs_engine.findings.accuracy import Judged
from fs_engine.findings.comparison import compare
from fs_engine.findings.stretches import Stretches, find_stretches
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.progress import Progress
from fs_engine.pipeline.conclusions import ModelAnalyses
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.searches import MainSearch
from fs_engine.result import ModelResult
from fs_engine.result.findings import Comparison, Score


@dataclass(frozen=True)
class Contest:
    baseline: ModelAnalyses
    challenger: ModelAnalyses

    @classmethod
    def among(cls, analyses: Sequence[ModelAnalyses]) -> list["Contest"]:
        baseline = next((own for own in analyses if own.model.family.is_linear), analyses[0])
        return [cls(baseline, other) for other in analyses if other is not baseline]

    @property
    def parts(self) -> list[Part[Any]]:
        return [] if self.baseline.model.design.times is None else [self._stretches]

    @cached_property
    def _stretches(self) -> Part[Stretches]:
        one, other, validation = self.baseline, self.challenger, self.baseline.validation
        families = one.model.family, other.model.family

        def compute(outputs: Outputs, progress: Progress) -> Stretches:
            mains, misfits = self._fits(outputs)
            return find_stretches(validation, families, mains, misfits, one.spec.level, progress)

        seconds = sum(validation.seconds(family, 2) for family in families)
        needs = (one.model.main, other.model.main, one.judged, other.judged)
        return Part(f"{other.model.key}/periods", Stretches, compute, seconds, needs)

    def _fits(
        self, outputs: Outputs
    ) -> tuple[tuple[MainSearch, MainSearch], tuple[Floats, Floats]]:
        one, other = self.baseline, self.challenger
        mains = outputs.of(one.model.main), outputs.of(other.model.main)
        return mains, (outputs.of(one.judged).misfit, outputs.of(other.judged).misfit)

    def result(self, outputs: Outputs) -> Comparison:
        names = self.baseline.model.name, self.challenger.model.name
        stretches = outputs.of(self._stretches).bounds if self.parts else np.empty((0, 2), np.int64)
        level = self.baseline.spec.level
        return compare(self.baseline.validation, names, *self._fits(outputs), stretches, level)


def score(model: ModelResult, judged: Judged) -> Score:
    verdicts = [own.verdict for own in model.predictors.values() if own.verdict]
    shares = [own.importance_share or 0.0 for own in model.predictors.values()]
    count, outliers = len(model.deletion_t), len(model.outliers.rows)
    fragile = sum(verdict not in ("stable", "not_significant") for verdict in verdicts)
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
        outlier_share=outliers / len(judged.misfit),
        stable=verdicts.count("stable") if verdicts else None,
        fragile=fragile if verdicts else None,
        prediction_shift=None if model.outliers.outcome == "exact_fit" else judged.prediction_shift,
    )

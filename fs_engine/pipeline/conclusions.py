"""The findings of one model: the parts that compute them, and the records made from those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fs_engine.design import Predictor
from fs_engine.findings.accuracy import (
    ErrorsWithout,
    Judged,
    Validation,
    errors_without,
    judge_full,
)
from fs_engine.findings.evidence import Evidences, weigh
from fs_engine.findings.selection import (
    ReducedSearch,
    Selection,
    reduction_record,
    search_reduced,
    select,
)
from fs_engine.findings.time_order import time_order
from fs_engine.findings.verdicts import verdict_record
from fs_engine.numerics.arrays import number
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.sampling import seed_for
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.searches import ModelSearches
from fs_engine.result.findings import ModelFindings, PredictorFinding
from fs_engine.spec import Spec

_Importances = dict[str, tuple[float | None, float | None]]


@dataclass(frozen=True)
class ModelAnalyses:
    model: ModelSearches
    validation: Validation
    spec: Spec

    @property
    def parts(self) -> list[Part[Any]]:
        wanted, parts = self.spec.findings, list[Part[Any]]()
        without_each = wanted.importance or wanted.selection
        if wanted.verdicts:
            parts += self._evidence
        if without_each or wanted.scorecard or (wanted.comparisons and len(self.spec.models) > 1):
            parts.append(self.judged)
        if without_each:
            parts += self._errors_without
        if wanted.selection:
            parts += [self._selection, self._reduced]
        return parts

    @property
    def _groups(self) -> list[Sequence[Predictor]]:
        """Linear fits share one factor, and any others are worth a part a predictor."""
        predictors = self.model.design.predictors
        return [predictors] if self.model.family.is_linear else [[each] for each in predictors]

    @cached_property
    def _evidence(self) -> list[Part[Evidences]]:
        model, seed = self.model, seed_for(self.spec.seed, "verdicts")

        def compute(group: Sequence[Predictor], outputs: Outputs, progress: Progress) -> Evidences:
            main = outputs.of(model.main)
            return weigh(model.family, model.design, group, main, self.spec.level, seed, progress)

        n, columns = model.design.X.shape
        seconds = 2 * model.family.added_seconds(n, columns)
        if model.family.is_linear:
            seconds += len(model.design.predictors) * (5e-4 + 4e-9 * n * (columns + 20))
        return [
            Part(
                f"{model.key}/verdicts-{index}",
                Evidences,
                partial(compute, group),
                seconds,
                (model.main,),
            )
            for index, group in enumerate(self._groups)
        ]

    @cached_property
    def judged(self) -> Part[Judged]:
        model = self.model

        def compute(outputs: Outputs, progress: Progress) -> Judged:
            return judge_full(self.validation, model.family, outputs.of(model.main).kept, progress)

        seconds = 2 * self.validation.seconds(model.family, 1)
        return Part(f"{model.key}/accuracy", Judged, compute, seconds, (model.main,))

    @cached_property
    def _errors_without(self) -> list[Part[ErrorsWithout]]:
        model = self.model

        def compute(group: Sequence[Predictor], outputs: Outputs, progress: Progress) -> Any:
            kept = outputs.of(model.main).kept
            return errors_without(self.validation, model.family, group, kept, progress)

        return [
            Part(
                f"{model.key}/importance-{index}",
                ErrorsWithout,
                partial(compute, group),
                2 * self.validation.seconds(model.family, len(group)),
                (model.main,),
            )
            for index, group in enumerate(self._groups)
        ]

    @cached_property
    def _selection(self) -> Part[Selection]:
        model, tolerance = self.model, self.spec.findings.tolerance

        def compute(outputs: Outputs, progress: Progress) -> Selection:
            importance = {name: own[0] for name, own in self._importances(outputs).items()}
            main, full = outputs.of(model.main), outputs.of(self.judged)
            return select(
                self.validation, model.family, main, full, importance, tolerance, progress
            )

        seconds = self.validation.seconds(model.family, len(model.design.predictors) + 1)
        needs: tuple[Part[Any], ...] = (model.main, self.judged, *self._errors_without)
        return Part(f"{model.key}/selection", Selection, compute, seconds, needs)

    @cached_property
    def _reduced(self) -> Part[ReducedSearch]:
        model = self.model

        def compute(outputs: Outputs, progress: Progress) -> ReducedSearch:
            main, selection = outputs.of(model.main), outputs.of(self._selection)
            return search_reduced(model.family, model.design, main, selection, self.spec, progress)

        seconds = model.family.search_seconds(*model.design.X.shape)
        needs = (model.main, self._selection)
        return Part(f"{model.key}/reduced", ReducedSearch, compute, seconds, needs)

    def _importances(self, outputs: Outputs) -> _Importances:
        full = outputs.of(self.judged)

        def added(without: float | None, full: float | None) -> float | None:
            return None if without is None or full is None else without - full

        return {
            name: (added(kept, full.kept.rmse), added(all_rows, full.all_rows.rmse))
            for part in self._errors_without
            for name, (kept, all_rows) in outputs.of(part).of.items()
        }

    def findings(self, outputs: Outputs) -> ModelFindings:
        wanted, design, main = self.spec.findings, self.model.design, outputs.of(self.model.main)
        found = ModelFindings(predictors=self._predictors(outputs))
        if wanted.selection:
            full, selection = outputs.of(self.judged), outputs.of(self._selection)
            found.selected = selection.selected
            reduced = outputs.of(self._reduced)
            found.reduction = reduction_record(
                self.validation, main, full, selection, reduced, wanted.tolerance
            )
        if wanted.time_order:
            found.time_order = time_order(design, main)
        return found

    def _predictors(self, outputs: Outputs) -> dict[str, PredictorFinding]:
        model, wanted = self.model, self.spec.findings
        records: dict[str, PredictorFinding] = {}
        if wanted.verdicts:
            flagged = ~outputs.of(model.main).kept
            for part, group in zip(self._evidence, self._groups, strict=True):
                for predictor in group:
                    records[predictor.name] = verdict_record(
                        model.design,
                        predictor,
                        outputs.of(part).of[predictor.name],
                        [outputs.of(restart) for restart in model.deletions[predictor.name]],
                        flagged,
                        self.spec.level,
                        model.family.is_linear,
                    )
        if wanted.importance:
            importances = self._importances(outputs)
            positive = {name: max(own[0] or 0.0, 0.0) for name, own in importances.items()}
            total = sum(positive.values()) or np.nan
            for name, own in importances.items():
                record = records.setdefault(name, PredictorFinding())
                record.importance, record.importance_all_rows = own
                record.importance_share = number(positive[name] / total)
        return records

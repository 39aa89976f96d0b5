"""From a table and a spec to the parts that must run, and from their outputs to the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from fs_engine.design import Design, build_design, describe, points, resolved_spec
from fs_engine.design.description import plotted_positions
from fs_engine.design.duplicates import duplicated_rows
from fs_engine.design.holdout import split
from fs_engine.design.matrix import positions_of
from fs_engine.design.outline import Shape
from fs_engine.design.population import population
from fs_engine.design.roles import find_column
from fs_engine.families import family_of, refitted
from fs_engine.families.checks import check_search
from fs_engine.findings.accuracy import Validation
from fs_engine.findings.offset_scale import offset_notes
from fs_engine.findings.segments.describer import Describer
from fs_engine.monitors.transformations.scale import transformed
from fs_engine.numerics.arrays import Ints
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.sampling import spread_of
from fs_engine.outliers.screening import plain_residual
from fs_engine.pipeline.conclusions import Conclusions
from fs_engine.pipeline.contests import Contest, score
from fs_engine.pipeline.costs import TotalCost, least_estimate
from fs_engine.pipeline.deployment import Deployment, as_deployed, families_for, with_scores
from fs_engine.pipeline.gate import gate_outcome
from fs_engine.pipeline.gate_rules import checked_gate
from fs_engine.pipeline.monitoring import Monitoring
from fs_engine.pipeline.naming import named_rows, shares_of_total
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.provenance import statistics_sha256, versions
from fs_engine.pipeline.searches import ModelSearches
from fs_engine.pipeline.sharing import Segments, segment_parts
from fs_engine.result import ModelResult, Provenance, Result
from fs_engine.result.data import Source
from fs_engine.result.findings import GateOutcome, Score
from fs_engine.result.segments import Segment
from fs_engine.spec import Spec, Start, parse_spec
from fs_engine.tables import Table

_PLOTTED_OUTLIERS = 1_000  # Bounds the result's size. More would overlap in a chart.


@dataclass(frozen=True)
class Plan:
    spec: Spec
    """With every default filled in."""
    data_sha256: str
    source: Source | None
    design: Design
    models: list[ModelSearches]
    conclusions: list[Conclusions]
    """One for each of `models`."""
    contests: list[Contest]
    monitoring: Monitoring
    deployments: list[Deployment]
    """One for each of `models`."""
    segments: dict[str, Part[Segments]]
    """By the key of a model or a contest. Empty if they are switched off."""
    shares: pl.Series | None
    """Each position's share of the response's total."""

    @property
    def parts(self) -> list[Part[Any]]:
        """Each comes after the parts that it needs."""
        return [
            *(part for model in self.models for part in model.parts),
            *(part for model in self.conclusions for part in model.parts),
            *(contest.part for contest in self.contests),
            *(part for model in self.deployments for part in model.parts.values()),
            *self.monitoring.parts,
            *self.segments.values(),
        ]

    @property
    def seconds(self) -> float:
        """Estimated time on one core."""
        return sum(part.seconds for part in self.parts)

    @property
    def estimate(self) -> TotalCost:
        rows, columns = self.design.X.shape
        shape = Shape(rows, len(self.design.terms), columns)
        least = least_estimate(self.spec, shape, self.design.outcome.distribution == "normal")
        return replace(least, seconds=self.seconds)

    @one_blas_thread()
    def assemble(self, outputs: Outputs) -> Result:
        """The figures alone: the report's wording adds the sentences and the findings."""
        plotted = plotted_positions(self.design, self._plotted_outliers(outputs))
        models = [
            self._model_result(deployment, outputs, plotted) for deployment in self.deployments
        ]
        sample, held = self.design.sample, self.deployments[0].held
        mains = [model.reported(outputs).screening for model in self.models]
        scores = [
            score(model, outputs.of(conclusions.judged))
            for model, conclusions in zip(models, self.conclusions, strict=True)
            if self.spec.findings.scorecard
        ]
        beyond_the_design = {
            "duplicates": duplicated_rows(self.design),
            "rows_held_out": 0 if held is None else len(held.y),
            "notes": [*self.design.notes, *offset_notes(self.design)],
        }
        result = Result(
            data=describe(self.design).model_copy(update=beyond_the_design),
            points=points(self.design, plotted),
            population=population(self.design, [plain_residual(sample, main) for main in mains]),
            models=models,
            scorecard=scores,
            comparisons=[
                outputs.of(part).model_copy(update={"segments": self._segments(part.key, outputs)})
                for part in (contest.part for contest in self.contests)
            ],
            gate=self._gate(outputs, models, scores),
            provenance=Provenance(
                data_sha256=self.data_sha256,
                reading=self.source,
                spec=self.spec,
                date=datetime.now(UTC).date().isoformat(),
                versions=versions(),
                result_sha256="",
            ),
        )
        hashed = result.provenance.model_copy(update={"result_sha256": statistics_sha256(result)})
        return result.model_copy(update={"provenance": hashed})

    def _model_result(self, deployment: Deployment, outputs: Outputs, plotted: Ints) -> ModelResult:
        conclusions, searches = deployment.conclusions, deployment.conclusions.model
        curves, segments = conclusions.curves(outputs), self._segments(searches.key, outputs)
        model = ModelResult(
            **dict(searches.result(outputs, plotted, curves, conclusions.regression(outputs))),
            **dict(conclusions.findings(outputs, curves), segments=segments),
            **self.monitoring.fields(searches, outputs),
            **{field: outputs.of(part) for field, part in deployment.parts.items()},
        )
        named = named_rows(self.design, self.shares, searches.reported(outputs), model)
        return model.model_copy(update={"named_rows": named})

    def _segments(self, key: str, outputs: Outputs) -> list[Segment]:
        return outputs.of(self.segments[key]).root if self.segments else []

    def _gate(
        self, outputs: Outputs, models: list[ModelResult], scores: list[Score]
    ) -> GateOutcome | None:
        if not (gate := self.spec.gate):
            return None
        biases = [model.bias(outputs) for model in self.deployments if gate.max_bias is not None]
        return gate_outcome(gate, models, len(self.design.y), scores, biases)

    def _plotted_outliers(self, outputs: Outputs) -> Ints:
        worst = []
        for model in self.models:
            main = model.reported(outputs).screening
            order = np.argsort(-np.abs(main.residual[main.outliers]), kind="stable")
            # The worst alone would be drawn with a sharp edge that the data do not have.
            ranked, room = main.outliers[order], _PLOTTED_OUTLIERS // len(self.models)
            worst += [ranked[: room // 20], spread_of(ranked[room // 20 :], room - room // 20)]
            worst.append(spread_of(main.remote, room // 2))
        return np.unique(np.concatenate(worst))


@one_blas_thread()
def prepare(
    table: Table,
    spec: Spec | Mapping[str, Any],
    check_cost: Callable[[TotalCost], None] = lambda _: None,
) -> Plan:
    """Check the spec against the data, and plan the work. Raises InputError.

    `check_cost` is given the least that the work can cost, before anything large is built.
    """
    asked = parse_spec(spec)
    families = [family_of(refitted(model)) for model in asked.models]

    def rows_needed(columns: int) -> int:
        return max(family.rows_needed(columns) for family in families)

    def check_shape(shape: Shape) -> None:
        check_cost(least_estimate(asked, shape))

    def build(table: Table, spec: Spec, **holdout: Any) -> Design:
        design = build_design(table, spec, rows_needed, check_shape, **holdout)
        return as_deployed(table, replace(design, table=table.frame), spec)

    original, held = split(table, asked, build) if asked.holdout else (build(table, asked), None)
    filled = resolved_spec(asked, original).model_copy(update={"models": asked.named_models()})
    quotable = [find_column(name, table.frame.columns, "describe_by") for name in asked.describe_by]
    checked = {"gate": checked_gate(filled, original), "describe_by": quotable}
    # To list the predictors would name them, and a rerun of this spec would quote them.
    filled = filled.model_copy(update=checked | ({"predictors": None} if original.unquoted else {}))
    design = with_scores(transformed(original, filled.transform), filled)
    held = held and with_scores(transformed(held, filled.transform, original), filled)
    start = _start_in(design, filled.start)
    models = []
    families = families_for(design, filled)
    for index, (model, family) in enumerate(zip(filled.models, families, strict=True)):
        family.check_sample(design.sample, [t.name for t in design.terms for _ in t.columns])
        check_search(family, design.sample, start, filled.test_from)
        models.append(ModelSearches(f"model-{index}", model, family, design, filled, start))
    validation = Validation(design, filled.seed)
    conclusions = [Conclusions(model, validation) for model in models]
    contests = Contest.among(conclusions) if filled.findings.comparisons else []
    monitoring = Monitoring.plan(original, models, filled)
    return Plan(
        filled,
        table.sha256,
        table.profile.source,
        design,
        models,
        conclusions,
        contests,
        monitoring,
        [Deployment(model, held) for model in conclusions],
        segment_parts(Describer(table, design, filled.seed, quotable), conclusions, contests)
        if filled.findings.segments
        else {},
        shares_of_total(table, original),
    )


def _start_in(design: Design, start: Start) -> Start:
    """The start with the user's rows turned into positions in the design."""
    if start.rows is None:
        return start
    return start.model_copy(update={"rows": positions_of(design, start.rows, "start.rows")})

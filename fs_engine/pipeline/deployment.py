"""Fixed models and the holdout: their place in a design, and their parts."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fs_engine.design.matrix import Design
from fs_engine.families import family_of, refitted
from fs_engine.families.base import Family
from fs_engine.families.fixed.coefficients import given_coefficients, with_absent_levels
from fs_engine.families.fixed.family import FixedFamily
from fs_engine.families.fixed.scores import scores_of, with_predicted_event
from fs_engine.findings.deployed import bias_of, deployed_findings
from fs_engine.findings.holdout import holdout_findings
from fs_engine.fits.fixed import FixedFit
from fs_engine.pipeline.conclusions import Conclusions
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.result.deployed import Bias, Deployed, HoldoutFindings
from fs_engine.spec import Spec
from fs_engine.spec.models import FixedSpec
from fs_engine.tables import Table


def as_deployed(table: Table, design: Design, spec: Spec) -> Design:
    """With what only the fixed models tell: the columns that they use, and their event."""
    for model in spec.models:
        if isinstance(model, FixedSpec) and model.coefficients:
            design = with_absent_levels(table, design, model.coefficients)
    return with_predicted_event(design, spec)


def with_scores(design: Design, spec: Spec) -> Design:
    scores = [
        scores_of(design, model, spec) for model in spec.models if isinstance(model, FixedSpec)
    ]
    return replace(design, scores=np.column_stack(scores)) if scores else design


def families_for(design: Design, spec: Spec) -> list[Family]:
    distribution, families, fixed = design.outcome.likelihood, [], 0
    for model in spec.models:
        family = family_of(refitted(model), distribution=distribution)
        if isinstance(model, FixedSpec):
            terms = None
            if model.coefficients and design.written:
                terms = list(design.terms)  # A formula's centred columns make sense only together.
            elif model.coefficients:
                terms = given_coefficients(design, model.coefficients)[1]
            family, fixed = FixedFamily(family, fixed, terms), fixed + 1
        families.append(family.among(len(design.terms)))
    return families


@dataclass(frozen=True)
class Deployment:
    conclusions: Conclusions
    held: Design | None

    @cached_property
    def parts(self) -> dict[str, Part[Any]]:
        """By the field of the model's result that each gives."""
        model, parts = self.conclusions.model, dict[str, Part[Any]]()
        after_main = self.conclusions.after_main
        linear = family_of(None, distribution=model.family.distribution)
        if isinstance(model.family, FixedFamily) and isinstance(model.model, FixedSpec):
            fit, given = model.family.fitted(model.design.sample), model.model.coefficients
            work = partial(deployed_findings, fit, model.design, given, model.spec.level)
            parts["deployed"] = after_main("deployed", Deployed, work, 4 * model.cost.partial)
        if self.held is not None:
            setting = model.family, linear, model.design, self.held, model.spec
            judge, judged = partial(holdout_findings, *setting), self.conclusions.judged
            seconds = model.cost.held_out + model.cost.partial
            parts["holdout"] = after_main("holdout", HoldoutFindings, judge, seconds, judged)
        return parts

    def bias(self, outputs: Outputs) -> Bias:
        """What a gate judges: on the holdout, or else on all rows, out of fold."""
        for name in ("holdout", "deployed"):
            if name in self.parts:
                bias: Bias = outputs.of(self.parts[name]).bias
                return bias
        model = self.conclusions.model
        predicted = outputs.of(self.conclusions.judged).predicted_all_rows
        sample = replace(model.design.sample, scores=predicted[:, None])
        fixed = FixedFit(model.family.distribution, sample, np.ones(len(sample), np.bool_))
        return bias_of(fixed, 1 - model.spec.level)

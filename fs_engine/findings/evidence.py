"""Each term's tests with and without the rows set aside, and the rows that part them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from fs_engine.design.matrix import Design
from fs_engine.design.sample import Term
from fs_engine.families.base import Family
from fs_engine.findings.filtering import agree, filtered_effect, persistence_to_filter
from fs_engine.findings.influence import most_responsible_first
from fs_engine.findings.regression import written_table
from fs_engine.fits.base import Fit
from fs_engine.fits.parametric import ParametricFit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect
from fs_engine.inference.verdicts import verdict_of, with_strict_test
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.outliers.screening import Screening
from fs_engine.result.display import FRAGILE
from fs_engine.result.findings import EffectTest, Verdict
from fs_engine.result.search import Regression


class Evidence(BaseModel):
    verdict: Verdict
    without_outliers: EffectTest
    strict: EffectTest
    all_rows: EffectTest
    filtered: EffectTest | None
    responsible: list[int]
    """Positions in the design, the most influential first."""
    shared: float


class Evidences(BaseModel):
    of: dict[str, Evidence]
    regression: Regression | None = None


def weigh(
    family: Family,
    design: Design,
    robust: Covariance,
    level: float,
    seed: int,
    terms: Sequence[Term],
    main: Screening,
    known: Mapping[str, Added],
    on_kept_rows: Mapping[str, Floats],
    progress: Progress,
) -> Evidences:
    """`known` has terms with a learner's predictions from all rows, and `on_kept_rows` their
    `response_predicted` from the rows kept."""
    whole = family.fitted(design.sample, seed).for_tests
    scales, evidence = _Scales(design, whole, main, robust, 1 - level), {}
    for term, stage in zip(terms, stages_of(progress, len(terms)), strict=True):
        added = on_kept = known.get(term.name) or whole.added(term)
        if not main.kept.all():
            on_kept = replace(added, response_predicted=on_kept_rows.get(term.name))
        evidence[term.name] = scales.evidence(term, added, on_kept, stage)
        stage(1.0)
    (relearnt, kept), regression = scales.kept, None
    if (
        family.has_coefficients
        and isinstance(whole, ParametricFit)
        and isinstance(kept, ParametricFit)
    ):
        table = written_table(design, whole, robust)
        regression = Regression(
            all_rows=table,
            without_outliers=table if kept is whole else written_table(relearnt, kept, robust),
            remote_rows=np.sort(design.rows[main.remote]).tolist(),
        )
    return Evidences(of=evidence, regression=regression)


class _Rerun(NamedTuple):
    """A fit to some rows, in the columns that a rerun on them would make."""

    design: Design
    fit: Fit

    def asked(self, term: Term, added: Added) -> tuple[Fit, Term, Added]:
        """From a term of the design of all rows."""
        if not isinstance(self.fit, ParametricFit):
            return self.fit, term, added
        term = self.design.term(term.name)
        return self.fit, term, self.fit.added(term)


@dataclass(frozen=True)
class _Scales:
    """The fit to all rows and the robust fit, between which each term is weighed."""

    design: Design
    whole: Fit
    main: Screening
    robust: Covariance
    alpha: float

    @cached_property
    def kept(self) -> _Rerun:
        return self._rerun(self.main.kept)

    def _rerun(self, rows: Flags) -> _Rerun:
        """A learner keeps its columns, on which its predictions were made."""
        whole = self.whole
        design = self.design.learnt_from(rows) if isinstance(whole, ParametricFit) else self.design
        fit = whole if design is self.design else whole.of_sample(design.sample)
        return _Rerun(design, fit.on(rows))

    def evidence(self, term: Term, added: Added, on_kept: Added, progress: Progress) -> Evidence:
        usual, alpha = self.robust.usual, self.alpha
        kept, relearnt, on_kept = self.kept.asked(term, on_kept)
        without = overall = kept.test(relearnt, usual, on_kept, share_of(progress, 0.0, 0.4))
        strict = kept.test(relearnt, self.robust.strict, on_kept)
        if self.whole is not kept:
            overall = self.whole.test(term, usual, added, share_of(progress, 0.4, 0.8))
        verdict = with_strict_test(verdict_of(without, overall, alpha), without, strict, alpha)
        is_driven, filtered = verdict == "outlier_driven", None
        asked, shown = (
            ((self.whole, term, added), overall)
            if is_driven
            else ((kept, relearnt, on_kept), without)
        )
        if self._persistence is not None and np.isfinite(np.fmax(shown.t, shown.f)):
            filtered = filtered_effect(*asked, usual, self._persistence)
            if filtered and not agree(shown, filtered, alpha):
                verdict = "inconclusive"
        responsible = np.empty(0, np.int64)
        if verdict in FRAGILE:
            responsible = self._responsible(
                term, on_kept, without, overall, share_of(progress, 0.8, 1.0)
            )
        return Evidence(
            verdict=verdict,
            without_outliers=without.record(alpha),
            strict=strict.record(alpha),
            all_rows=overall.record(alpha),
            filtered=filtered and filtered.record(alpha),
            responsible=responsible.tolist(),
            shared=without.shared,
        )

    def _responsible(
        self, term: Term, added: Added, without: Effect, overall: Effect, progress: Progress
    ) -> Ints:
        """Enough of the rows set aside that, with these alone left out, nothing is fragile."""
        order, count = most_responsible_first(
            *self.kept.asked(term, added), self.main, without, overall, self.alpha
        )
        while count < len(order):
            rest = self._rerun(~mask_of(order[:count], len(self.whole.rows)))
            fit, relearnt, on_rest = rest.asked(term, added)
            effect = fit.test(relearnt, self.robust.usual, on_rest, progress)
            is_alike = (effect.p < self.alpha) == (without.p < self.alpha)
            if is_alike and verdict_of(without, effect, self.alpha) not in FRAGILE:
                break
            count *= 2
        return order[:count]

    @cached_property
    def _persistence(self) -> float | None:
        return persistence_to_filter(self.whole, self.robust, self.main)

"""Each term's tests with and without the outlying rows, and the rows that part them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from fs_engine.design.matrix import Design
from fs_engine.design.sample import Sample, Term
from fs_engine.families.base import Family
from fs_engine.findings.effects import AUTOCORRELATED, filtered_effect, verdict_of
from fs_engine.findings.influence import (
    added_variable_plot,
    change_in_correlation,
    responsible,
)
from fs_engine.findings.regression import written_table
from fs_engine.findings.remote import MOST_REMOTE, remote_rows
from fs_engine.findings.unequal_spread import SpreadCheck
from fs_engine.fits.parametric import ParametricFit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect
from fs_engine.inference.serial import PERSISTENT, autocorrelation, period_means, persistence
from fs_engine.numerics.arrays import Floats, mask_of
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.outliers.screening import Screening
from fs_engine.result.display import FRAGILE
from fs_engine.result.findings import EffectTest, Verdict
from fs_engine.result.search import Regression


class Evidence(BaseModel):
    verdict: Verdict
    without_outliers: EffectTest
    all_rows: EffectTest
    filtered: EffectTest | None
    is_robust: bool
    responsible: list[int]
    """Positions in the design, the most influential first."""
    remote_count: int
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
    """These terms share one covariance and one set of rows without outliers, as a table does.

    `known` has terms with their predictions from all rows, and `on_kept_rows` their
    `response_predicted` from the rows kept. That also serves when remote rows are left out.
    """
    alpha, sample, stages = 1 - level, design.sample, stages_of(progress, 3 * len(terms))

    whole = family.fitted(sample, seed).for_tests

    def added(term: Term) -> Added:
        if term.name in known:
            overall = known[term.name]
            instead = on_kept_rows.get(term.name)
            return overall if main.kept.all() else replace(overall, response_predicted=instead)
        return whole.added(term)

    kept, covariance = whole.on(main.kept), Covariance() if robust.kind == "hc3" else robust
    spread = SpreadCheck(kept, whole, terms, added, alpha, share_of(progress, 0.0, 1 / 3))
    # Sampling weights always need HC3, and precision weights lose little by it.
    if robust.needed(family.distribution.has_unit_dispersion(sample)).kind == "hc3" and (
        design.weights is not None
        or spread.matters(len(design.terms), bool(main.errors and main.errors.spread_follows))
    ):
        covariance = robust
    rows, least, on_kept = main.kept, family.rows_needed(sample.X.shape[1]), {}
    for term in terms:
        own, columns = added(term), sample.X[:, term.columns]
        effect = on_kept[term] = kept.test(term, covariance, own, next(stages))
        remote = remote_rows(
            term, own, columns, kept, covariance, effect, alpha, least, next(stages)
        )
        fewer = rows & ~mask_of(remote, len(sample))
        if fewer.sum() >= max(least, (1 - MOST_REMOTE) * len(kept.inside)):
            rows = fewer
    clean = kept.on(rows)
    coefficient, found = _persistence(family, sample, robust, main), Evidences(of={})
    for term, stage in zip(terms, stages, strict=False):
        own = added(term)
        without = (
            on_kept[term]
            if clean is kept
            else clean.test(term, covariance, own, share_of(stage, 0.0, 0.5))
        )
        overall = without
        if whole is not clean:
            overall = whole.test(
                term, covariance, known.get(term.name, own), share_of(stage, 0.5, 1.0)
            )
        verdict, filtered = verdict_of(without, overall, alpha), None
        tester, shown = (whole, overall) if verdict == "outlier_driven" else (clean, without)
        if coefficient is not None and np.isfinite(np.fmax(shown.t, shown.f)):
            tested = known.get(term.name, own) if tester is whole else own
            filtered = filtered_effect(tester, term, tested, covariance, coefficient)
            verdict = verdict if not filtered or _agree(shown, filtered, alpha) else "inconclusive"
        named = np.empty(0, np.int64)
        if verdict in FRAGILE:
            direction = shown.direction(alpha) * shown.straight
            plot = added_variable_plot(kept, term, own, main, rows)
            push = change_in_correlation(plot[rows], plot[~rows], direction)
            named = responsible(push if shown is overall else -push, rows)
        found.of[term.name] = Evidence(
            verdict=verdict,
            without_outliers=without.record(alpha),
            all_rows=overall.record(alpha),
            filtered=filtered and filtered.record(alpha),
            is_robust=covariance.kind != "classical",
            responsible=named.tolist(),
            remote_count=len(kept.inside) - len(clean.inside),
            shared=on_kept[term].shared,
        )
        stage(1.0)
    if (
        family.has_coefficients
        and isinstance(whole, ParametricFit)
        and isinstance(clean, ParametricFit)
    ):
        table = written_table(design, whole, covariance)
        found.regression = Regression(
            all_rows=table,
            without_outliers=table if clean is whole else written_table(design, clean, covariance),
            remote_rows=np.sort(design.rows[main.kept & ~rows]).tolist(),
        )
    return found


def _persistence(
    family: Family, sample: Sample, covariance: Covariance, main: Screening
) -> float | None:
    """The errors' AR(1) coefficient, if they are so persistent that HAC alone is not enough."""
    if not covariance.is_serial or main.is_exact or sample.periods is None:
        return None
    kept = main.kept
    residual, periods = main.residual[kept], sample.periods[kept]
    coefficient = persistence(sample.X[kept], residual, periods)
    if coefficient > PERSISTENT:  # Then the outliers may be its excursions, and trimming hid some.
        coefficient = max(coefficient, persistence(sample.X, main.residual, sample.periods))
    # With a lagged response the residuals are white, and a filter would fit another model.
    if family.is_straight and not autocorrelation(period_means(residual, periods)) > AUTOCORRELATED:
        return None
    return coefficient


def _agree(levels: Effect, filtered: Effect, alpha: float) -> bool:
    if not levels.p < alpha:
        return not filtered.p < alpha
    direction = levels.direction(alpha) * levels.straight
    return filtered.direction(alpha) == direction if direction else filtered.p < alpha

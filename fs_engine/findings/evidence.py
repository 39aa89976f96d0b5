"""Each predictor's tests with and without the outlying rows, and the rows that part them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel
from scipy import special

from fs_engine.design import Design, Term
from fs_engine.families.base import Family
from fs_engine.findings.effects import Effect, Tester
from fs_engine.findings.influence import added_variable_plot, responsible
from fs_engine.inference.added_variable import Added
from fs_engine.inference.serial import PERSISTENT, persistence
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.scaling import centre_and_spread
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import MAX_LISTED_ROWS, EffectTest, Verdict

_NORMAL_IQR = 1.349
_REMOTE = 2.5
_EDGE_OF_GROUP = 3.0
_MOST_REMOTE = 0.25
_LEAST_LEVEL = 3
_DISAGREEMENT = 3.0
_LARGEST_MARGIN = 0.5


class Evidence(BaseModel):
    verdict: Verdict
    without_outliers: EffectTest
    all_rows: EffectTest
    responsible: list[int]
    """Positions in the design, the most influential first."""
    responsible_count: int
    remote_count: int
    shared: float


class Evidences(BaseModel):
    of: dict[str, Evidence]


def weigh(
    family: Family,
    design: Design,
    level: float,
    seed: int,
    predictors: Sequence[Term],
    main: Screening,
    progress: Progress,
) -> Evidences:
    kept = Tester(family, design, main.kept, None, seed)
    whole = replace(kept, rows=np.ones(len(design.y), np.bool_))
    if design.times is not None and not main.is_exact:
        serial = persistence(design.X[kept.rows], main.residual[kept.rows], kept.rows)
        if serial > PERSISTENT:  # Then the outliers may be its excursions, and trimming hid some.
            serial = max(serial, persistence(design.X, main.residual, whole.rows))
        kept, whole = replace(kept, persistence=serial), replace(whole, persistence=serial)
    return Evidences(
        of={
            predictor.name: _evidence(predictor, kept, whole, main.residual, 1 - level, stage)
            for predictor, stage in zip(
                predictors, stages_of(progress, len(predictors)), strict=True
            )
        }
    )


def _evidence(
    predictor: Term,
    kept: Tester,
    whole: Tester,
    residual: Floats,
    alpha: float,
    progress: Progress,
) -> Evidence:
    stages, own = stages_of(progress, 3), kept.design.X[:, predictor.columns]
    added = Added(own, own.shape[1] == 1) if kept.family.has_coefficients else Added.of(own)
    clean, rows = kept.effect(predictor, added, next(stages)), kept.rows
    on_kept = clean
    overall = clean if rows.all() else whole.effect(predictor, added, next(stages), clean)
    by_level = predictor.levels is not None or _has_two_values(own[:, 0])
    doubtful = _thin_levels(own, rows) if by_level else _remote(own[rows, 0], clean)
    near = replace(kept, rows=rows.copy())
    near.rows[np.flatnonzero(rows)[doubtful]] = False
    if doubtful.any() and near.rows.sum() >= kept.family.rows_needed(kept.design.X.shape[1]):
        without = near.effect(predictor, added, next(stages))
        if by_level:
            overturned = (without.p < alpha) != (clean.p < alpha)
        else:
            overturned = _overturns(without, clean, doubtful, alpha)
        if overturned:
            clean, rows = without, near.rows
    verdict = _verdict(clean, overall, alpha)
    named = np.empty(0, np.int64)
    if verdict not in ("stable", "not_significant"):
        others, driven = kept.design.sample.without(predictor).X, verdict == "outlier_driven"
        plot = added_variable_plot(others, added.columns, residual, on_kept, rows)
        shown = overall if driven else clean
        named = responsible(plot, rows, shown.direction(alpha) * shown.straight, driven)
    progress(1.0)
    return Evidence(
        verdict=verdict,
        without_outliers=clean.record(alpha),
        all_rows=overall.record(alpha),
        responsible=named[:MAX_LISTED_ROWS].tolist(),
        responsible_count=len(named),
        remote_count=int(kept.rows.sum() - rows.sum()),
        shared=on_kept.shared,
    )


def _verdict(clean: Effect, overall: Effect, alpha: float) -> Verdict:
    if clean.p < alpha:
        # A flexible model bends to the outliers, so its F stays significant when its t does not.
        if clean.straight and clean.direction(alpha) not in (0, overall.direction(alpha)):
            return "sign_change" if overall.direction(alpha) else "masked"
        return "stable" if overall.p < alpha else "masked"
    if overall.p < alpha and not _is_ordinary_growth(clean, overall):
        return "outlier_driven"
    return "not_significant"


def _is_ordinary_growth(clean: Effect, overall: Effect) -> bool:
    """Whether as many ordinary rows could have taken the statistic as far."""
    ratio = len(overall.residuals) / len(clean.residuals)
    before, after = -special.ndtri([clean.p / 2, overall.p / 2])
    return bool(after - before * np.sqrt(ratio) < min(2 * np.sqrt(ratio - 1), _LARGEST_MARGIN))


def _has_two_values(values: Floats) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())


def _thin_levels(columns: Floats, kept: Flags) -> Flags:
    """Among the rows kept, those of a level that is mostly outliers or has next to no rows.

    A level's own coefficient fits some of its rows whatever they hold, so the search keeps them.
    """
    codes = (columns > columns.min(axis=0)) @ np.arange(1, columns.shape[1] + 1)
    sizes = np.bincount(codes)
    left = np.bincount(codes[kept], minlength=len(sizes))
    thin = ((2 * left <= sizes) | (left < _LEAST_LEVEL))[codes[kept]]
    return np.asarray(thin & (thin.mean() <= _MOST_REMOTE))


def _scores(values: Floats) -> Floats:
    """Distances from the median in robust standard deviations, which ties at it do not shrink."""
    centre, spread = centre_and_spread(values[None])
    return np.asarray(np.abs(values - centre) * (_NORMAL_IQR / spread if spread else 0.0))


def _remote(values: Floats, effect: Effect) -> Flags:
    """The rows far out in the plot of the residual without the predictor against the predictor.

    A tight group there can bend the full model to itself, so that the main search keeps it.
    """
    along, across = _scores(values), _scores(effect.residuals[:, 0])
    distance = np.where(along > _REMOTE, np.hypot(along, across), 0.0)
    bound = np.sqrt(2 * np.log(100 * len(values)))  # Passed in 1% of normal samples.
    remote = distance > _EDGE_OF_GROUP
    return np.asarray(remote & (distance.max() > bound and remote.mean() <= _MOST_REMOTE))


def _overturns(without: Effect, kept: Effect, remote: Flags, alpha: float) -> bool:
    """Whether the remote rows change the conclusion by being at odds with the rest.

    Leaving out the tail of a skewed predictor weakens a real effect too, and that is no finding.
    """
    if without.p < alpha:
        return without.p < alpha / 10 and _verdict(without, kept, alpha) != "stable"
    if np.isnan(without.p) or not kept.p < alpha:
        return False
    if without.p == 1 or np.median(_scores(kept.residuals[:, 0])[remote]) > _REMOTE:
        return True
    with np.errstate(divide="ignore", invalid="ignore"):  # Hausman's test, in units of one slope.
        ratio = np.divide(without.slope, kept.slope)
        variances = np.divide([ratio, 1.0], [without.t, kept.t]) ** 2
        return bool((ratio - 1) ** 2 > _DISAGREEMENT**2 * abs(np.diff(variances)[0]))

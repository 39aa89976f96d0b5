"""The outlier test of the nonlinear families.

A row can fit badly because it is wrong, or because the model is: a forest flattens every tail, and
a network can settle in a poor minimum. So the rows outside the middle of the search are only
candidates. A panel of flexible models, which also sees the model's own predictions, is fitted to
the other rows and takes back the candidates that it can predict, round after round.
"""

import numpy as np

from fs_engine.families.base import Screening, Trace
from fs_engine.inference.controls import informative, less_controls
from fs_engine.inference.folds import Folds
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.copies import originals
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.progress import Progress, no_progress, stages_of
from fs_engine.numerics.scaling import Scaling, is_wild, standardised
from fs_engine.numerics.smoother import ROWS_TO_FIT
from fs_engine.outliers.envelopes import bonferroni_bound
from fs_engine.outliers.panel import CORE, Core, Panel
from fs_engine.search.subsets import smallest, spread_out

EXACT = 1e-9
"""A misfit below this share of the response's spread is rounding."""

# For each sitting of a fresh panel, the most leverage that excuses a misfit in each of its rounds.
# It starts low, since a row taken in by mistake would bend the next fit its way.
_SITTINGS = ((1.0, 1.0), (1.0, 3.0), (3.0,))
_PLANE_ROUNDS = 3
_ON_THE_PLANE = 0.9
_FAR = 1e10
# A curved surface is not trusted to be fitted closer than this share of its bend.
_APPROXIMATION = 0.02
# A jump is this many scales between the medians of so many rows on either side.
_JUMP = 2.5
_BESIDE = 5
_CONFIRMING_ROUNDS = 4


def _step(y: Floats) -> float:
    """The usual gap between the values that a coarse response repeats; else 0."""
    values, counts = np.unique(y, return_counts=True)
    steps = np.diff(values[counts > 1])
    if 2 * len(values) > len(y) or not len(steps):
        return 0.0
    return float(np.median(steps))


def _plane(X: Floats, y: Floats, kept: Flags, progress: Progress) -> tuple[Floats, Flags | None]:
    """The size of each misfit to a robust plane; and the rows off it, if it holds nearly all."""
    plane = Network(Architecture(X.shape[1], ()), 0.0, X, y, np.random.default_rng(0))
    for stage in stages_of(progress, _PLANE_ROUNDS):
        rows = np.flatnonzero(kept)
        plane.fit(rows, 2, stage)
        misfit = np.abs(plane.misfit())
        kept = smallest(misfit, len(y) // 2)
    if np.mean(misfit <= EXACT) < _ON_THE_PLANE or len(rows) < plane.project(rows) + 3:
        return misfit, None
    reach = np.minimum(plane.leverage(no_progress), _FAR)
    return misfit, (misfit > 100 * EXACT * np.sqrt(1.0 + reach)) & ((reach < _FAR) | is_wild(X))


def _at_a_jump(X: Floats, misfit: Floats, kept: Flags, rows: Ints, progress: Progress) -> Flags:
    """Which of these rows lie on a threshold in a predictor, where no fit knows their side.

    `misfit` is a smooth fit's, in scales. It changes sign at a jump.
    """
    excused, others = np.zeros(len(rows), np.bool_), misfit[kept]
    for column in X.T if len(rows) and len(others) > 4 * _BESIDE else ():
        order = np.argsort(column[kept], kind="stable")
        place = np.searchsorted(column[kept][order], column[rows])
        place = np.clip(place, _BESIDE, len(order) - _BESIDE)
        window = place[:, None] + np.arange(-_BESIDE, _BESIDE)
        left, right = np.median(others[order[window]].reshape(-1, 2, _BESIDE), axis=2).T
        jump = np.abs(right - left)
        excused |= (jump > _JUMP) & (np.abs(misfit[rows]) < jump + CORE)
        progress(1.0)
    return excused


def confirmed_outliers(
    X: Floats,
    y: Floats,
    trace: Trace,
    test_from: int | None,
    folds: Folds,
    seed: int,
    progress: Progress,
) -> Flags:
    """Candidates are the rows outside the subset at `test_from`, by default half the rows."""
    n, random = len(y), np.random.default_rng(seed)
    step = min(int(np.searchsorted(trace.m, test_from or n // 2)), len(trace.m) - 1)
    distinct, copy = np.unique(originals(X, y), return_inverse=True)
    response = Scaling.of(y)
    inputs, target = standardised(X[distinct]), response.apply(y[distinct])
    wild = is_wild(inputs)
    kept = trace.moves.subset(int(trace.m[step]), n)[distinct] & ~wild
    rounds = 1 + sum(map(len, _SITTINGS)) + len(_SITTINGS) + _CONFIRMING_ROUNDS
    stages = stages_of(progress, rounds)
    bend, off_the_plane = _plane(inputs, target, kept, next(stages))
    if off_the_plane is not None:
        return off_the_plane[copy]
    least_scale = max(EXACT, _APPROXIMATION * float(np.median(bend)))
    core = Core(max(len(kept) // 2, 1), least_scale, _step(target))
    if (spread := kept & spread_out(inputs)).sum() > inputs.shape[1] + 5:
        kept = spread

    for sitting, allowances in enumerate(_SITTINGS):
        advice = response.apply(folds.predict(y, kept[copy], next(stages))[distinct])
        line = np.column_stack([np.ones(kept.sum()), inputs[kept]])
        left, _ = less_controls(line, np.column_stack([advice, target])[kept])
        advice *= informative(left[:, 0], left[:, 1])
        panel = Panel(inputs, target, advice, wild, random, with_networks=sitting > 0)
        for most_leverage in allowances:
            finding = panel.hear(kept, core, next(stages))
            distance = finding.distance(most_leverage)
            kept = (distance <= CORE) | smallest(distance, core.least_rows) | finding.undetermined()
            kept &= ~wild

    flagged = np.ones(len(kept), np.bool_)
    for stage in stages:
        finding = panel.hear(kept, core, stage)
        distance = np.where(wild, finding.plain_distance(), finding.distance())
        flagged &= distance > bonferroni_bound(len(kept), finding.residual_df)
        before, kept = kept, ~flagged & ~wild
        if not flagged.any() or np.array_equal(kept, before):
            break
    rows = np.flatnonzero(flagged & ~wild)
    flagged[rows] = ~_at_a_jump(inputs, finding.smooth_misfit, kept, rows, progress)
    return flagged[copy]


def confirmation_seconds(rows: int, columns: int, fold_seconds: float) -> float:
    """Estimated time of a screening, given that of one prediction out of fold."""
    panel = 4e-5 * min(rows, ROWS_TO_FIT) * min(columns + 4, 60) + 1e-4 * rows
    return panel + (len(_SITTINGS) + 1) * fold_seconds


def screening(y: Floats, flagged: Flags, misfit: Floats, df: float = 0.0) -> Screening:
    """From the model's own misfit without the flagged rows, which used up `df`."""
    kept = misfit[~flagged]
    scale = float(np.sqrt(np.sum(kept * kept) / max(len(kept) - df, 1.0)))
    exact = scale <= EXACT * Scaling.of(y).scale
    return Screening(np.flatnonzero(flagged), misfit, 0.0 if exact else scale)

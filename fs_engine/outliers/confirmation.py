"""The normal-theory outlier test of the nonlinear families.

A row can fit badly because it is wrong, or because the model is: a forest flattens every tail, and
a network can settle in a poor minimum. So the rows outside the middle of the search are only
suspects. A panel of flexible models, which also sees the model's own predictions, is fitted to
the other rows and takes back the suspects that it can predict, round after round.
"""

import numpy as np

from fs_engine.fits.base import EXACT, Fit, NormalResiduals
from fs_engine.inference.controls import informative, less_controls
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.copies import originals
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.odd_rows import is_wild
from fs_engine.numerics.progress import Progress, no_progress, stages_of
from fs_engine.numerics.scaling import Scaling, standardised
from fs_engine.numerics.vectors import smallest
from fs_engine.outliers.envelopes import bonferroni_bound
from fs_engine.outliers.law import Candidates
from fs_engine.outliers.panel import CORE_SCALES, UNDETERMINED_LEVERAGE, Core, Panel
from fs_engine.search.starts import spread_out
from fs_engine.search.trace import Trace

# For each fresh panel, the most leverage that excuses a residual in each of its rounds.
# It starts low, since a row taken in by mistake would pull the next fit towards it.
_PANELS = ((1.0, 1.0), (1.0, 3.0), (3.0,))
_PLANE_ROUNDS = 3  # Concentration steps: enough to tell whether the data are exactly linear.
_EXACT_SHARE_OF_ROWS = 0.9  # With so many exactly on a plane, the rest are the outliers.
_LEAST_SCALE_SHARE = 0.02  # Of the median residual from a plane: no smooth fit is exact.
_JUMP_SCALES = 2.5  # Between the median residuals on two sides: about 3 standard errors.
_ROWS_A_SIDE = 5  # Few, to stay near the threshold; their median ignores two outliers.
_CONFIRMING_ROUNDS = 4  # At most: each refits the whole panel.
_MOVED_SHARE_TO_REFIT = 0.05  # Of the rows. Fewer are not worth a cross-validation of the model.


def _step(y: Floats) -> float:
    """The usual gap between the values that a coarse response repeats; else 0."""
    values, counts = np.unique(y, return_counts=True)
    steps = np.diff(values[counts > 1])
    if 2 * len(values) > len(y) or not len(steps):
        return 0.0
    return float(np.median(steps))


def _plane(X: Floats, y: Floats, kept: Flags, progress: Progress) -> tuple[Floats, Flags | None]:
    """Each residual to a robust plane; and the rows off it, if it holds nearly all."""
    plane = Network(Architecture(X.shape[1], ()), 0.0, X, y, np.random.default_rng(0))
    for stage in stages_of(progress, _PLANE_ROUNDS):
        rows = np.flatnonzero(kept)
        plane.fit(rows, 2, stage)
        signed = plane.residual().copy()
        residual = np.abs(signed)
        kept = smallest(residual, len(y) // 2)
    if np.mean(residual <= EXACT) < _EXACT_SHARE_OF_ROWS or len(rows) < plane.project(rows) + 3:
        return signed, None
    reach = np.minimum(plane.leverage(no_progress), UNDETERMINED_LEVERAGE)
    return signed, (residual > 100 * EXACT * np.sqrt(1.0 + reach)) & (
        (reach < UNDETERMINED_LEVERAGE) | is_wild(X)
    )


def _at_a_jump(X: Floats, residual: Floats, kept: Flags, rows: Ints, progress: Progress) -> Flags:
    """Which of these rows lie on a threshold in a predictor, where no fit knows their side.

    `residual` is a smooth fit's, in scales. It changes sign at a jump.
    """
    excused, others = np.zeros(len(rows), np.bool_), residual[kept]
    for column in X.T if len(rows) and len(others) > 4 * _ROWS_A_SIDE else ():
        order = np.argsort(column[kept], kind="stable")
        place = np.searchsorted(column[kept][order], column[rows])
        place = np.clip(place, _ROWS_A_SIDE, len(order) - _ROWS_A_SIDE)
        window = place[:, None] + np.arange(-_ROWS_A_SIDE, _ROWS_A_SIDE)
        left, right = np.median(others[order[window]].reshape(-1, 2, _ROWS_A_SIDE), axis=2).T
        jump = np.abs(right - left)
        excused |= (jump > _JUMP_SCALES) & (np.abs(residual[rows]) < jump + CORE_SCALES)
        progress(1.0)
    return excused


def confirmed_candidates(
    fit: Fit, trace: Trace, test_from: int | None, seed: int, progress: Progress
) -> Candidates:
    """It begins with the rows outside the subset at `test_from`, by default half the rows.

    The error distribution is fitted to the panel's residuals, which lack the model's own faults.
    """
    X, y = fit.sample.X, fit.sample.y
    n, random = len(y), np.random.default_rng(seed)
    step = min(int(np.searchsorted(trace.m, test_from or n // 2)), len(trace.m) - 1)
    distinct, copy = np.unique(originals(X, y), return_inverse=True)
    response = Scaling.of(y)
    inputs, target = standardised(X[distinct]), response.apply(y[distinct])
    wild = is_wild(inputs)
    kept = trace.moves.subset(int(trace.m[step]), n)[distinct] & ~wild
    rounds = 1 + sum(map(len, _PANELS)) + len(_PANELS) + _CONFIRMING_ROUNDS
    stages = stages_of(progress, rounds)
    from_plane, off_the_plane = _plane(inputs, target, kept, next(stages))

    def candidates(flagged: Flags, residual: Floats) -> Candidates:
        unit = float(response.scale)
        pooled = NormalResiduals.of(
            fit.sample, fit.sample.weighted(unit * residual[copy]), None, 0.0, unit * EXACT
        )
        return Candidates(flagged[copy], lambda kept, spread: pooled)

    if off_the_plane is not None:
        return candidates(off_the_plane, from_plane * off_the_plane)
    least_scale = max(EXACT, _LEAST_SCALE_SHARE * float(np.median(np.abs(from_plane))))
    core = Core(max(len(kept) // 2, 1), least_scale, _step(target))
    if (spread := kept & spread_out(inputs)).sum() > inputs.shape[1] + 5:
        kept = spread

    fitted_to = ~kept
    earlier = None
    for allowances in _PANELS:
        stage = next(stages)
        if np.mean(kept != fitted_to) > _MOVED_SHARE_TO_REFIT:
            fitted_to = kept
            out_of_fold = response.apply(fit.on(kept[copy]).out_of_fold(stage)[distinct])
        line = np.column_stack([np.ones(kept.sum()), inputs[kept]])
        left, _ = less_controls(line, np.column_stack([out_of_fold, target])[kept])
        predicted = out_of_fold * informative(left[:, 0], left[:, 1])
        earlier = panel = Panel(inputs, target, predicted, wild, random, earlier)
        for most_leverage in allowances:
            assessment = panel.assess(kept, core, next(stages))
            distance = assessment.distance(most_leverage)
            kept = (
                (distance <= CORE_SCALES)
                | smallest(distance, core.least_rows)
                | assessment.undetermined()
            )
            kept &= ~wild

    flagged = np.ones(len(kept), np.bool_)
    for stage in stages:
        assessment = panel.assess(kept, core, stage)
        distance = np.where(wild, assessment.plain_distance(), assessment.distance())
        flagged &= distance > bonferroni_bound(len(kept), assessment.residual_df)
        before, kept = kept, ~flagged & ~wild
        if not flagged.any() or np.array_equal(kept, before):
            break
    rows = np.flatnonzero(flagged & ~wild)
    flagged[rows] = ~_at_a_jump(inputs, assessment.smooth_residual, kept, rows, progress)
    signed = np.copysign(distance, assessment.studentised())
    return candidates(flagged, signed * assessment.scale.min())

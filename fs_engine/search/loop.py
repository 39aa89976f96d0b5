"""The Forward Search for any model that can refit, on a grid of subset sizes."""

from collections.abc import Callable

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.inference.folds import HeldOut
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.odd_rows import is_wild
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.scaling import standardised
from fs_engine.numerics.vectors import smallest
from fs_engine.search.moves import moves_of
from fs_engine.search.starts import robust_residuals
from fs_engine.search.trace import Trace, trace_of

_START_SHARES = (0.85,)


def grow(
    held: HeldOut,
    residual_of: Callable[[Sample, Floats], Floats],
    m: Ints,
    start: list[int] | None,
    progress: Progress,
    visit: Callable[[Flags, Floats, Progress], None] | None = None,
) -> Trace:
    """Rows are ordered by residuals out of fold. `visit` sees each subset and its predictions."""

    def residual_from(subset: Flags, stage: Progress) -> Floats:
        return residual_of(sample, held.on(subset).predict(stage))

    sample = held.sample
    n, inputs, given = len(sample), standardised(sample.X), mask_of(start or [], len(sample))
    wild = is_wild(inputs)
    members, residuals = np.empty((len(m), n), np.bool_), np.empty((len(m), n))
    stages = stages_of(progress, len(m) + 1)
    order = robust_residuals(
        inputs, standardised(sample.y), residual_from, _START_SHARES, next(stages)
    )
    order = np.where(given, 0.0, np.abs(order) + np.finfo(float).tiny)
    for step, stage in enumerate(stages):
        members[step] = smallest(order, m[step])
        predicted = held.on(members[step]).predict(share_of(stage, 0.0, 0.9))
        residuals[step] = residual_of(sample, predicted)
        if visit:
            visit(members[step], predicted, share_of(stage, 0.9, 1.0))
        stage(1.0)
        # A tree does not notice a wild predictor, so such rows are held to the end.
        order = np.where(wild, np.inf, residuals[step])
    losses = residuals**2
    squares = losses.sum(axis=1, where=members)
    with np.errstate(divide="ignore", invalid="ignore"):
        mdr = np.sqrt(losses.min(axis=1, where=~members, initial=np.inf) * m / squares)
    return trace_of(
        moves_of(m, members),
        m,
        squares=squares,
        squares_outside=losses.sum(axis=1, where=~members),
        spread=np.array([np.sum(sample.take(subset).deviations() ** 2) for subset in members]),
        mdr=mdr,
        residual_at=lambda step, rows: residuals[step][rows],
    )

"""The Forward Search for any model that can refit, on a grid of subset sizes."""

from collections.abc import Callable
from dataclasses import replace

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
    blind: Ints | None = None,
) -> Trace:
    """Rows are ordered by residuals out of fold, or else enter in the order `blind`.

    `visit` sees each subset and its predictions.
    """

    def residual_from(subset: Flags, stage: Progress) -> Floats:
        return residual_of(sample, held.on(subset).predict(stage))

    sample = held.sample
    n, inputs, given = len(sample), standardised(sample.X), mask_of(start or [], len(sample))
    wild = is_wild(inputs)
    members, residuals = np.empty((len(m), n), np.bool_), np.empty((len(m), n))
    stages, means = stages_of(progress, len(m) + (blind is None)), []
    if blind is None:
        order = robust_residuals(
            inputs, standardised(sample.y), residual_from, _START_SHARES, next(stages)
        )
        order = np.where(given, 0.0, np.abs(order) + np.finfo(float).tiny)
    else:
        order = np.argsort(blind).astype(np.float64)
    for step, stage in enumerate(stages):
        members[step] = smallest(order, m[step])
        predicted = held.on(members[step]).predict(share_of(stage, 0.0, 0.9))
        residuals[step] = residual_of(sample, predicted)
        if not held.distribution.is_normal:
            means.append(predicted)
        if visit:
            visit(members[step], predicted, share_of(stage, 0.9, 1.0))
        stage(1.0)
        if blind is None:
            # A tree does not notice a wild predictor, so such rows are held to the end.
            order = np.where(wild, np.inf, residuals[step])
    losses = residuals**2
    squares = losses.sum(axis=1, where=members)
    with np.errstate(divide="ignore", invalid="ignore"):
        mdr = np.sqrt(losses.min(axis=1, where=~members, initial=np.inf) * m / squares)
    trace = trace_of(
        moves_of(m, members),
        m,
        squares=squares,
        squares_outside=losses.sum(axis=1, where=~members),
        spread=np.array([_spread(sample.take(subset), residual_of) for subset in members]),
        mdr=mdr if blind is None else np.full(len(m), np.nan),
        residual_at=lambda step, rows: residuals[step][rows],
    )
    if not means:
        return trace
    series = trace.other_series | {"deviance": squares}
    return replace(trace, fitted_at=lambda step, rows: means[step][rows], other_series=series)


def _spread(sample: Sample, residual_of: Callable[[Sample, Floats], Floats]) -> float:
    """The loss of a model that predicts the mean."""
    mean = np.full(len(sample), np.average(sample.y, weights=sample.weights))
    return float(np.sum(residual_of(sample, mean) ** 2))

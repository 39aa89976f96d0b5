"""The AUC along a search."""

from collections.abc import Callable

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.findings.measures import discrimination
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.sampling import some_of
from fs_engine.search.moves import Moves
from fs_engine.search.steps import trajectory_steps

_ROWS_AN_OUTCOME = 10_000  # A sample, for speed. It gives the AUC to about 0.004.


def auc_along(
    sample: Sample, m: Ints, moves: Moves, fitted_at: Callable[[int, Ints], Floats]
) -> tuple[Floats, Floats]:
    """Of each step's fit, on its subset and on all rows. NaN at the steps that are skipped."""
    n, random, steps = len(sample), np.random.default_rng(0), trajectory_steps(m)
    weights = np.zeros(n)
    # Each outcome is sampled apart, so that rare events are all kept.
    for outcome in map(np.flatnonzero, (sample.y == 0, sample.y > 0)):
        some = some_of(outcome, _ROWS_AN_OUTCOME, random)
        weights[some] = len(outcome) / max(len(some), 1)
    rows = np.flatnonzero(weights)
    y, weights = sample.y[rows], (weights * sample.row_weights)[rows]
    on_subset, on_all = np.full((2, len(m)), np.nan)
    for step in (steps if len(rows) == n else steps[::-2]).tolist():
        fitted, inside = fitted_at(step, rows), moves.subset(int(m[step]), n)[rows]
        on_subset[step] = discrimination(y, fitted, weights * inside)[0]
        on_all[step] = discrimination(y, fitted, weights)[0]
    return on_subset, on_all

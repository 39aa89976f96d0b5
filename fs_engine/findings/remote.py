"""Rows that the main search keeps only because one term bends the fit to them."""

import numpy as np

from fs_engine.design.sample import Term
from fs_engine.findings.effects import verdict_of
from fs_engine.fits.base import Fit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.odd_rows import has_two_values
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.scaling import centre_and_spread
from fs_engine.result.display import FRAGILE

_NORMAL_IQR = 1.349
_REMOTE = 2.5
_EDGE_OF_GROUP = 3.0
MOST_REMOTE = 0.25
_LEAST_LEVEL = 3
_DISAGREEMENT = 3.0
_ENOUGH = 0.75


def remote_rows(
    term: Term,
    added: Added,
    own: Floats,
    kept: Fit,
    covariance: Covariance,
    effect: Effect,
    alpha: float,
    least_rows: int,
    progress: Progress,
) -> Ints:
    """Those that change the term's conclusion. `own` holds its columns, and `effect` its test."""
    positions = np.flatnonzero(kept.rows)

    def without(doubtful: Flags) -> Effect:
        if not 0 < doubtful.sum() <= min(MOST_REMOTE * len(doubtful), len(doubtful) - least_rows):
            return effect
        return kept.on(kept.rows & ~mask_of(positions[doubtful], len(own))).test(
            term, covariance, added, progress
        )

    if term.levels is None and own.shape[1] > 1:
        return positions[:0]  # A spline or a set of slopes has no one axis to be remote on.
    if term.levels is not None or has_two_values(own)[0]:
        doubtful, certain = _thin_levels(own, kept.rows)
        return positions[
            doubtful if (without(doubtful).p < alpha) != (effect.p < alpha) else certain
        ]
    # In the plot of the residual without the predictor against the predictor.
    along = _scores(own[kept.rows, 0])
    across = _scores(kept.partial(term, added, progress).residuals[:, 0])
    across *= (
        kept.distribution.is_normal
    )  # Else it would pick rows by their outcome, and bias the rest.
    distance = np.where(along > _REMOTE, np.hypot(along, across), 0.0)
    bound = np.sqrt(2 * np.log(100 * len(along)))  # Passed in 1% of normal samples.
    remote = (distance > _EDGE_OF_GROUP) & (distance.max() > bound)
    widest = without(remote)
    if widest is effect or not _overturns(widest, effect, across[remote], alpha):
        return positions[:0]
    for fewer in (distance > 4 * bound, distance > 2 * bound):  # The furthest may be enough.
        if widest.direction(alpha) * without(fewer).t >= _ENOUGH * abs(widest.t) > 0:
            return np.asarray(positions[fewer])
    return np.asarray(positions[remote])


def _thin_levels(columns: Floats, kept: Flags) -> tuple[Flags, Flags]:
    """Among the rows kept: those of a level with next to none, and the last of a level of outliers.

    A level's own coefficient fits some of its rows whatever they hold, so the search keeps them.
    """
    codes = (columns > columns.min(axis=0)) @ np.arange(1, columns.shape[1] + 1)
    sizes = np.bincount(codes)
    left = np.bincount(codes[kept], minlength=len(sizes))
    mostly_flagged, few = 2 * left <= sizes, left < _LEAST_LEVEL
    return (mostly_flagged | few)[codes[kept]], (mostly_flagged & few)[codes[kept]]


def _scores(values: Floats) -> Floats:
    """Distances from the median in robust standard deviations, which ties at it do not shrink."""
    centre, spread = centre_and_spread(values[None])
    return np.asarray(np.abs(values - centre) * (_NORMAL_IQR / spread if spread else 0.0))


def _overturns(without: Effect, kept: Effect, across: Floats, alpha: float) -> bool:
    """Whether the remote rows change the conclusion by being at odds with the rest.

    Leaving out the tail of a skewed predictor weakens a real effect too, and that is no finding.
    """
    if np.isnan(without.p) or verdict_of(without, kept, alpha) not in FRAGILE:
        return False
    if without.p < alpha:
        return without.p < alpha / 10
    if without.p == 1 or np.median(across) > _REMOTE:
        return True
    with np.errstate(divide="ignore", invalid="ignore"):  # Hausman's test, in units of one slope.
        ratio = np.divide(without.slope, kept.slope)
        variances = np.divide([ratio, 1.0], [without.t, kept.t]) ** 2
        return bool((ratio - 1) ** 2 > _DISAGREEMENT**2 * abs(np.diff(variances)[0]))

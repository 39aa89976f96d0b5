"""Outliers of a search in a blind order. No single default is surprising, so they come as a group.

For some sizes k, a likelihood ratio asks whether the last k rows need coefficients of their own. On
real data that is often a predictor's effect bending in its tail, so the test must still signal once
such predictors may bend. The group is then the rows that pull the fit towards themselves.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fs_engine.design.sample import Sample
from fs_engine.fits.linear import linear_fit
from fs_engine.fits.scoring import CLOSE_FIT, Estimate, Fitter, linearised
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.partials import linear_partial
from fs_engine.likelihoods import NORMAL, Likelihood
from fs_engine.likelihoods.exponential import NegativeBinomial, Poisson
from fs_engine.numerics.arrays import Flags, Ints
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.splines import bend_columns

_SIZES = 20
_FEWEST_ROWS = 3
_LEVEL = 0.01
_RIDGE = 0.1
"""For each coefficient. Free slopes would separate a few dozen rows in a third of clean samples."""
_LONG_TAIL = 1.4
"""The reach from the median to the 5th or 95th percentile, over that of a normal predictor."""
_MATERIAL = 0.6
_SLIGHT = 0.05
_FAR = 4.0
_ROUNDS = 3
_LARGEST_GROUP = 0.1


@dataclass(frozen=True)
class Group:
    flagged: Flags
    signal_step: int | None = None


def remote_group(
    distribution: Likelihood, sample: Sample, order: Ints, progress: Progress
) -> Group:
    """`order` may leave out rows that are already flagged."""
    own, flagged = sample.take(order), np.zeros(len(sample), np.bool_)
    if isinstance(distribution, Poisson):
        # Remote rows have the largest means, where real counts are most overdispersed.
        counts = Fitter(NegativeBinomial(distribution.link), own)
        distribution = counts.fit_with_shape(tolerance=CLOSE_FIT).distribution
    count = _signal(distribution, own, share_of(progress, 0.0, 0.5))
    if count is None:
        return Group(flagged)
    inner = np.arange(len(own)) < len(own) - count
    bent = _with_bends(distribution, own, inner)
    if (
        bent is not own
        and (count := _signal(distribution, bent, share_of(progress, 0.5, 0.9))) is None
    ):
        return Group(flagged)
    pulling = _pulling(Fitter(distribution, bent), count)
    if pulling.mean() > _LARGEST_GROUP:
        return Group(flagged)
    flagged[order[pulling]] = True
    return Group(flagged, len(own) - count)


def _signal(distribution: Likelihood, sample: Sample, progress: Progress) -> int | None:
    """The number of last rows whose likelihood ratio is most significant, if any is."""
    n, p = len(sample), sample.X.shape[1] + 1
    sizes = np.unique(
        np.geomspace(_FEWEST_ROWS, max(n // 4, _FEWEST_ROWS), _SIZES).round().astype(np.int64)
    )[::-1]
    fitter, place, ratios = Fitter(distribution, sample), np.arange(n), []
    first = fitter.fit(place < n - sizes[0], tolerance=CLOSE_FIT)
    dispersion = _dispersion(fitter, first, place < n - sizes[0])
    for size, stage in zip(sizes.tolist(), stages_of(progress, len(sizes)), strict=True):
        inner = fitter.fit(place < n - size, tolerance=CLOSE_FIT)
        last = replace(sample.take(slice(n - size, None)), offset=inner.predictor[n - size :])
        own = Fitter(distribution, last).move(None, None, CLOSE_FIT, _RIDGE * p * dispersion)
        ratios.append(inner.deviance + own)
        stage(1.0)
    statistic = (fitter.fit(tolerance=CLOSE_FIT).deviance - np.array(ratios)).clip(0) / dispersion
    chance = special.chdtrc(p, statistic)
    if not chance.min() < _LEVEL / len(sizes):
        return None
    return int(sizes[np.argmax(statistic)])


def _dispersion(fitter: Fitter, fit: Estimate, rows: Flags) -> float:
    """With weights, clusters or time, times the mean design effect of the coefficients."""
    sample = fitter.sample
    covariance = Covariance.robust(sample).needed(fit.distribution.has_unit_dispersion(sample))
    if covariance.kind == "classical":
        return 1.0
    working = linear_fit(NORMAL, linearised(sample, fit.distribution, fit.predictor).take(rows))
    inflation = working.sandwich(covariance.take(rows)).adjustment(working.basis).inflation
    return working.working.scale() ** 2 * max(inflation, 1.0)


def _with_bends(distribution: Likelihood, sample: Sample, inner: Flags) -> Sample:
    """Lets a predictor bend if it has a long tail, or bends already among the inner rows."""
    fit = Fitter(distribution, sample).fit(inner, tolerance=CLOSE_FIT)
    working, bends = linearised(sample, distribution, fit.predictor).take(inner), []
    for values in sample.X.T:
        if len(np.unique(values)) <= 2:
            continue
        low, lower, middle, upper, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
        own = bend_columns(values)
        left = linear_partial(working, Added(own[inner], False))
        cross = left.residuals.T @ left.residuals
        _, f, tested = deletion_tests(cross, cross.diagonal().copy(), float(len(working) - left.df))
        is_long = max(high - middle, middle - low) > _LONG_TAIL * 1.22 * (upper - lower)
        if is_long or special.chdtrc(tested, tested * f) < _LEVEL:
            bends.append(own)
    return replace(sample, X=np.hstack([sample.X, *bends])) if bends else sample


def _pulling(fitter: Fitter, count: int) -> Flags:
    """Of the last rows, those whose own fit gains most as the coefficients move to that of all."""
    n = len(fitter.sample)
    late = flagged = np.arange(n) >= n - count
    fitter.fit(~flagged, tolerance=CLOSE_FIT)
    clean = fitter.scaled.copy()
    whole = fitter.fit(tolerance=CLOSE_FIT)
    for _ in range(_ROUNDS):
        fitter.scaled[:] = clean
        without = fitter.fit(~flagged, tolerance=CLOSE_FIT)
        before, shift = fitter.working(without), whole.predictor - without.predictor
        towards = np.where(late, shift * np.sign(before.score), -np.inf)
        gain = np.where(late, before.loss - fitter.working(whole).loss, 0.0).clip(0)
        # The rows that hold most of the gain set the standard, however many they are.
        order = np.argsort(-gain, kind="stable")
        main = order[: 1 + np.searchsorted(np.cumsum(gain[order]), 0.8 * gain.sum())]
        ordinary = np.quantile(np.abs(shift[~late]), 0.95)
        reach = min(_MATERIAL * np.median(towards[main]), _FAR * ordinary)
        flagged = (towards >= reach) & (gain >= _SLIGHT * min(np.median(gain[main]), 10.0))
        # A wild row that happens to agree with the fit is as wrong as one that does not.
        flagged |= late & (np.abs(shift) > _FAR * ordinary)
        late = np.arange(n) >= n - min(max(count, 2 * int(flagged.sum())), n // 4)
    return flagged

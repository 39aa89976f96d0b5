"""Outliers of a search in a blind order. No single default is surprising, so they come as a group.

For some sizes k, a likelihood ratio asks whether the last k rows need coefficients of their own. On
real data that is often a predictor's nonlinearity in its tail, so the test must still signal once
such predictors have curves. The group is then the rows that pull the fit towards themselves.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fs_engine.design.sample import Sample
from fs_engine.fits.linear import linear_fit
from fs_engine.fits.nonlinearity import nonlinear_share
from fs_engine.fits.scoring import CLOSE_FIT, Estimate, Fitter, linearised
from fs_engine.inference.covariance import Covariance
from fs_engine.likelihoods import NORMAL, Likelihood
from fs_engine.likelihoods.exponential import NegativeBinomial, Poisson
from fs_engine.numerics.arrays import Flags, Ints
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.splines import nonlinear_columns

_SIZES_TRIED = 20  # On a geometric grid, so that one of them is near any group's size.
_FEWEST_ROWS = 3  # One or two rows are left to the test of single rows.
_GROUP_LEVEL = 0.01  # Over all the sizes, as in the normal model's outlier test.
_RIDGE_A_COEFFICIENT = 0.1  # Free slopes separate a few dozen rows in a third of clean samples.
_LONG_TAIL = 1.4 * 1.22  # Median to 5th or 95th percentile, in IQRs. A normal's is 1.22.
_MAIN_GAIN = 0.8  # The rows with this much of the gain set the standard, however many they are.
_LEAST_PULL = 0.6  # Of those rows' median shift: a member moves nearly as far as they do.
_LEAST_GAIN = 0.05  # Of their median gain. A row that gains less only lies near the group.
_LARGE_GAIN = 10.0  # Caps that median, so that enormous gains do not hide ordinary members.
_FAR_SHIFT = 4.0  # Times the 95th percentile of the inner rows' shifts, which none comes near.
_PULL_ROUNDS = 3  # Each can double the rows that are looked at.
_LARGEST_GROUP = 0.1  # Of the rows. More are a part of the population, and not outliers.


@dataclass(frozen=True)
class Group:
    flagged: Flags
    signal_step: int | None = None


def remote_group(
    distribution: Likelihood, sample: Sample, order: Ints, progress: Progress
) -> Group:
    """`order` may leave out rows that are already flagged."""
    ordered, flagged = sample.take(order), np.zeros(len(sample), np.bool_)
    if isinstance(distribution, Poisson):
        # Remote rows have the largest means, where real counts are most overdispersed.
        counts = Fitter(NegativeBinomial(distribution.link), ordered)
        distribution = counts.fit_with_shape(tolerance=CLOSE_FIT).distribution
    count = _signal(distribution, ordered, share_of(progress, 0.0, 0.5))
    if count is None:
        return Group(flagged)
    inner = np.arange(len(ordered)) < len(ordered) - count
    curved = _with_curves(distribution, ordered, inner)
    if curved is not ordered:
        count = _signal(distribution, curved, share_of(progress, 0.5, 0.9))
    if count is None:
        return Group(flagged)
    pulling = _pulling(Fitter(distribution, curved), count)
    if pulling.mean() > _LARGEST_GROUP:
        return Group(flagged)
    flagged[order[pulling]] = True
    return Group(flagged, len(ordered) - count)


def _signal(distribution: Likelihood, sample: Sample, progress: Progress) -> int | None:
    """The number of last rows whose likelihood ratio is most significant, if any is."""
    n, p = len(sample), sample.X.shape[1] + 1
    sizes = np.unique(
        np.geomspace(_FEWEST_ROWS, max(n // 4, _FEWEST_ROWS), _SIZES_TRIED).round().astype(np.int64)
    )[::-1]
    fitter, place, ratios = Fitter(distribution, sample), np.arange(n), []
    first = fitter.fit(place < n - sizes[0], tolerance=CLOSE_FIT)
    dispersion = _dispersion(fitter, first, place < n - sizes[0])
    for size, stage in zip(sizes.tolist(), stages_of(progress, len(sizes)), strict=True):
        inner = fitter.fit(place < n - size, tolerance=CLOSE_FIT)
        last = replace(sample.take(slice(n - size, None)), offset=inner.predictor[n - size :])
        ridge = _RIDGE_A_COEFFICIENT * p * dispersion
        ratios.append(
            inner.deviance + Fitter(distribution, last).move(None, None, CLOSE_FIT, ridge)
        )
        stage(1.0)
    statistic = (fitter.fit(tolerance=CLOSE_FIT).deviance - np.array(ratios)).clip(0) / dispersion
    chance = special.chdtrc(p, statistic)
    if not chance.min() < _GROUP_LEVEL / len(sizes):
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


def _with_curves(distribution: Likelihood, sample: Sample, inner: Flags) -> Sample:
    """Gives a predictor a curve if it has a long tail, or is nonlinear among the inner rows."""
    fit, curves = linear_fit(distribution, sample).on(inner), []
    for values in sample.X.T:
        low, lower, middle, upper, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
        is_long = max(high - middle, middle - low) > _LONG_TAIL * (upper - lower)
        if len(np.unique(values)) > 2 and (is_long or nonlinear_share(fit, values, _GROUP_LEVEL)):
            curves.append(nonlinear_columns(values))
    return replace(sample, X=np.hstack([sample.X, *curves])) if curves else sample


def _pulling(fitter: Fitter, count: int) -> Flags:
    """Of the last rows, those whose own fit gains most as the coefficients move to that of all."""
    n = len(fitter.sample)
    late = flagged = np.arange(n) >= n - count
    fitter.fit(~flagged, tolerance=CLOSE_FIT)
    clean = fitter.scaled.copy()
    whole = fitter.fit(tolerance=CLOSE_FIT)
    for _ in range(_PULL_ROUNDS):
        fitter.scaled[:] = clean
        without = fitter.fit(~flagged, tolerance=CLOSE_FIT)
        before, shift = fitter.working(without), whole.predictor - without.predictor
        towards = np.where(late, shift * np.sign(before.score), -np.inf)
        gain = np.where(late, before.loss - fitter.working(whole).loss, 0.0).clip(0)
        order = np.argsort(-gain, kind="stable")
        main = order[: 1 + np.searchsorted(np.cumsum(gain[order]), _MAIN_GAIN * gain.sum())]
        ordinary = np.quantile(np.abs(shift[~late]), 0.95)
        reach = min(_LEAST_PULL * np.median(towards[main]), _FAR_SHIFT * ordinary)
        flagged = (towards >= reach) & (
            gain >= _LEAST_GAIN * min(np.median(gain[main]), _LARGE_GAIN)
        )
        # A wild row that happens to agree with the fit is as wrong as one that does not.
        flagged |= late & (np.abs(shift) > _FAR_SHIFT * ordinary)
        late = np.arange(n) >= n - min(max(count, 2 * int(flagged.sum())), n // 4)
    return flagged

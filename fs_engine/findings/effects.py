"""The test of a term in the full model, on one set of rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fs_engine.design.sample import Sample, Term
from fs_engine.families.base import Family
from fs_engine.families.glm.refits import GlmPartials
from fs_engine.families.linear.refits import LinearPartials
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.inference.covariance import NORMAL_DF, Adjustment, Covariance
from fs_engine.inference.partials import Partial, linear_partial
from fs_engine.inference.serial import persistence, whitened
from fs_engine.numerics.arrays import Flags, Floats, number
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.whitening import orthonormal
from fs_engine.result.findings import EffectTest, Verdict

_DEPENDENT = 1e-10
_OVERDISPERSED = 1.1
AUTOCORRELATED = 0.5
"""Above this lag-1 autocorrelation of the errors, an effect must also show after filtering."""
_REAL_DIFFERENCE = 1.0
"""Between the normal scores of two tests, before a verdict is put down to the outliers."""


@dataclass(frozen=True)
class Effect:
    """An undefined number is NaN, and an exact fit has infinite statistics."""

    rows: int
    t: float = np.nan
    f: float = np.nan
    p: float = np.nan
    p_of_t: float = np.nan
    slope: float = np.nan
    straight: bool = True
    """Whether a straight line gives most of what the term adds."""
    shared: float = 0.0
    """The share of a number's variance that the controls explain."""
    adjustment: Adjustment | None = None
    """Of the t, or else of the F."""

    def direction(self, alpha: float) -> int:
        """The sign of a significant t, else 0."""
        return int(np.sign(self.t)) if self.p < alpha and self.p_of_t < alpha else 0

    def record(self, alpha: float) -> EffectTest:
        direction, own = self.direction(alpha) if self.straight else 0, self.adjustment
        return EffectTest(
            rows=self.rows,
            t=number(self.t),
            f=number(self.f),
            p=number(self.p),
            significant=self.p < alpha,
            sign=None if not direction else "positive" if direction > 0 else "negative",
            covariance=own.kind if own else None,
            df=own.df if own else None,
            columns=own.columns if own and np.isnan(self.t) else None,
        )


class Tester:
    """Some of the rows, on which any term can be tested. `Added` spans all the design's rows."""

    def __init__(
        self, family: Family, sample: Sample, covariance: Covariance, rows: Flags, seed: int
    ) -> None:
        self._family, self._whole, self._seed, self.rows = family, (sample, covariance), seed, rows
        self.sample = sample if rows.all() else sample.take(rows)
        self.covariance, self.is_normal = covariance.take(rows), family.distribution.is_normal
        self.partials = family.partials(self.sample, self.covariance, seed)
        self._finest_scale = (
            self.sample.only([]).columns().finest_scale * family.distribution.is_normal
        )
        if isinstance(self.partials, LinearPartials):
            self.sample = self.partials.sample  # The working problem, for any distribution.
        self._last: tuple[Term, Partial] | None = None

    def on(self, rows: Flags) -> "Tester":
        return (
            self
            if np.array_equal(rows, self.rows)
            else Tester(self._family, *self._whole, rows, self._seed)
        )

    def with_columns(self, X: Floats) -> "Tester":
        sample, covariance = self._whole
        return Tester(self._family, replace(sample, X=X), covariance, self.rows, self._seed)

    def under(self, covariance: Covariance) -> "Tester":
        other = Tester(self._family, self._whole[0], covariance, self.rows, self._seed)
        other._last = None if self._family.shares_fits or self._family.is_straight else self._last
        return other

    def partial(self, term: Term, added: Added, progress: Progress) -> Partial:
        if self._last is None or self._last[0] != term:
            self._last = term, self.partials(term, self._own(added), progress)
        return self._last[1]

    def effect(self, term: Term, added: Added, progress: Progress) -> Effect:
        left, own = self.partial(term, added, progress), self._own(added)
        return _effect(left, self.sample, own, self.covariance, self._finest_scale)

    def spread_score(self, term: Term, added: Added, progress: Progress) -> float:
        """By how many standard errors White's variance of the term exceeds the classical one."""
        left = self.partial(term, added, progress)
        testable = _testable(left, self.sample, self._own(added))
        if not testable.any():
            return 0.0
        basis, residual = orthonormal(left.residuals[:, 1:].T[testable]), left.residuals[:, 0]
        residual = residual - (basis @ residual) @ basis
        if (largest := np.abs(residual).max()) <= 10 * self._finest_scale:
            return 0.0
        squares, shares = np.square(residual / largest), np.einsum("ij,ij->j", basis, basis)
        # The variance function is wrong, if the rows with most weight are the most dispersed.
        is_working = isinstance(self.partials, GlmPartials)
        if is_working and self.sample.mean(squares) > _OVERDISPERSED * squares.mean():
            return np.inf
        chance = squares.std() * shares.std() * np.sqrt(len(shares))
        excess = (squares - squares.mean()) @ shares
        return float(excess / chance) if chance else 0.0

    def filtered(
        self, term: Term, added: Added, coefficient: float, progress: Progress
    ) -> Effect | None:
        """With AR(1) errors filtered out. That undoes the controls, so they are applied again."""
        sample, periods, own = self.sample, self.sample.periods, self._own(added)
        assert periods is not None
        controls, response, columns = self._family.lacking(sample, term).X, sample.y, own.columns
        if not self._family.is_straight:
            left = sample.unweighted(self.partial(term, added, progress).residuals)
            controls, response = np.hstack([controls, columns - left[:, 1:]]), left[:, 0]
            # A flexible model traces wandering errors, which hides their persistence.
            coefficient = max(
                coefficient, persistence(np.hstack([controls, columns]), response, periods)
            )
            if coefficient <= AUTOCORRELATED:
                return None
        X, y, columns = (
            whitened(each, coefficient, periods) for each in (controls, response, columns)
        )
        own, sample = replace(own, columns=columns), replace(sample, X=X, y=y)
        return _effect(linear_partial(sample, own), sample, own, self.covariance, 0.0)

    def _own(self, added: Added) -> Added:
        return added.take(self.rows)


def _sizes(sample: Sample, added: Added) -> Floats:
    """Each added column's sum of squares before the controls. Infinite for a constant."""
    sizes = np.square(sample.weighted(added.columns - added.columns.mean(axis=0))).sum(axis=0)
    return np.where(np.ptp(added.columns, axis=0) == 0, np.inf, sizes)


def _testable(left: Partial, sample: Sample, added: Added) -> Flags:
    columns = left.residuals[:, 1:]
    return np.asarray(np.einsum("ij,ij->j", columns, columns) > _DEPENDENT * _sizes(sample, added))


def _effect(
    left: Partial, sample: Sample, added: Added, covariance: Covariance, finest: float
) -> Effect:
    m, cross = len(sample), left.residuals.T @ left.residuals
    sizes = np.append(0.0, _sizes(sample, added))
    testable = cross.diagonal()[1:] > _DEPENDENT * sizes[1:]
    if not testable.any():
        return Effect(m)
    if cross[0, 0] <= m * finest**2:  # The other predictors fit exactly.
        return Effect(m, p=1.0)
    unit = np.sqrt(np.where(cross.diagonal() > 0, cross.diagonal(), 1.0))  # Against overflow.
    t, f, tested = deletion_tests(cross / np.outer(unit, unit), sizes / unit**2, float(m - left.df))
    if not tested:
        return Effect(m)
    free = m - left.df - tested
    straight = bool((cross[0, 1] / unit[0] / unit[1]) ** 2 >= (1 - free / (free + tested * f)) / 2)
    if left.has_unit_dispersion and covariance.kind == "classical":
        explained = cross[0, 0] * (1 - free / (free + tested * f))
        t, f = cross[0, 1] / np.sqrt(cross[1, 1]) if testable[0] else np.nan, explained / tested
        free = NORMAL_DF
    of_f = Adjustment(1.0, tested, free, "classical")
    if covariance.kind != "classical" and np.isfinite(f):
        of_f = left.adjustment(covariance, testable)
    p = of_f.p(f)
    if not added.signed or np.isnan(t):
        return Effect(m, f=f / of_f.inflation, p=p, adjustment=of_f)
    of_t = of_f if tested == 1 else left.adjustment(covariance, slice(1))
    return Effect(
        m,
        t=t / np.sqrt(of_t.inflation),
        f=f / of_f.inflation if tested > 1 else np.nan,
        p=p if tested == 1 else min(2 * min(of_t.p(t * t), p), 1.0),
        p_of_t=of_t.p(t * t),
        slope=cross[0, 1] / cross[1, 1],
        straight=straight if left.straight is None else left.straight,
        shared=1 - cross[1, 1] / sizes[1],
        adjustment=of_t,
    )


def verdict_of(clean: Effect, overall: Effect, alpha: float) -> Verdict:
    """From the tests without the outliers and on all rows."""
    if clean.p < alpha:
        direction = clean.direction(alpha) * clean.straight
        if direction and overall.direction(alpha) == -direction:
            return "sign_change"
        # A flexible model bends to the outliers, so its F stays significant when its t does not.
        if overall.direction(alpha) if direction else overall.p < alpha:
            return "stable"
        is_real = not _score(clean, direction) - _score(overall, direction) < _REAL_DIFFERENCE
        return "masked" if is_real else "not_significant"
    if overall.p < alpha:
        direction = overall.direction(alpha) * overall.straight
        # As many ordinary rows would have raised the statistic too.
        ordinary = _score(clean, direction) * np.sqrt(overall.rows / clean.rows)
        is_real = not _score(overall, direction) - ordinary < _REAL_DIFFERENCE
        return "outlier_driven" if is_real else "not_significant"
    return "inconclusive" if np.isnan(overall.p) else "not_significant"


def _score(effect: Effect, direction: int) -> float:
    """The normal score of a test, in a direction if there is one. NaN if there is no test."""
    if direction and not np.isnan(effect.t):
        return float(-special.ndtri(effect.p_of_t / 2) * np.sign(effect.t) * direction)
    return float(-special.ndtri(effect.p / 2))

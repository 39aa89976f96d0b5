"""The test of a predictor in the full model, on one set of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from fs_engine.design import Design, Term
from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.families.linear.refits import linear_partial
from fs_engine.findings.variances import Variance, inflations, serial_variance, unequal_variance
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.inference.partials import Partial
from fs_engine.inference.serial import PERSISTENT, persistence, whitened
from fs_engine.numerics.arrays import Flags, Floats, number
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.progress import Progress, no_progress
from fs_engine.result.findings import EffectTest

_DEPENDENT = 1e-10


@dataclass(frozen=True)
class Effect:
    """An undefined number is NaN, and an exact fit has infinite statistics."""

    residuals: Floats = field(repr=False)
    """As `Family.added_residuals` gives them."""
    testable: Flags
    """Which added columns the controls leave something of."""
    t: float = np.nan
    f: float = np.nan
    p: float = np.nan
    p_of_t: float = np.nan
    slope: float = np.nan
    straight: bool = True
    """Whether a straight line gives most of what the predictor adds."""
    plain_p: float = np.nan
    """`p` with no allowance for time order."""
    shared: float = 0.0
    """The share of a number's variance that the controls explain."""
    persistence: float | None = None
    """The coefficient of the filter, in time order."""
    inflations: tuple[float, float] = (1.0, 1.0)
    """The variance used over the classical one: for the t and for the F."""

    def direction(self, alpha: float) -> int:
        """The sign of a significant t, else 0."""
        return int(np.sign(self.t)) if self.p < alpha and self.p_of_t < alpha else 0

    def slopes(self) -> Floats:
        """Of the added columns, with no allowance for time order."""
        slopes, added = np.zeros(len(self.testable)), self.residuals[:, 1:][:, self.testable]
        slopes[self.testable] = np.linalg.lstsq(added, self.residuals[:, 0], rcond=None)[0]
        return slopes

    def record(self, alpha: float) -> EffectTest:
        direction = self.direction(alpha) if self.straight else 0
        return EffectTest(
            rows=len(self.residuals),
            t=number(self.t),
            f=number(self.f),
            p=number(self.p),
            significant=self.p < alpha,
            sign=None if not direction else "positive" if direction > 0 else "negative",
        )


@dataclass(frozen=True)
class Tester:
    """Some of the rows, on which any predictor can be tested."""

    family: Family
    design: Design
    rows: Flags
    persistence: float | None
    """Of the errors, when the rows are in time order."""
    seed: int

    @cached_property
    def _sample(self) -> Sample:
        return self.design.sample if self.rows.all() else self.design.sample.take(self.rows)

    @cached_property
    def _plain(self) -> Callable[[Term, Added, Progress], Partial]:
        return self.family.partials(self._sample, self.seed)

    @cached_property
    def _filtered(self) -> tuple[Floats, Callable[[Term, Added, Progress], Partial]]:
        X, y = (
            whitened(own, self.persistence or 0.0, self.rows)
            for own in (self._sample.X, self._sample.y)
        )
        return X, self.family.partials(Sample(X, y), self.seed)

    @cached_property
    def _finest_scale(self) -> float:
        return Columns.of(self._sample.X[:, :0], self._sample.y).finest_scale

    def effect(
        self, predictor: Term, added: Added, progress: Progress, clean: Effect | None = None
    ) -> Effect:
        """`added` spans all the design's rows.

        Given `clean`, the test without the outliers, the errors are taken to behave as they do
        there. A run of outliers would otherwise pass for autocorrelation and excuse itself.
        """
        added = replace(added, columns=added.columns.compress(self.rows, axis=0))
        partial = self._plain(predictor, added, progress)
        residuals, df = partial.residuals, partial.df
        given = clean.inflations if clean else None
        variance = (given or unequal_variance) if self.persistence is None else (1.0, 1.0)
        plain = _effect(residuals, df, added, self._finest_scale, variance)
        if self.persistence is None or not np.isfinite(np.fmax(plain.t, plain.f)):
            return plain
        coefficient = self.persistence
        # Filtering undoes what the controls did, so they are filtered and applied again.
        if self.family.has_coefficients:  # Such a model commutes with the filter.
            own = replace(added, columns=self._filtered[0][:, predictor.columns])
            left = self._filtered[1](predictor, own, no_progress).residuals
        else:
            others, residual = np.delete(self._sample.X, predictor.columns, axis=1), residuals[:, 0]
            controls = np.hstack([others, added.columns - residuals[:, 1:]])
            if clean and clean.persistence is not None and clean.persistence <= PERSISTENT:
                coefficient = clean.persistence
            else:  # A flexible model traces wandering errors, which hides their persistence.
                terms = np.hstack([controls, added.columns])
                coefficient = max(coefficient, persistence(terms, residual, self.rows))
            controls, residual, columns = (
                whitened(each, coefficient, self.rows)
                for each in (controls, residual, added.columns)
            )
            own, df = replace(added, columns=columns), df + columns.shape[1]
            left = linear_partial(Sample(controls, residual), own).residuals
        serial = _effect(left, df, own, 0.0, given or serial_variance)
        serial = replace(serial, plain_p=plain.p, shared=plain.shared)
        return replace(serial, residuals=residuals, persistence=coefficient)


def _effect(
    residuals: Floats,
    df: float,
    added: Added,
    finest: float,
    variance: Variance | tuple[float, float],
) -> Effect:
    """`variance` estimates the inflations, or is them."""
    m, cross = len(residuals), residuals.T @ residuals
    sizes = np.append(0.0, m * added.columns.var(axis=0))
    sizes[1:][np.ptp(added.columns, axis=0) == 0] = np.inf
    testable = cross.diagonal()[1:] > _DEPENDENT * sizes[1:]
    if not testable.any():
        return Effect(residuals, testable)
    if cross[0, 0] <= m * finest**2:  # The other predictors fit exactly.
        return Effect(residuals, testable, p=1.0, plain_p=1.0)
    unit = np.sqrt(np.where(cross.diagonal() > 0, cross.diagonal(), 1.0))  # Against overflow.
    t, f, tested = deletion_tests(cross / np.outer(unit, unit), sizes / unit**2, float(m - df))
    if not tested:
        return Effect(residuals, testable)
    free = m - df - tested
    explained = 1 - free / (free + tested * f)
    straight = bool((cross[0, 1] / unit[0] / unit[1]) ** 2 >= explained / 2)
    if callable(variance):
        variance = inflations(residuals[:, 0], residuals[:, 1:][:, testable], variance)
    t, f = t / np.sqrt(variance[0]), f / variance[1]
    p = float(special.fdtrc(tested, free, max(f, 0.0)))
    effect = Effect(residuals, testable, f=f, p=p, plain_p=p, inflations=variance)
    if not added.signed or np.isnan(t):
        return effect
    p_of_t = 2 * float(special.stdtr(m - df - 1, -abs(t)))
    p = p_of_t if tested == 1 else min(2 * min(p_of_t, p), 1.0)
    f, slope = f if tested > 1 else np.nan, cross[0, 1] / cross[1, 1]
    effect = replace(effect, shared=1 - cross[1, 1] / sizes[1])
    return replace(effect, t=t, f=f, p=p, plain_p=p, p_of_t=p_of_t, slope=slope, straight=straight)

"""The test of a predictor in the full model, on one set of rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from fs_engine.added_variable import Added, deletion_tests
from fs_engine.arrays import Flags, Floats, number
from fs_engine.design import Design, Predictor
from fs_engine.families.base import Family
from fs_engine.families.linear import LinearFamily
from fs_engine.families.refits import Partials
from fs_engine.findings.serial import inflation, persistence, whitened
from fs_engine.linear.columns import Columns
from fs_engine.parts import Progress, no_progress
from fs_engine.result.findings import EffectTest

_DEPENDENT = 1e-10


@dataclass(frozen=True)
class Effect:
    """An undefined number is NaN, and an exact fit has infinite statistics."""

    residuals: Floats = field(repr=False)
    """As `Family.added_residuals` gives them."""
    t: float = np.nan
    f: float = np.nan
    p: float = np.nan
    p_of_t: float = np.nan
    slope: float = np.nan
    straight: bool = True
    """Whether a straight line gives most of what the predictor adds."""
    plain_p: float = np.nan
    """`p` with no allowance for time order."""

    def direction(self, alpha: float) -> int:
        """The sign of a significant t, else 0."""
        return int(np.sign(self.t)) if self.p < alpha and self.p_of_t < alpha else 0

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
class Sample:
    """Some of the rows, on which any predictor can be tested."""

    family: Family
    design: Design
    rows: Flags
    persistence: float | None
    """Of the errors, when the rows are in time order."""
    seed: int

    @cached_property
    def _plain(self) -> Partials:
        X, y = self.design.X, self.design.y
        if not self.rows.all():
            X, y = X.compress(self.rows, axis=0), y[self.rows]
        return self.family.partials(X, y)

    @cached_property
    def _filtered(self) -> Partials:
        coefficient, plain = self.persistence or 0.0, self._plain
        X, y = (whitened(values, coefficient, self.rows) for values in (plain.X, plain.y))
        return self.family.partials(X, y)

    @cached_property
    def _finest_scale(self) -> float:
        return Columns.of(self._plain.X[:, :0], self._plain.y).finest_scale

    def effect(self, predictor: Predictor, added: Added, progress: Progress) -> Effect:
        """`added` spans all the design's rows."""
        added = replace(added, columns=added.columns.compress(self.rows, axis=0))
        residuals, df = self._plain.residuals(predictor.columns, added, self.seed, progress)
        plain = _effect(residuals, df, added, self._finest_scale, serial=False)
        if self.persistence is None or not np.isfinite(np.fmax(plain.t, plain.f)):
            return plain
        serial = self._serial_effect(predictor, added, residuals, df)
        return replace(serial, residuals=residuals, plain_p=plain.p)

    def _serial_effect(
        self, predictor: Predictor, added: Added, residuals: Floats, df: float
    ) -> Effect:
        """Filtering undoes what the controls did, so they are filtered and applied again."""
        if self.family.is_linear:  # Such a model commutes with the filter.
            own = replace(added, columns=self._filtered.X[:, predictor.columns])
            left, _ = self._filtered.residuals(predictor.columns, own, self.seed, no_progress)
            return _effect(left, df, own, 0.0, serial=True)
        others = np.delete(self._plain.X, predictor.columns, axis=1)
        controls, misfit = np.hstack([others, added.columns - residuals[:, 1:]]), residuals[:, 0]
        # A flexible model traces wandering errors, so its full misfit understates the persistence.
        coefficient = max(
            persistence(np.hstack([controls, added.columns]), misfit, self.rows),
            self.persistence or 0.0,
        )
        controls, misfit, columns = (
            whitened(values, coefficient, self.rows) for values in (controls, misfit, added.columns)
        )
        own = replace(added, columns=columns)
        left, _ = LinearFamily().added_residuals(controls, misfit, own, 0, no_progress)
        return _effect(left, df + columns.shape[1], own, 0.0, serial=True)


def _effect(residuals: Floats, df: float, added: Added, finest: float, serial: bool) -> Effect:
    m, cross = len(residuals), residuals.T @ residuals
    sizes = np.append(0.0, m * added.columns.var(axis=0))
    sizes[1:][np.ptp(added.columns, axis=0) == 0] = np.inf
    testable = np.flatnonzero(cross.diagonal()[1:] > _DEPENDENT * sizes[1:]) + 1
    if not len(testable):
        return Effect(residuals)
    if cross[0, 0] <= m * finest**2:  # The other predictors fit exactly.
        return Effect(residuals, p=1.0, plain_p=1.0)
    t, f, tested = deletion_tests(cross.copy(), sizes, float(m - df))
    if not tested:
        return Effect(residuals)
    free = m - df - tested
    explained = 1 - free / (free + tested * f)
    straight = bool(cross[0, 1] ** 2 >= explained / 2 * cross[0, 0] * cross[1, 1])
    if serial:
        basis = np.linalg.qr(residuals[:, testable])[0]
        t /= np.sqrt(inflation(residuals[:, 0], basis[:, :1]))
        f /= inflation(residuals[:, 0], basis)
    p_of_f = float(special.fdtrc(tested, free, max(f, 0.0)))
    if not added.signed or np.isnan(t):
        return Effect(residuals, f=f, p=p_of_f, plain_p=p_of_f)
    p_of_t = 2 * float(special.stdtr(m - df - 1, -abs(t)))
    p = p_of_t if tested == 1 else min(2 * min(p_of_t, p_of_f), 1.0)
    slope = cross[0, 1] / cross[1, 1]
    return Effect(residuals, t, f if tested > 1 else np.nan, p, p_of_t, slope, straight, p)

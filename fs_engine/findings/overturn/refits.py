"""Fits without some rows, and the verdict's test of a coefficient in each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fs_engine.design.sample import Sample
from fs_engine.findings.overturn.clean import Errors
from fs_engine.fits.scoring import Fitter, linearised
from fs_engine.inference.covariance import NORMAL_DF, Adjustment, Covariance, Sandwich
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.student import t_chance

_TOLERANCE = 1e-8
"""In squared standard errors of a fit's last step."""


class Refitter:
    """What `Tester` does for one set of rows, arranged for many sets of one sample."""

    def __init__(
        self, distribution: Likelihood, sample: Sample, covariance: Covariance, alive: Progress
    ) -> None:
        self.sample, self.covariance, self.alive = sample, covariance, alive
        self.is_linear = distribution.is_normal
        self.has_known_scale = (
            distribution.has_unit_dispersion(sample) and covariance.kind == "classical"
        )
        self._fitter = None if self.is_linear else Fitter(distribution, sample)
        self._columns = self._fitter.columns if self._fitter else sample.columns()
        self.whole: Refit = self.without(np.empty(0, np.int64))

    @cached_property
    def clean_errors(self) -> Errors:
        if self.is_linear:
            return Errors.normal()
        return Errors.like(self.whole.residual * self.whole.fit.columns.values[0])

    def without(self, removed: Ints) -> "Refit":
        self.alive(0.0)
        kept, columns = ~mask_of(removed, len(self.sample)), self._columns
        if fitter := self._fitter:
            if len(removed):
                fitter.scaled[:] = self._start
            fit = fitter.fit_with_shape(kept, _TOLERANCE)
            if not len(removed):
                self._start: Floats = fitter.scaled.copy()
            working = linearised(self.sample, fit.distribution, fit.predictor)
            root = np.sqrt(np.asarray(working.weights))
            values = columns.values * root
            values[-1] = working.y * root
            columns = replace(columns, values=values)
        elif len(removed):
            return Refit(self, kept, self.whole.fit.moved(self.whole.kept, kept))
        return Refit(self, kept, LeastSquares.of(columns, kept))


@dataclass(frozen=True, eq=False)
class Refit:
    """Least squares, or the working problem of a likelihood. Arrays span the removed rows too."""

    source: Refitter
    kept: Flags
    fit: LeastSquares

    @cached_property
    def residual(self) -> Floats:
        columns = self.fit.columns
        return np.asarray(self.fit.residuals()[0] / columns.scales[columns.p])

    @cached_property
    def basis(self) -> Floats:
        return self.fit.basis()

    def basis_of(self, rows: Ints) -> Floats:
        """The fit to all rows is asked by every coefficient, and the others only once."""
        if self is self.source.whole:
            return self.basis.take(rows, axis=1)
        return np.asarray(self.fit.inverse.T @ self.fit.columns.values[:-1].take(rows, axis=1))

    @cached_property
    def leverage(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.basis, self.basis))

    @property
    def free(self) -> int:
        return self.fit.rows - self.fit.rank

    @property
    def squares(self) -> float:
        return float(self.fit.factor[self.fit.rank, self.fit.rank] ** 2)

    @cached_property
    def _determined(self) -> Flags:
        fit = self.fit
        if fit.rank == fit.columns.p:
            return fit.used
        fitted = replace(fit.columns, values=fit.columns.values[:, self.kept])
        return replace(fit, columns=fitted).determined()

    @cached_property
    def _sandwich(self) -> Sandwich:
        kept, fit = self.kept, self.fit
        return Sandwich(
            self.source.covariance.take(kept),
            self.residual[kept],
            self.free,
            lambda: fit.basis().compress(kept, axis=1),
        )

    def tested(self, index: int) -> "Tested | None":
        """Of a coefficient, the intercept being 0. None if these rows cannot test it."""
        fit, source = self.fit, self.source
        if not (self._determined[index] and fit.scale() > fit.columns.finest_scale):
            return None
        direction, pull, unit = fit.contrast(index)
        variance, own = self.squares / self.free, Adjustment(1.0, 1, self.free, "classical")
        if source.has_known_scale:
            variance, own = 1.0, own._replace(df=NORMAL_DF)
        elif source.covariance.kind != "classical":
            own = self._sandwich.adjustment(pull[self.kept][None])
        error = unit * np.sqrt(variance * own.inflation)
        return Tested(self, fit.coefficients()[index], error, own, direction, pull, unit)


@dataclass(frozen=True, eq=False)
class Tested:
    refit: Refit
    estimate: float
    error: float
    adjustment: Adjustment
    direction: Floats
    """The coefficient's, in the refit's basis."""
    pull: Floats
    """The predictor less its fit on the others, of length 1 on the rows kept."""
    unit: float
    """What a change of 1 along `direction` is in the coefficient's own units."""

    @property
    def t(self) -> float:
        return float(self.estimate / self.error)

    @property
    def p(self) -> float:
        return float(t_chance(self.t, self.adjustment.df))

    def critical(self, alpha: float) -> float:
        """The t that is just significant. At an `alpha` of 1 it is 0, and only the sign counts."""
        return 0.0 if alpha == 1 else float(-special.stdtrit(self.adjustment.df, alpha / 2))

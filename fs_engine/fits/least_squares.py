"""The linear model under the normal likelihood, whose refits are updates of a triangular factor."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrsv

from fs_engine.design.sample import Term, columns_of
from fs_engine.fits.base import NormalResiduals, Residuals
from fs_engine.fits.parametric import Coefficient, ParametricFit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect
from fs_engine.inference.skewness import skewness_of_estimate
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares, factor_of
from fs_engine.numerics.progress import Progress, no_progress

_FOLD_RANK_RIDGE = 1e-8
"""Of a column's length: far below the data's precision, yet a level that a fold lacks gets 0."""


class LeastSquaresFit(ParametricFit):
    origin: "LeastSquaresFit | None"
    is_linear = True

    @cached_property
    def columns(self) -> Columns:
        return self.origin.columns if self.origin else self.sample.columns()

    @cached_property
    def working(self) -> LeastSquares:
        if self.is_near and self.origin:
            return self.origin.working.moved(self.origin.rows, self.rows)
        return LeastSquares.of(self.columns, self.rows)

    def coefficient(self, place: int, covariance: Covariance) -> Coefficient | None:
        """The strict test of independent rows allows for skewness too."""
        tested, rows = super().coefficient(place, covariance), self.rows
        if not (tested and tested.error and covariance.is_strict and covariance.kind == "hc2"):
            return tested
        residual = self.working_residual
        skewness = skewness_of_estimate(tested.pull[rows], residual[rows], residual[~rows])
        return replace(tested, skewness=skewness)

    def test(
        self,
        term: Term,
        covariance: Covariance,
        added: Added | None = None,
        progress: Progress = no_progress,
    ) -> Effect:
        effect = super().test(term, covariance, added, progress)
        if covariance.is_strict and np.isfinite(effect.t):
            tested = self.coefficient(int(self.places(term)[0]), covariance)
            return replace(effect, p=tested.p) if tested and tested.skewness else effect
        return effect

    def residuals(self, progress: Progress = no_progress) -> Residuals:
        residual, scale = self.working_residual, self.scale(Covariance())
        return Residuals(self.sample.y - self.sample.unweighted(residual), residual, scale)

    def normal_residuals(self, rows: Flags, spread: Floats | None = None) -> NormalResiduals:
        """Of the fit to these rows, each weighted also by the inverse square of its spread."""
        columns = self.columns
        if spread is not None:
            spread = spread / np.median(spread)
            columns = replace(columns, values=columns.values / spread)
        working = LeastSquares.of(columns, rows)
        residual = working.residuals()[0] * (1.0 if spread is None else spread)
        leverage, resolution = working.leverages(np.ones_like(rows)), columns.finest_scale
        return NormalResiduals.of(self.sample, residual, leverage, working.rank, resolution)

    def statistics(self, covariance: Covariance) -> dict[str, float]:
        # Below the constant's row, R holds each column's variation about its mean.
        of_response = self.working.factor[1:, self.working.rank]
        unexplained = self.working.factor[self.working.rank, self.working.rank]
        return {"r2": 1 - (unexplained / np.linalg.norm(of_response)) ** 2}

    def out_of_fold(self, progress: Progress, terms: Sequence[Term] | None = None) -> Floats:
        data = self.columns
        used = np.arange(data.p) if terms is None else np.append(0, columns_of(terms) + 1)
        factors, size = self._fold_factors.take(np.append(used, data.p), axis=2), len(used)
        first = np.count_nonzero(used == np.arange(size))  # Up to here they are still triangular.
        factors[:, first : size + 1, first:] = np.linalg.qr(factors[:, first:, first:], mode="r")
        coefficients = np.zeros((len(factors), data.p))
        coefficients[:, used] = [dtrsv(R[:size, :size], R[:size, size]) for R in factors]
        by_fold = coefficients @ data.values[: data.p]
        fitted = np.take_along_axis(by_fold, self.folds.of_row[None], 0)[0]
        progress(1.0)
        return np.asarray(fitted / data.values[0] * data.scales[data.p] + data.centres[data.p])

    @cached_property
    def _fold_factors(self) -> Floats:
        """For each fold, the R of the rows fitted outside it."""
        values, folds = self.columns.values, range(len(self.folds.seeds))
        within = [
            factor_of(values, np.flatnonzero(self.rows & (self.folds.of_row == fold)))
            for fold in folds
        ]
        stacked = np.array([np.vstack(within[:fold] + within[fold + 1 :]) for fold in folds])
        lengths = np.linalg.norm(stacked, axis=1, keepdims=True)
        ridge = _FOLD_RANK_RIDGE * np.where(lengths > 0, lengths, 1.0) * np.eye(len(values))
        return np.asarray(np.linalg.qr(np.hstack([stacked, ridge[:, 1:]]), mode="r"))

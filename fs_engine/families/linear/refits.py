"""Least squares with any choice of columns, from triangular factors made once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrsv

from fs_engine.design.sample import Sample, Term, columns_of
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance, Sandwich
from fs_engine.inference.folds import HeldOut
from fs_engine.inference.partials import Partial, linear_partial
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares, factor_of
from fs_engine.numerics.progress import Progress

_RIDGE = 1e-8


def partial_on(columns: Columns, inside: Flags, residuals: Floats) -> Partial:
    """From all rows' residuals under the fit to those `inside`, a row for each column."""
    rows, p = np.flatnonzero(inside), columns.p
    return Partial(
        residuals.take(rows, axis=1).T, p, controls=lambda: columns.values[:p].take(rows, axis=1)
    )


class LinearPartials:
    """With H = (X'X)^-1, the columns J less their fit on the rest are X H[:, J] H[J, J]^-1."""

    def __init__(self, sample: Sample, covariance: Covariance) -> None:
        self.sample, self.fit = sample, LeastSquares.of(sample.columns())
        self.covariance = covariance
        self._residual = self.fit.residuals()[0]
        self.sandwich = Sandwich(
            covariance, self._residual, self.fit.rows - self.fit.rank, self.fit.basis
        )

    def __call__(self, term: Term, added: Added, progress: Progress) -> Partial:
        fit, residual, own = self.fit, self._residual, np.add(term.columns, 1)
        p, scales = fit.columns.p, fit.columns.scales
        is_own = np.array_equal(added.columns, self.sample.X[:, term.columns])
        if fit.rank < p or not is_own:
            plain = linear_partial(self.sample.without(term), added)
            return replace(plain, sandwich=self.sandwich) if is_own else plain
        links = fit.inverse[own] @ fit.inverse.T
        left = np.linalg.solve(links[:, own], links) @ fit.columns.values[:p]
        without = residual + (scales[p] * fit.scaled_coefficients[0, own]) @ left
        return Partial(
            np.vstack([without, left * scales[own, None]]).T, p - len(own), self.sandwich
        )


class LinearHeldOut(HeldOut):
    @cached_property
    def _columns(self) -> Columns:
        return self.sample.columns()

    @cached_property
    def _factors(self) -> Floats:
        """For each fold, the R of the training rows outside it.

        A ridge far below the data's precision gives no effect to a level that those rows lack.
        """
        values, folds = self._columns.values, range(len(self.seeds))
        own = [
            factor_of(values, np.flatnonzero(self.training & (self.fold == fold))) for fold in folds
        ]
        stacked = np.array([np.vstack(own[:fold] + own[fold + 1 :]) for fold in folds])
        lengths = np.linalg.norm(stacked, axis=1, keepdims=True)
        ridge = _RIDGE * np.where(lengths > 0, lengths, 1.0) * np.eye(len(values))
        return np.asarray(np.linalg.qr(np.hstack([stacked, ridge[:, 1:]]), mode="r"))

    def predict(self, progress: Progress, terms: Sequence[Term] | None = None) -> Floats:
        data = self._columns
        used = np.arange(data.p) if terms is None else np.append(0, columns_of(terms) + 1)
        factors, size = self._factors.take(np.append(used, data.p), axis=2), len(used)
        first = np.count_nonzero(used == np.arange(size))  # Up to here they are still triangular.
        factors[:, first : size + 1, first:] = np.linalg.qr(factors[:, first:, first:], mode="r")
        coefficients = np.zeros((len(self.seeds), data.p))
        coefficients[:, used] = [dtrsv(own[:size, :size], own[:size, size]) for own in factors]
        fitted = np.take_along_axis(coefficients @ data.values[: data.p], self.fold[None], 0)[0]
        progress(1.0)
        return np.asarray(fitted / data.values[0] * data.scales[data.p] + data.centres[data.p])

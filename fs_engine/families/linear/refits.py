"""Least squares with any choice of columns, from triangular factors made once."""

from functools import cached_property

import numpy as np

from fs_engine.families.refits import HeldOut, Partials
from fs_engine.inference.added_variable import Added
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress

_RIDGE = 1e-8
_BLOCK_ROWS = 4_096


class LinearPartials(Partials):
    """With H = (X'X)^-1, the columns J less their fit on the rest are X H[:, J] H[J, J]^-1."""

    @cached_property
    def _whole(self) -> tuple[LeastSquares, Floats]:
        fit = LeastSquares.of(Columns.of(self.X, self.y))
        return fit, fit.residuals()[0]

    def residuals(
        self, columns: tuple[int, ...], added: Added, seed: int, progress: Progress
    ) -> tuple[Floats, float]:
        (fit, misfit), own = self._whole, np.add(columns, 1)
        p, scales = fit.columns.p, fit.columns.scales
        if fit.rank < p or not np.array_equal(added.columns, self.X[:, columns]):
            return super().residuals(columns, added, seed, progress)
        links = fit.inverse[own] @ fit.inverse.T
        left = np.linalg.solve(links[:, own], links) @ fit.columns.values[:p]
        without = misfit + (scales[p] * fit.scaled_coefficients[0, own]) @ left
        return np.vstack([without, left * scales[own, None]]).T, p - len(own)


class LinearHeldOut(HeldOut):
    @cached_property
    def _columns(self) -> Columns:
        return Columns.of(self.X, self.y)

    @cached_property
    def _factors(self) -> Floats:
        """For each fold, the R of the training rows outside it.

        A ridge far below the data's precision gives no effect to a level that those rows lack.
        """
        values = self._columns.values
        own = [
            _factor(values, np.flatnonzero(self.training & (self.fold == fold)))
            for fold in range(self.folds)
        ]
        stacked = np.array([np.vstack(own[:fold] + own[fold + 1 :]) for fold in range(self.folds)])
        lengths = np.linalg.norm(stacked, axis=1, keepdims=True)
        ridge = _RIDGE * np.where(lengths > 0, lengths, 1.0) * np.eye(len(values))
        return np.asarray(np.linalg.qr(np.hstack([stacked, ridge[:, 1:]]), mode="r"))

    def judge(self, columns: Ints, progress: Progress) -> tuple[Floats, Floats]:
        data, used = self._columns, np.append(0, columns + 1)
        factors = np.asarray(np.linalg.qr(self._factors[:, :, np.append(used, data.p)], mode="r"))
        coefficients = np.zeros((self.folds, data.p))
        coefficients[:, used] = np.linalg.solve(factors[:, :-1, :-1], factors[:, :-1, -1:])[..., 0]
        fitted = np.take_along_axis(coefficients @ data.values[: data.p], self.fold[None], 0)[0]
        unit = data.scales[data.p]
        progress(1.0)
        return fitted * unit + data.centres[data.p], (data.values[data.p] - fitted) * unit


def _factor(values: Floats, rows: Ints) -> Floats:
    """The square R of some rows, a block at a time so that the work stays in the cache."""
    factor = np.zeros((len(values), len(values)))
    for first in range(0, len(rows), _BLOCK_ROWS):
        block = np.hstack([factor.T, values.take(rows[first : first + _BLOCK_ROWS], axis=1)])
        factor = np.asarray(np.linalg.qr(block.T, mode="r"))
    return factor

"""One least-squares fit, to some of the rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm, dtrsm, dtrsv
from scipy.linalg.lapack import dgeqrt, dpotrf, dtrtri

from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.vectors import fill_residuals

_LEAST_INDEPENDENT_LENGTH = 1e-11  # Of a column's length. A smaller pivot of QR is rounding.
_NULL_SPACE_TOLERANCE = 1e-6  # A coefficient with less part in any dependence is determined.
_BLOCK_ROWS = 2_048  # Few enough that a block stays in the cache.
_QR_PANEL_COLUMNS = 16  # LAPACK's block size, which bears on speed and rounding alone.
_LEAST_EIGENVALUE = 1e-4
"""Relative to the columns' squares. Below it Cholesky loses digits that QR keeps."""


def triangular_factor(blocks: Iterable[Floats], width: int) -> Floats:
    """The square R of a matrix's QR factors, folded in from blocks of rows that fit the cache."""
    upper, index = np.empty((0, width)), np.arange(width)
    for block in blocks:
        stacked = np.concatenate([upper.T, block.T], axis=1).T
        upper = dgeqrt(min(_QR_PANEL_COLUMNS, *stacked.shape), stacked, overwrite_a=True)[0][:width]
        upper = np.where(index[: len(upper), None] <= index, upper, 0.0)
    square = np.zeros((width, width))
    square[: len(upper)] = upper
    return square


def factor_of(values: Floats, rows: Ints) -> Floats:
    """Of some rows of the matrix whose columns are the rows of `values`.

    On many rows cross-products are three times as fast, and serve unless columns nearly cancel.
    """

    def blocks() -> Iterator[Floats]:
        for first in range(0, len(rows), _BLOCK_ROWS):
            yield values.take(rows[first : first + _BLOCK_ROWS], axis=1).T

    if len(rows) > _BLOCK_ROWS:
        products = np.zeros((len(values), len(values)), order="F")
        for block in blocks():
            products = _add_products(products, 1.0, block)
        if (factor := _accurate_cholesky(products, products.diagonal())) is not None:
            return factor
    return triangular_factor(blocks(), len(values))


def _add_products(products: Floats, sign: float, block: Floats) -> Floats:
    """To the upper triangle."""
    return np.asarray(dsyrk(sign, block, 1.0, products, trans=1, overwrite_c=True))


def _accurate_cholesky(products: Floats, squares: Floats) -> Floats | None:
    """None if the columns are nearly dependent. Pivots can hide that, so the least eigenvalue
    is estimated by one solve: LAPACK's estimate would cost more than the factor."""
    lengths = np.sqrt(squares)
    factor, failed = dpotrf(products, clean=False, overwrite_a=True)
    if failed or not np.isfinite(lengths).all():
        return None
    probe = lengths * np.cos(np.arange(len(lengths)))
    magnified = lengths * dtrsv(factor, dtrsv(factor, probe, trans=1))
    return np.asarray(factor) if np.abs(magnified).max() < 1 / _LEAST_EIGENVALUE else None


@dataclass(frozen=True)
class LeastSquares:
    """A column that follows from the earlier ones on these rows has no coefficient."""

    columns: Columns
    rows: int
    used: Flags
    """Which of the p columns have a coefficient."""
    factor: Floats
    """The R of the QR factors of the columns used, the response and any added columns."""

    @classmethod
    def of(cls, columns: Columns, rows: Flags | None = None) -> "LeastSquares":
        chosen = np.arange(columns.n) if rows is None else np.flatnonzero(rows)
        return cls.of_factor(columns, len(chosen), factor_of(columns.values, chosen))

    def moved(self, before: Flags, after: Flags) -> "LeastSquares":
        """The fit to the rows `after`, given this one to `before`, at the cost of the changes.

        With Z the rows that enter and V those that leave, each times R^-1, the new R is the old
        one times the Cholesky factor of I + Z'Z - V'V. Collinearity costs that no accuracy.
        """
        columns, count = self.columns, int(np.count_nonzero(after))
        if self.rank < columns.p or 2 * np.count_nonzero(before != after) > count:
            return self.of(columns, after)

        def add(products: Floats, sign: float, rows: Flags) -> Floats:
            if not rows.any():
                return products
            block = columns.values.take(np.flatnonzero(rows), axis=1).T
            whitened = dtrsm(1.0, self.factor, block, side=1, overwrite_b=True)
            return _add_products(products, sign, whitened)

        grown = add(np.eye(len(self.factor), order="F"), 1.0, after & ~before)
        squares = grown.diagonal().copy()
        if (change := _accurate_cholesky(add(grown, -1.0, before & ~after), squares)) is None:
            return self.of(columns, after)
        return self.of_factor(columns, count, dtrmm(1.0, change, self.factor))

    @classmethod
    def of_factor(cls, columns: Columns, rows: int, factor: Floats) -> "LeastSquares":
        used = np.ones(columns.p, np.bool_)
        while True:
            predictors = factor[:, : used.sum()]
            lengths = np.sqrt(np.einsum("ij,ij->j", predictors, predictors))
            independent = np.abs(predictors.diagonal()) > _LEAST_INDEPENDENT_LENGTH * lengths
            if independent.all():
                return cls(columns, rows, used, factor)
            dependent = independent.argmin()
            used[np.flatnonzero(used)[dependent]] = False
            factor = np.asarray(np.linalg.qr(np.delete(factor, dependent, axis=1), mode="r"))

    @cached_property
    def rank(self) -> int:
        return int(self.used.sum())

    @cached_property
    def inverse(self) -> Floats:
        """R^-1, with one row for each of the p columns: zeros for one that is not used."""
        inverse = np.zeros((self.columns.p, self.rank))
        if self.rank:  # LAPACK answers an empty matrix by printing a complaint.
            inverse[self.used] = dtrtri(self.factor[: self.rank, : self.rank])[0]
        return inverse

    @cached_property
    def scaled_coefficients(self) -> Floats:
        """One row for the response and one for each added column, in the units of `columns`."""
        rank, upper = self.rank, self.factor[: self.rank]
        coefficients = np.zeros((upper.shape[1] - rank, self.columns.p))
        if rank:
            coefficients[:, self.used] = dtrsm(1.0, upper[:, :rank], upper[:, rank:]).T
        return coefficients

    def coefficients(self) -> Floats:
        return self.columns.fit_in_data_units(self.scaled_coefficients[0])

    def scale(self) -> float:
        if self.rows <= self.rank:
            return np.nan
        residual = abs(self.factor[self.rank, self.rank]) * self.columns.scales[self.columns.p]
        return float(residual / np.sqrt(self.rows - self.rank))

    def residuals(self, count: int | None = None) -> Floats:
        """Of all rows, in the data's units: the response's, then each added column's."""
        values, p, fits = self.columns.values, self.columns.p, self.scaled_coefficients[:count]
        residuals = np.empty((len(fits), self.columns.n))
        for j, coefficients in enumerate(fits):
            fill_residuals(residuals[j], values, 0, p + j, coefficients)
        residuals *= self.columns.scales[p : p + len(fits), None]
        return residuals

    def determined(self) -> Flags:
        """Which coefficients the rows determine: none of a term whose reference level is lost."""
        columns, p = self.columns, self.columns.p
        if self.rank == p:
            return self.used
        free = (
            np.eye(p)[~self.used] - columns.values[:p][~self.used] @ self.basis().T @ self.inverse.T
        )
        free[:, 0] -= free @ (columns.centres / columns.scales)[:p]
        return np.asarray(np.abs(free).max(axis=0) < _NULL_SPACE_TOLERANCE)

    def basis(self) -> Floats:
        """The regressors, one in each row, made orthonormal on the rows fitted."""
        return np.asarray(self.inverse.T @ self.columns.values[: self.columns.p])

    def contrast(self, index: int) -> tuple[Floats, Floats, float]:
        """A coefficient's direction in `basis`, each row's pull on it, and sqrt((X'X)^-1_jj).

        The pull is the predictor less its fit on the others, of length 1 on the rows fitted.
        """
        direction = self._directions[:, index]
        unit = np.abs(direction).max()  # Against overflow.
        unit *= np.linalg.norm(direction / unit)
        pull = (self.inverse @ (direction / unit)) @ self.columns.values[: self.columns.p]
        return direction / unit, pull, float(unit)

    @cached_property
    def _directions(self) -> Floats:
        return self.columns.to_data_units(self.inverse.T)

    def leverages(self, rows: Flags) -> Floats:
        whitened = self.inverse.T @ self.columns.values[: self.columns.p].compress(rows, axis=1)
        return np.asarray(np.einsum("ij,ij->j", whitened, whitened))

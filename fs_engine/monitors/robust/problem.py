"""The data as the robust estimators read it."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Floats, Ints, mask_of
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.odd_rows import has_two_values, minority_rows, wild_rows

_LEAST_PIVOT_UNROTATED = 1e-3  # Of a column's length. Normal equations then lose six digits.
_ROWS_OF_EACH_LEVEL = 10  # Added to a sample, so that a rare level's coefficient is determined.
_MISSED_LEVEL_RESIDUAL = 2.5  # In scales: the usual cutoff for a robust residual.


@dataclass(frozen=True)
class RobustProblem:
    """A *fit* is a vector of coefficients for the predictors in `values`."""

    columns: Columns
    values: Floats
    """p predictor columns and then the response, one in each row."""
    basis: Floats
    """Turns a fit into coefficients for `columns`."""
    levels: list[tuple[Ints, Floats]]
    """For each dummy, the rows with its rarer value and the change of fit that lifts just them."""

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats | None = None) -> "RobustProblem":
        """The kernels solve normal equations, so nearly collinear predictors are made orthogonal.

        Others are left as they are, since mixing the columns would spread a wild cell over all.
        """
        columns = Columns.of(X, y, None, weights)
        p, values, basis = columns.p, columns.values, np.eye(columns.p)
        tame = LeastSquares.of(columns, ~mask_of(wild_rows(X), len(y)))
        lengths = np.linalg.norm(tame.factor, axis=0)
        is_collinear = abs(tame.factor.diagonal()) < _LEAST_PIVOT_UNROTATED * lengths
        if tame.rank == p and is_collinear[:p].any():
            basis = tame.inverse * np.sqrt(tame.rows)
            values = np.vstack([basis.T @ values[:p], values[p]])
        levels = []
        for j in 1 + np.flatnonzero(has_two_values(X)):
            column = (X[:, j - 1] - columns.centres[j]) / columns.scales[j]  # Without the weights.
            for rows in minority_rows(column[:, None]):
                rare = column[rows[0]]
                usual = column.min() + column.max() - rare
                lift = (np.eye(p)[j] - usual * np.eye(p)[0]) / (rare - usual)
                levels.append((rows, np.linalg.solve(basis, lift)))
        return cls(columns, values, basis, levels)

    @property
    def finest_scale(self) -> float:
        """In the units of `values`. A fit with this scale is exact."""
        return float(self.columns.finest_scale / self.columns.scales[self.columns.p])

    def residuals(self, fit: Floats, rows: Ints | slice = slice(None)) -> Floats:
        return np.asarray(np.append(-fit, 1.0) @ self.values[:, rows])

    def coefficients(self, fit: Floats) -> Floats:
        """In the data's units."""
        return self.columns.fit_in_data_units(self.basis @ fit)

    def unit_errors(self, weights: Floats) -> Floats:
        """The standard errors of a weighted fit of scale 1. Huge where the rows cannot tell."""
        design = self.values[:-1]
        cross = (design * weights) @ design.T
        lengths = np.sqrt(cross.diagonal()) + 1e-100
        sizes, directions = np.linalg.eigh(cross / lengths / lengths[:, None])
        root = directions / np.sqrt(np.maximum(sizes, 1e-16)) / lengths[:, None]
        return np.asarray(np.linalg.norm(self.columns.to_data_units((self.basis @ root).T), axis=0))

    def sample(self, size: int, random: np.random.Generator) -> Floats:
        """The `values` of about that many rows, with some from every level."""
        if size >= self.columns.n:
            return self.values
        chosen = [random.choice(self.columns.n, size, replace=False)]
        chosen += [random.choice(rows, _ROWS_OF_EACH_LEVEL) for rows, _ in self.levels]
        return self.values.take(np.unique(np.concatenate(chosen)), axis=1)

    def recentred(self, fit: Floats, scale: float) -> Floats:
        """The fit, moved to the median of each level that it misses. No step would get it there."""
        for rows, lift in self.levels:
            roots = self.columns.values[0, rows]
            middle = np.partition(self.residuals(fit, rows) / roots, len(rows) // 2)[len(rows) // 2]
            if abs(middle) * roots.mean() > _MISSED_LEVEL_RESIDUAL * scale:
                fit = fit + middle * lift
        return fit

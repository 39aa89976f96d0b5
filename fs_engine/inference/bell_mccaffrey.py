"""Bell and McCaffrey's (2002) correction of a sandwich, for when few rows or clusters carry a term.

A cluster's residuals are too small by the factor I - H, with H its block of the hat matrix. So each
score uses the tested column times (I - H)^-1/2: that is CR2, and HC2 where a cluster is one row.
The variance is then a quadratic form in the errors, whose Satterthwaite degrees of freedom say how
few clusters it rests on.
"""

import numpy as np

from fs_engine.inference.jackknife import ALONE
from fs_engine.numerics.arrays import Floats, Ints, largest, mask_of

_HEAVIEST = 500  # Clusters whose overlap is counted. The rest matter only where the df are many.


class Correction:
    """`basis` has an orthonormal regressor in each row. With no clusters, each row is one."""

    def __init__(self, basis: Floats, clusters: Ints | None) -> None:
        self._basis, self._clusters = basis, clusters
        self._blocks: list[tuple[Ints, Floats, Floats]] = []
        if clusters is None:
            self._factors = _inverse_root(np.einsum("ij,ij->j", basis, basis))
            return
        sizes, order = np.bincount(clusters), np.argsort(clusters, kind="stable")
        for size in np.unique(sizes[sizes > 0]):  # Clusters of one size are decomposed together.
            rows = order[(np.cumsum(sizes) - size)[sizes == size, None] + np.arange(size)]
            directions, lengths, _ = np.linalg.svd(basis.T[rows], full_matrices=False)
            self._blocks.append((rows, directions, _inverse_root(lengths**2) - 1))

    def of(self, columns: Floats) -> Floats:
        """These columns, one in each row, corrected."""
        if self._clusters is None:
            return columns * self._factors
        corrected = columns.copy()
        for rows, directions, excess in self._blocks:
            along = np.einsum("gik,qgi->qgk", directions, columns[:, rows]) * excess
            corrected[:, rows] += np.einsum("gik,qgk->qgi", directions, along)
        return corrected

    def df(self, columns: Floats, corrected: Floats) -> float:
        """Each cluster's share of the columns is its part of the variance's expectation.

        The clusters' residuals also overlap, which for several columns is left out.
        """
        shares: Floats = np.einsum("ij,ij->j", columns, columns) * corrected.any(axis=0)
        if self._clusters is not None:
            shares = np.bincount(self._clusters, shares).astype(np.float64)
        heavy, overlap = mask_of(largest(shares, _HEAVIEST), len(shares)), 0.0
        if len(columns) == 1:
            rows = heavy if self._clusters is None else heavy[self._clusters]
            spanned = self._basis.compress(rows, axis=1) * corrected[0, rows]
            if self._clusters is not None:
                member = (np.cumsum(heavy) - 1)[self._clusters[rows]]
                spanned = np.array([np.bincount(member, values) for values in spanned])
            overlap = np.sum((spanned @ spanned.T) ** 2) - np.sum(np.sum(spanned**2, axis=0) ** 2)
        return len(columns) ** 2 / max(float(shares @ shares + overlap), 1e-300)


def _inverse_root(leverage: Floats) -> Floats:
    """Of 1 - leverage, and 0 where the fit leaves no residual to correct."""
    return np.asarray(np.where(leverage > ALONE, np.inf, 1 - leverage) ** -0.5)

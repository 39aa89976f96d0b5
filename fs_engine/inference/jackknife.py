"""Residuals of least squares as they would be with a row's whole cluster left out.

With Q an orthonormal basis of the regressors, those of cluster g are (I - Q_g Q_g')^-1 e_g, or by
Woodbury e_g + Q_g (I - Q_g' Q_g)^-1 Q_g' e_g. No fit is repeated.
"""

from typing import NamedTuple

import numpy as np

from fs_engine.numerics.algebra import cholesky, solve
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.compiled import summing_kernel
from fs_engine.numerics.vectors import dot

_RIDGE = 1e-10  # Keeps I - Q'Q factorable where one cluster alone fixes a coefficient.
ALONE = 1 - 1e-7  # A leverage above this is 1, but for rounding.


class LeftOut(NamedTuple):
    residual: Floats
    alone: Floats
    """A row for each direction of the basis that a single cluster determines."""


def left_out_clusters(basis: Floats, residual: Floats, clusters: Ints | None) -> LeftOut:
    """`basis` has a regressor in each row. With no clusters, each row is one."""
    if clusters is None:
        room = 1 - np.einsum("ij,ij->j", basis, basis)
        return LeftOut(residual / room.clip(1 - ALONE), basis[:, room < 1 - ALONE].T)
    sizes = np.bincount(clusters)
    order, ends = np.argsort(clusters, kind="stable"), np.cumsum(sizes)
    rows = np.ascontiguousarray(basis.T[order])
    leverage = np.bincount(clusters, np.einsum("ij,ij->j", basis, basis))
    alone = [
        _determined_by(rows[ends[heavy] - sizes[heavy] : ends[heavy]])
        for heavy in np.flatnonzero(leverage > ALONE)
    ]
    adjusted = np.empty(len(residual))
    adjusted[order] = _by_cluster(rows, residual[order], ends)
    return LeftOut(adjusted, np.vstack([rows[:0], *alone]))


def _determined_by(rows: Floats) -> Floats:
    """The directions of the basis that lie wholly in these rows, from the smaller Gram matrix."""
    if len(rows) > rows.shape[1]:
        shares, directions = np.linalg.eigh(rows.T @ rows)
        return directions.T[shares > ALONE]
    shares, mixtures = np.linalg.eigh(rows @ rows.T)
    return np.asarray(mixtures.T[shares > ALONE] @ rows)


@summing_kernel
def _by_cluster(rows: Floats, residual: Floats, ends: Ints) -> Floats:
    """Solves whichever of the two systems is the smaller."""
    k, first = rows.shape[1], 0
    gram, factor, ridge, shift = np.empty((k, k)), np.empty((k, k)), np.full(k, _RIDGE), np.empty(k)
    for stop in ends:
        block, errors, first = rows[first:stop], residual[first:stop], stop
        size = min(len(block), k)
        for i in range(size):
            shift[i] = 0.0
            for j in range(i + 1):
                gram[i, j] = 1.0 if i == j else 0.0
        if len(block) <= k:
            for i in range(size):
                for j in range(i + 1):
                    gram[i, j] -= dot(block[i], block[j])
            cholesky(factor[:size], gram, ridge)
            solve(factor[:size], errors)
            continue
        for row in range(len(block)):
            for i in range(k):
                shift[i] += block[row, i] * errors[row]
                for j in range(i + 1):
                    gram[i, j] -= block[row, i] * block[row, j]
        cholesky(factor, gram, ridge)
        solve(factor, shift)
        for row in range(len(block)):
            errors[row] += dot(block[row], shift)
    return residual

"""The robust start of a flexible model."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.odd_rows import is_wild
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.vectors import smallest

_ROWS_FOR_CLUSTERS = 1_000  # A sample, since the distances cost the square of the rows.
_NEIGHBOUR_RANK = 5  # A row's density is judged by this neighbour, so a chance pair is no cluster.
_CLUSTER_DISTANCE_RATIO = 0.6  # Of that distance to its median. Closer rows are in a tight cluster.


def spread_out(X: Floats) -> Flags:
    """A sample of the rows of standardised predictors, less those in unusually tight clusters.

    A flexible model fits a tight cluster of outliers, which masks them. Left out of the first fit,
    they enter only if the other rows predict them. Exact ties, as in discrete data, are kept.
    """
    n, columns = X.shape
    size = min(max(_ROWS_FOR_CLUSTERS, 20 * columns), 4 * _ROWS_FOR_CLUSTERS)
    rows = some_of(np.flatnonzero(~is_wild(X)), size, np.random.default_rng(0))
    chosen = np.bincount(rows, minlength=n) > 0
    if columns and len(rows) > 4 * _NEIGHBOUR_RANK:
        squares = cdist(X[rows], X[rows], "sqeuclidean")
        squares.partition(_NEIGHBOUR_RANK, axis=1)
        reach = np.sqrt(squares[:, _NEIGHBOUR_RANK])
        tight = min(_CLUSTER_DISTANCE_RATIO * np.median(reach), np.quantile(reach, 0.25))
        chosen[rows[(reach > 0) & (reach < tight)]] = False
    return np.asarray(chosen)


def robust_residuals(
    X: Floats,
    y: Floats,
    refit: Callable[[Flags, Progress], Floats],
    shares: tuple[float, ...],
    progress: Progress,
) -> Floats:
    """The residual under a robust fit to standardised data, from which a search takes its start.

    A flexible model would bend to a remote cluster and keep it, so the first fit sees only the
    rows nearest the centre. Each later fit sees the rows that fitted best. `shares` says how many.
    """
    wild = is_wild(X)
    distance = np.einsum("ij,ij->i", X, X) + y * y
    eligible = spread_out(X)
    residual = np.where(eligible, distance, np.inf)
    for share, stage in zip(shares, stages_of(progress, len(shares)), strict=True):
        subset = smallest(residual, int(share * np.isfinite(residual).sum()))
        residual = np.where(wild, np.inf, refit(subset, stage))
    return residual

"""Subset sizes, starts and records that the searches of nonlinear models share."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from fs_engine.families.base import Trace
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.scaling import is_wild
from fs_engine.search.moves import Moves

_ROWS_FOR_CLUMPS = 1_000
_NEIGHBOUR = 5
_TIGHT = 0.6


def grid(first: int, n: int, steps: int) -> Ints:
    """About so many subset sizes from `first` to n, denser towards the end, with n/2 and 3n/4."""
    left_out = (n - first) * np.linspace(1.0, 0.0, steps - 2) ** 2
    sizes = np.union1d(n - np.ceil(left_out).astype(np.int64), [n // 2, 3 * n // 4, n - 1])
    return sizes[sizes >= first]


def smallest(misfit: Floats, count: int) -> Flags:
    """The rows with the smallest misfit in size, the lower row winning a tie."""
    sizes = np.abs(misfit)
    cut = np.partition(sizes, count - 1)[count - 1]
    chosen = sizes < cut
    chosen[np.flatnonzero(sizes == cut)[: count - chosen.sum()]] = True
    return np.asarray(chosen)


def spread_out(X: Floats) -> Flags:
    """A sample of the rows of standardised predictors, less those in unusually tight clumps.

    A flexible model bends to a clump, whose rows then vouch for each other. Left out of the first
    fit, they come in only if the other rows predict them. Exact ties are structure, not a clump.
    """
    n, columns = X.shape
    size = min(max(_ROWS_FOR_CLUMPS, 20 * columns), 4 * _ROWS_FOR_CLUMPS)
    rows = some_of(np.flatnonzero(~is_wild(X)), size, np.random.default_rng(0))
    chosen = np.bincount(rows, minlength=n) > 0
    if columns and len(rows) > 4 * _NEIGHBOUR:
        squares = cdist(X[rows], X[rows], "sqeuclidean")
        squares.partition(_NEIGHBOUR, axis=1)
        reach = np.sqrt(squares[:, _NEIGHBOUR])
        tight = min(_TIGHT * np.median(reach), np.quantile(reach, 0.25))
        chosen[rows[(reach > 0) & (reach < tight)]] = False
    return np.asarray(chosen)


def concentrate(
    X: Floats,
    y: Floats,
    refit: Callable[[Flags, Progress], Floats],
    shares: tuple[float, ...],
    progress: Progress,
) -> Floats:
    """The misfit under a robust fit to standardised data, from which a search takes its start.

    A flexible model would bend to a remote cluster and keep it, so the first fit sees only the
    rows nearest the centre. Each later fit sees the rows that fitted best. `shares` says how many.
    """
    wild = is_wild(X)
    distance = np.einsum("ij,ij->i", X, X) + y * y
    eligible = spread_out(X)
    misfit = np.where(eligible, distance, np.inf)
    for share, stage in zip(shares, stages_of(progress, len(shares)), strict=True):
        subset = smallest(misfit, int(share * np.isfinite(misfit).sum()))
        misfit = np.where(wild, np.inf, refit(subset, stage))
    return misfit


def moves_of(m: Ints, members: Flags) -> Moves:
    """From the subset of each step, a row of `members` each."""
    step, row = np.divmod(np.flatnonzero(members[1:] != members[:-1]), members.shape[1])
    return Moves(np.flatnonzero(members[0]), m[step + 1], row, members[step + 1, row])


def trace_of(
    moves: Moves,
    m: Ints,
    *,
    squares: Floats,
    squares_outside: Floats,
    spread: Floats,
    mdr: Floats,
    misfit_at: Callable[[int, Ints], Floats],
    df: Floats | None = None,
    converged: Flags | None = None,
) -> Trace:
    """From sums of squares: of the misfit on the subset and off it, and of y about its mean."""

    def ratio(above: Floats, below: Floats | Ints, least: float = 0.5) -> Floats:
        return above / np.where(below > least, below, np.nan)

    series: dict[str, Floats | Flags] = {
        "loss_subset": squares / m,
        "loss_outside": ratio(squares_outside, m[-1] - m),
    }
    if df is not None and converged is not None:
        series |= {"df": df, "converged": converged}
    s2 = ratio(squares, m if df is None else m - df)
    mdr = np.where(np.isfinite(mdr) & np.isfinite(s2), mdr, np.nan)
    r2 = 1.0 - ratio(squares, spread, 0.0)
    return Trace(m, s2, r2, mdr, moves, misfit_at, other_series=series)

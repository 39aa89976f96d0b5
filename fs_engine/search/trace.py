"""What a main search records."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.search.moves import Moves


@dataclass(frozen=True)
class Trace:
    """What a main search saw, one entry a step. An undefined number is NaN."""

    m: Ints
    """Rising, and ending at n."""
    s2: Floats
    r2: Floats
    mdr: Floats
    moves: Moves
    residual_at: Callable[[int, Ints], Floats]
    """The residual of some rows at a step's index: at least at `steps.trajectory_steps(m)`."""
    fitted_at: Callable[[int, Ints], Floats] | None = None
    """Likewise their means, where the distribution is not the normal."""
    parameters: float | None = None
    """The p of the envelopes of `mdr`, where they apply."""
    coefficients: Floats | None = None
    """Shape (steps, k + 1), the intercept first."""
    t: Floats | None = None
    cook_modified: Floats | None = None
    """One entry for each of `moves`."""
    rank_deficient: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    other_series: dict[str, Floats | Flags] = field(default_factory=dict)
    """By their names in `result.search.Steps`."""

    def __getstate__(self) -> dict[str, object]:
        """A pickle leaves out the two functions, which hold on to the data and to the model."""
        return vars(self) | {"residual_at": _left_behind, "fitted_at": None}


def _left_behind(step: int, rows: Ints) -> Floats:
    raise RuntimeError("A pickled search keeps its figures, but not the data for new residuals.")


def trace_of(
    moves: Moves,
    m: Ints,
    *,
    squares: Floats,
    squares_outside: Floats,
    spread: Floats,
    mdr: Floats,
    residual_at: Callable[[int, Ints], Floats],
    df: Floats | None = None,
    converged: Flags | None = None,
) -> Trace:
    """From sums of squares: of the residual on the subset and off it, and of y about its mean."""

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
    return Trace(m, s2, r2, mdr, moves, residual_at, other_series=series)

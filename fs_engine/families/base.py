"""The interface behind which each family of models sits.

Throughout, `X` has shape (n, k) and no constant column, k may be 0, and a row is a position in it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from fs_engine.families.refits import HeldOut, Partials
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.progress import Progress
from fs_engine.search.moves import Moves
from fs_engine.spec import Start


@dataclass(frozen=True)
class Trace:
    """What a main search saw, one entry a step. An undefined number is NaN."""

    m: Ints
    """Rising, and ending at n."""
    s2: Floats
    r2: Floats
    mdr: Floats
    moves: Moves
    misfit_at: Callable[[int, Ints], Floats]
    """The misfit of some rows at a step's index: at least at `steps.trajectory_steps(m)`."""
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


@dataclass(frozen=True)
class Screening:
    """The outcome of a family's outlier test."""

    outliers: Ints
    """Sorted."""
    misfit: Floats
    """Of every row, under the fit without the outliers; out of fold if the model memorises."""
    scale: float
    """The standard deviation of that misfit on the rows kept; 0 for an exact fit."""
    signal_step: int | None = None
    test_from: int | None = None


class Fit(Protocol):
    """A model fitted once, to all the rows that it was given."""

    def predict(self, X: Floats) -> Floats: ...


class Family(ABC):
    """A kind of model with its settings. It holds no state, so parts on threads share it."""

    restarts: int = 1
    """How many times each search is run, from different seeds."""
    is_linear: bool = False

    @abstractmethod
    def search(self, X: Floats, y: Floats, start: Start, seed: int, progress: Progress) -> Trace:
        """The main search."""

    @abstractmethod
    def screen(
        self,
        X: Floats,
        y: Floats,
        trace: Trace,
        test_from: int | None,
        seed: int,
        progress: Progress,
    ) -> Screening:
        """Decide from the main search which rows are outliers."""

    @abstractmethod
    def deletion_search(
        self, X: Floats, y: Floats, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        """Search on `X`, which lacks a predictor, and test that predictor at each step."""

    @abstractmethod
    def added_residuals(
        self, X: Floats, y: Floats, added: Added, seed: int, progress: Progress
    ) -> tuple[Floats, float]:
        """What the deletion tests rest on when the subset is all these rows, with no search.

        Returns the misfit and then `added.columns`, each less its fit on the model's controls, in
        shape (n, 1 + added columns), and the degrees of freedom that the controls use up.
        """

    @abstractmethod
    def fit(self, X: Floats, y: Floats, seed: int, progress: Progress) -> Fit:
        """An ordinary fit, as a user of the model would make it."""

    def misfit(self, fit: Fit, X: Floats, y: Floats) -> Floats:
        """How badly each row fits, with its sign. Its square is the row's loss."""
        return y - fit.predict(X)

    def partials(self, X: Floats, y: Floats) -> Partials:
        return Partials(self, X, y)

    def held_out(self, X: Floats, y: Floats, fold: Ints, training: Flags, seed: int) -> HeldOut:
        return HeldOut(self, X, y, fold, training, seed)

    def check_start(self, X: Floats, y: Floats, rows: list[int]) -> None:  # noqa: B027
        """Raise InputError if a search cannot begin from these rows."""

    @abstractmethod
    def rows_needed(self, columns: int) -> int:
        """The fewest rows that a search with so many columns in `X` can work with."""

    @abstractmethod
    def search_seconds(self, rows: int, columns: int) -> float:
        """Estimated time of one search on one core."""

    @abstractmethod
    def fit_seconds(self, rows: int, columns: int) -> float:
        """Estimated time of one `fit` on one core."""

    def added_seconds(self, rows: int, columns: int) -> float:
        """Estimated time of one `added_residuals` on one core."""
        return self.fit_seconds(rows, columns)

    def search_bytes(self, rows: int, columns: int) -> int:
        """Estimated peak memory of one search."""
        return 8 * rows * (7 * columns + 40)

    def weights(self, columns: int) -> int:
        """The number of weights, for a network."""
        return 0

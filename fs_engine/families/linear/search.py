"""The linear search: refits from the rows, with compiled steps between them.

Two kinds of step cannot be ranked by least squares, and are taken here in one stride: those along
an exact fit, and those whose subset does not determine the coefficients.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from fs_engine.errors import InputError
from fs_engine.families.linear.bands import empty_bands, whiten
from fs_engine.families.linear.stepping import Monitors, MoveLog, Tests, take_steps
from fs_engine.families.linear.updates import RunningFit
from fs_engine.inference.partials import Partial, partial_on
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress, no_progress, run_steps
from fs_engine.numerics.vectors import fill_residuals
from fs_engine.search.moves import Moves

_RESIDUAL_ROUNDING = 32 * np.finfo(np.float64).eps  # Relative to the size of the terms summed.
_NEGLIGIBLE_RESIDUAL = 3e-11  # Of the response's spread. Most smaller ones tie, by rounding.


class LinearSearch:
    """A main search or, given columns with added ones, a deletion search.

    Records are indexed by m. Coefficients and t are in the data's units; the rest is in the units
    of `columns`.
    """

    def __init__(self, columns: Columns, start: Ints, fit: LeastSquares | None = None) -> None:
        """`fit` is that to the start, if the caller has it."""
        n, p = columns.n, columns.p
        self._columns, self._start = columns, start
        self._bands = empty_bands(columns)
        self._inside = self._bands.inside[:n]
        self._inside[start] = True
        self._m, self._depth, self._moves = len(start), -1, 0
        self._first_fit = fit
        self._last_shift = np.zeros(p)
        self._log = _empty_log(5 * n)
        self._is_main = len(columns.values) == p + 1
        monitored, tested = (n + 1, 0) if self._is_main else (0, n + 1)
        self.monitors = Monitors(
            *np.full((4, monitored), np.nan), *np.full((2, monitored, p), np.nan)
        )
        self.tests = Tests(*np.full((4, tested), np.nan))
        self.rank_deficient: list[int] = []

    def run(
        self,
        progress: Progress,
        pauses: Sequence[int] = (),
        visit: Callable[[int], None] = no_progress,
    ) -> None:
        """`visit` is called at each subset size in `pauses` that has an ordinary fit."""
        first, n, p = self._m, self._columns.n, self._columns.p
        waiting = deque(pauses)

        def advance(_: int, stop: int) -> None:
            while waiting and waiting[0] < first + stop:
                self._advance(m := waiting.popleft())
                if self._m == m and self._depth < 0:
                    self._make_room()
                    self._refit()
                if self._m == m:
                    visit(m)
            self._advance(first + stop)

        run_steps(advance, n + 1 - first, progress, max(16, 200_000 // (p * p + n // 100)))

    def partial(self, count: int) -> tuple[Flags, Partial]:
        """The present subset, and what its fit leaves of the first `count` added columns."""
        n, p = self._columns.n, self._columns.p
        residuals = np.empty((1 + count, n))
        for j, residual in enumerate(residuals):
            fill_residuals(residual, self._bands.columns, 0, p + j, self._fit.shifts[j])
        residuals *= self._columns.scales[p : p + 1 + count, None]
        return self._inside, partial_on(self._columns, self._inside, residuals)

    @property
    def moves(self) -> Moves:
        log, made = self._log, self._moves
        return Moves(self._start, log.m[:made], log.row[:made], log.entered[:made])

    @property
    def cook(self) -> Floats:
        return self._log.cook[: self._moves]

    def _advance(self, stop: int) -> None:
        while self._m < stop:
            self._make_room()
            if self._depth < 0:
                self._refit()
                continue
            self._m, self._depth, self._moves = take_steps(
                self._bands,
                self._fit,
                self.monitors,
                self.tests,
                self._log,
                self._columns.values,
                self._last_shift,
                self._m,
                stop,
                self._depth,
                self._moves,
            )

    def _make_room(self) -> None:
        if self._moves + self._columns.n > len(self._log.m):
            more = _empty_log(len(self._log.m) // 2)
            self._log = MoveLog._make(map(np.concatenate, zip(self._log, more, strict=True)))

    def _refit(self) -> None:
        columns, p = self._columns, self._columns.p
        refit, self._first_fit = self._first_fit or LeastSquares.of(columns, self._inside), None
        if refit.rank < p:
            self._stride_to_full_rank()
            return
        factor, inverse, fits = refit.factor, refit.inverse, refit.scaled_coefficients
        whiten(self._bands, columns.values, np.ascontiguousarray(inverse.T), fits)
        self._last_shift[:] = 0.0
        reported = p if self._is_main else 0
        to_data_units = np.ascontiguousarray(columns.to_data_units(inverse.T).T[:reported])
        left, explained = factor[p:, p:], factor[1:, p]
        cross = left.T @ left
        self._fit = RunningFit(
            inverse=np.eye(p),
            shifts=np.zeros_like(fits),
            cross=cross,
            peaks=cross.diagonal().copy(),
            sizes=np.einsum("ij,ij->j", factor[:, p:], factor[:, p:]),
            to_data_units=to_data_units,
            coefficients=refit.coefficients(),
            variances=np.einsum("ij,ij->i", to_data_units, to_data_units),
            mean_and_squares=np.array(
                [factor[0, p] / factor[0, 0], explained @ explained, factor[0, 0] ** 2]
            ),
            # A small subset would double every few steps, so it may grow further between refits.
            growth=np.array([-p * min(20.0, 400 / self._m)]),
            ceilings=self._bands.length[: columns.n if self._is_main else 0] ** 2,
            inflation=np.ones(1),
            z=np.empty(p),
            gain=np.empty(p),
            errors=np.empty(len(fits)),
        )
        # Rounding in a residual follows the size of its terms as the data has them, uncentred.
        typical = np.sqrt(np.einsum("ij,ij->j", factor, factor) / self._m)
        terms = (typical + np.abs(columns.centres / columns.scales))[: p + 1]
        rounding = max(
            _RESIDUAL_ROUNDING * (terms[p] + terms[:p] @ np.abs(fits[0])), _NEGLIGIBLE_RESIDUAL
        )
        if self._m == p or cross[0, 0] <= rounding**2:
            self._stride_along_exact_fit(rounding)
        else:
            self._depth = 0

    def _stride_along_exact_fit(self, rounding: float) -> None:
        """The rows that lie on the fit enter in their order, and then the closest of the rest."""
        n, m = self._columns.n, self._m
        size = np.abs(self._bands.columns[self._columns.p, :n])
        deletion = size / np.sqrt(1.0 + self._bands.length[:n] ** 2)
        on_fit = np.flatnonzero((deletion <= rounding) & ~self._inside)
        on_fit = on_fit[size[on_fit] <= 1e4 * rounding]  # Not distant rows of huge leverage.
        self._enter(on_fit)
        if self._is_main:
            steps = slice(m, self._m + 1)
            self.monitors.coefficients[steps] = self._fit.coefficients
            self.monitors.s2[steps], self.monitors.r2[steps] = 0.0, 1.0
            self.monitors.mdr[self._m] = deletion.min(where=~self._inside, initial=np.inf)
        if self._m == n:
            self._m += 1
        else:
            size[self._inside] = np.inf
            self._enter(np.flatnonzero(size <= size.min() + rounding)[:1])

    def _stride_to_full_rank(self) -> None:
        """Rows enter in the order of the last fit of full rank, until there is another."""
        columns, n, p = self._columns, self._columns.n, self._columns.p
        if self._m == len(self._start):
            raise InputError("The predictors are so nearly collinear that no fit can be made.")
        whitened = self._bands.columns[:, :n]
        size = np.abs(whitened[p] - self._last_shift @ whitened[:p])
        others = np.flatnonzero(~self._inside)
        queue = others[np.argsort(size[others], kind="stable")]

        def suffices(count: int) -> bool:
            rows = self._inside.copy()
            rows[queue[:count]] = True
            return LeastSquares.of(columns, rows).rank == p

        enough = 1
        while enough <= len(queue) and not suffices(enough):
            enough *= 2
        needed = bisect_left(range(min(enough, len(queue) + 1)), True, enough // 2, key=suffices)
        self.rank_deficient += range(self._m, self._m + needed)
        self._enter(queue[:needed])
        self._m += needed > len(queue)

    def _enter(self, rows: Ints) -> None:
        """Let these rows in, one a step."""
        moves = slice(self._moves, self._moves + len(rows))
        self._log.m[moves] = self._m + 1 + np.arange(len(rows))
        self._log.row[moves], self._log.entered[moves] = rows, True
        self._log.cook[moves] = np.nan
        self._inside[rows] = True
        self._m += len(rows)
        self._moves += len(rows)


def _empty_log(room: int) -> MoveLog:
    """Room that is never written to costs no memory."""
    m, row = np.empty((2, room), np.int64)
    return MoveLog(m, row, np.empty(room, np.bool_), np.empty(room))

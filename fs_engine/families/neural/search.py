"""Drives a network through the steps of a search, and refits it only where that matters.

Between two refits the rows enter in the order of their residuals under the first.
"""

import numpy as np

from fs_engine.families.neural.stepping import (
    SERIES,
    RidgeState,
    count_until_moved,
    fill_tests,
    regression_of,
    take_steps,
)
from fs_engine.inference.partials import Partial, RobustSteps
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.network.model import Network, slabs
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.search.moves import Moves
from fs_engine.search.steps import robust_steps
from fs_engine.search.trace import Trace, trace_of

# Cook's distance of the rows that have entered since the last refit, at which the next is due.
_REFIT_DISTANCE = 4.0
# However far they pull, this share of the rows outside enters first, which bounds the refits.
_LEAST_SHARE_ENTERING = 0.03
_ITERATIONS_A_REFIT = 4  # Few, since a refit starts from the last weights.
_LEAST_GAIN_IN_ROWS = 0.5  # A refit has converged at a gain below half of one row's loss.
# Units are renewed at the first refit that leaves out no more than each of these shares of
# the rows, or one row.
_SHARES_OUT_AT_RENEWAL = (0.1, 0.02, 0.0)
_UNITS_TRIED_A_RENEWAL = 5  # Each try costs a refit.


class NetworkSearch:
    """From the subset `start`, one row a step. It belongs to one thread, and is run once."""

    def __init__(
        self, network: Network, start: Flags, renews: bool = True, refits_always: bool = False
    ) -> None:
        n, first = len(start), int(start.sum())
        self.m = np.arange(first, n + 1)
        self._network, self._start = network, start
        self._subset, self._size = start, first
        self._due = self.m if refits_always else self.m[robust_steps(self.m)]
        can_renew = renews and network.architecture.hidden and not network.is_large
        self._renewals = [n - max(share * n, 1) for share in _SHARES_OUT_AT_RENEWAL if can_renew]
        self._moves = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.bool_))]

    @property
    def moves(self) -> Moves:
        m, row, entered = map(np.concatenate, zip(*self._moves, strict=True))
        return Moves(np.flatnonzero(self._start), m, row, entered)

    def trace(self, unit: float, skipped: int, progress: Progress) -> Trace:
        """The main search, less its first steps. A step's model is the network as last refitted."""
        network, (X, y, roots, *_) = self._network, self._network.data
        architecture, first, n = network.architecture, int(self.m[0]), len(y)
        counts = roots**2 if len(roots) else np.ones(n)
        values = np.array([np.zeros(n), counts, counts * y, counts * y * y])
        inside, (outside, least, df) = np.empty((4, len(self.m))), np.empty((3, len(self.m)))
        converged, fit_at = np.empty(len(self.m), np.bool_), np.empty_like(self.m)
        weights: list[Floats] = []
        while (m := self._size) <= n:
            subset, step = self._subset, m - first
            residual, order = self._refit(progress)
            used = network.project(np.flatnonzero(subset))
            steps = slice(step, self._advance(residual, order) - first)
            count, values[0] = steps.stop - step, residual**2
            squares, deleted = values[0], np.full(n, np.inf)
            others = np.flatnonzero(~subset | mask_of(order[m:], n))
            leverage = network.leverage(self._between(m + 1, self._size, progress), others)
            deleted[others] = squares[others] / (1 + leverage)
            inside[:, steps] = np.cumsum(values[:, order[: m + count - 1]], axis=1)[:, m - 1 :]
            outside[steps] = _accumulated_from_end(np.add, squares[order[m:]], 0.0)[:count]
            least[steps] = _accumulated_from_end(np.minimum, deleted[order[m:]], np.inf)[:count]
            # The subset of the refit itself was chosen by the refit before.
            inside[:, step], outside[step] = values[:, subset].sum(axis=1), squares[~subset].sum()
            least[step] = deleted[~subset].min(initial=np.inf)
            df[steps], converged[steps] = used, network.has_converged(m, _LEAST_GAIN_IN_ROWS)
            fit_at[steps] = len(weights)
            weights.append(network.weights.copy())
        progress(1.0)

        def residual_at(step: int, rows: Ints) -> Floats:
            return unit * architecture.residual(weights[fit_at[skipped + step]], X, y, rows, roots)

        sizes, (squares, weight, total, total_squares) = self.m[skipped:], inside[:, skipped:]
        with np.errstate(divide="ignore", invalid="ignore"):
            mdr = np.sqrt(least[skipped:] * (sizes - df[skipped:]) / squares)
        return trace_of(
            self.moves,
            sizes,
            squares=squares * unit**2,
            squares_outside=outside[skipped:] * unit**2,
            spread=(total_squares - total * total / weight) * unit**2,
            mdr=mdr,
            residual_at=residual_at,
            df=df[skipped:],
            converged=converged[skipped:],
        )

    def tests(self, robust: RobustSteps, progress: Progress) -> dict[str, Floats]:
        """Of the network's added columns at each step, with the Jacobian of the last refit."""
        network, first, n = self._network, int(self.m[0]), int(self.m[-1])
        state, guards = (network.layers, network.tangent, network.data), network.data.guards
        stepped, restated = np.full((2, len(self.m), len(SERIES)), np.nan)
        is_restated = np.zeros(len(self.m), np.bool_)

        def regression_on(rows: Ints, figures: Floats) -> RidgeState:
            df = network.project(rows)
            regression = regression_of(
                network.weights, network.tangent, guards.shape[1], len(rows), df
            )
            fill_tests(network.tangent, regression, figures)
            return regression

        def record_robust(progress: Progress) -> None:
            if (step := self._size - first) in robust.steps:
                left = network.residuals(progress, np.flatnonzero(self._subset))
                robust.record(step, self._subset, Partial(left, stepped[step, 0]))

        while (m := self._size) < n:
            residual, order = self._refit(progress)
            if (step := m - first) == 0:
                regression_on(np.flatnonzero(self._start), stepped[0])
                record_robust(self._between(m + 1, m + 1, progress))
            regression, is_restated[step] = regression_on(order[:m], restated[step]), True
            stop = self._advance(residual, order)
            stepping = self._between(m + 1, stop, progress)
            for rows in slabs(order[m:stop], 10 * regression.root.size, stepping):
                take_steps(*state, regression, rows, stepped[step + 1 :])
                step += len(rows)
            record_robust(share_of(stepping, 1.0, 1.0))
        progress(1.0)
        series = dict(zip(SERIES, stepped.T.copy(), strict=True))
        for name in ("t", "f"):
            at_refits = restated[:, SERIES.index(name)]
            series[f"{name}_restated"] = np.where(is_restated, at_refits, series[name])
        return series | robust.series(series["t"], series["f"])

    def _refit(self, progress: Progress) -> tuple[Floats, Ints]:
        """To the present subset. Returns every row's residual, and the rows by its size."""
        network, m, rows = self._network, self._size, np.flatnonzero(self._subset)
        progress = self._between(m, m + 1, progress)
        network.descend(
            rows, _ITERATIONS_A_REFIT, share_of(progress, 0.0, 0.5), _LEAST_GAIN_IN_ROWS
        )
        if self._renewals and m >= self._renewals[0]:
            network.renew(rows, _UNITS_TRIED_A_RENEWAL, share_of(progress, 0.5, 1.0))
            self._renewals = [size for size in self._renewals if size > m]
        residual = network.residual()
        return residual, np.argsort(np.abs(residual), kind="stable")

    def _advance(self, residual: Floats, order: Ints) -> int:
        """After `project`: take in rows until a refit is due. Returns the subset's new size."""
        network, m, n = self._network, self._size, len(order)
        if m == n:
            self._size += 1
            return self._size
        waiting = order[m : self._due[np.searchsorted(self._due, m, side="right")]]
        limit = _REFIT_DISTANCE * network.own_controls * float(residual**2 @ self._subset) / m
        count = count_until_moved(network.layers, network.tangent, network.data, waiting, limit)
        entering = waiting[: max(count, int(_LEAST_SHARE_ENTERING * (n - m)))]
        subset, stop = mask_of(order[: m + 1], n), m + len(entering)
        moved = np.flatnonzero(subset != self._subset)  # Rows leave only just after a refit.
        self._moves += [
            (np.full(len(moved), m + 1), moved, subset[moved]),
            (np.arange(m + 2, stop + 1), entering[1:].copy(), np.ones(stop - m - 1, np.bool_)),
        ]
        subset[entering] = True
        self._subset, self._size = subset, stop
        return stop

    def _between(self, first: int, stop: int, progress: Progress) -> Progress:
        """The progress between two sizes. Refits come closer together as the rows run out."""
        low, high = (((len(self._start) + 1 - m) / len(self.m)) ** (1 / 3) for m in (first, stop))
        return share_of(progress, 1 - low, 1 - high)


def _accumulated_from_end(combine: np.ufunc, values: Floats, empty: float) -> Floats:
    """Entry i combines `values[i:]`. The last entry, which combines none, is `empty`."""
    return np.asarray(combine.accumulate(np.append(values, empty)[::-1])[::-1])

"""Drives a network through the steps of a search."""

from itertools import pairwise

import numpy as np

from fs_engine.families.neural.stepping import SERIES, Walk, choose, take_steps
from fs_engine.inference.partials import Partial, RobustSteps
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.network.model import Network
from fs_engine.numerics.network.tangent import fill_partials
from fs_engine.numerics.progress import Progress, run_steps, share_of

_ITERATIONS = 2
# The last rows to enter are the worst, and move the fit furthest.
_LAST_ITERATIONS = 12
# Units are renewed when these shares of the steps remain. The last rows begin at the second.
_RENEWALS = (0.1, 0.02, 0.008, 0.001)
_TRIES = 4
_ITERATIONS_ON_A_GRID = 4
_NO_STEPS = np.empty(0, np.int64)


class Search:
    """The first subset is the `m[0]` rows with the smallest residual in the network's sample.

    A network with added columns has them tested at each step. One without is the main search.
    """

    def __init__(
        self,
        network: Network,
        m: Ints,
        keep_weights_at: Ints = _NO_STEPS,
        robust: RobustSteps | None = None,
    ) -> None:
        n, added = network.data.added.shape
        self._network, self._robust = network, robust
        self.members = np.zeros((len(m), n), np.bool_)
        series = np.full((len(SERIES), len(m)), np.nan)
        self._series = dict(zip(SERIES, series, strict=True))
        cross, rows = np.zeros((added + 2, added + 1)), np.zeros((3, n), np.int64)
        self._walk = Walk(m, self.members, rows, np.zeros(n), cross, series)
        self._weights = np.zeros((len(keep_weights_at), 0 if added else len(network.weights)))
        self.weights_at = dict(zip(keep_weights_at.tolist(), self._weights, strict=True))
        self._slots = np.full(len(m), -1)
        self._slots[keep_weights_at] = np.arange(len(keep_weights_at))
        self._renewals: list[int] = []
        self._restated: dict[int, dict[str, float]] = {}
        every_step = len(m) > m[-1] - m[0]
        self._iterations = np.full(len(m), _ITERATIONS if every_step else _ITERATIONS_ON_A_GRID)
        if every_step and network.architecture.hidden:
            self._renewals = sorted({int(len(m) * (1 - left)) for left in _RENEWALS})
            self._iterations[self._renewals[:2][-1] :] = _LAST_ITERATIONS

    def run(self, progress: Progress) -> None:
        count = len(self._walk.m)

        def advance(first: int, stop: int) -> None:
            if not self._network.is_quick:
                for step in range(first, stop):
                    self._take_slowly(step, share_of(progress, step / count, (step + 1) / count))
                return
            breaks = [step for step in self._renewals if first < step < stop]
            for begin, end in pairwise([first, *breaks, stop]):
                if begin in self._renewals:
                    self._renew(begin, share_of(progress, begin / count, begin / count))
                self._take(begin, end, int(self._iterations[begin]))

        run_steps(advance, count, progress)

    def series_from(self, step: int) -> dict[str, Floats]:
        series = self._series | {
            f"{name}_restated": self._series[name].copy() for name in ("t", "f")
        }
        if self._robust:
            series |= self._robust.series(series["t"], series["f"])
        for last, tests in self._restated.items():
            for name, value in tests.items():
                series[f"{name}_restated"][last] = value
        return {name: values[step:] for name, values in series.items()}

    def _renew(self, step: int, progress: Progress) -> None:
        """On the last step's subset, whose residual has already fixed this step's."""
        network, walk, last = self._network, self._walk, step - 1
        residual, figures = network.data.residual.copy(), walk.series[:, last].copy()
        network.renew(walk.rows[0, : walk.m[last]], _TRIES, progress)
        self._slots[last] = -1
        self._take(last, step, 0, is_repeat=True)
        self._restated[last] = {name: self._series[name][last] for name in ("t", "f")}
        network.data.residual[:], walk.series[:, last] = residual, figures

    def _take_slowly(self, step: int, progress: Progress) -> None:
        """Refit outside the kernel, where the work can be stopped part way."""
        network, walk = self._network, self._walk
        choose(walk, network.data.residual, step)
        subset = walk.rows[0, : walk.m[step]]
        self._series["converged"][step] = network.fit(subset, _ITERATIONS_ON_A_GRID, progress)
        self._take(step, step + 1, 0)

    def _take(self, first: int, stop: int, iterations: int, is_repeat: bool = False) -> None:
        network, walk, robust = self._network, self._walk, None if is_repeat else self._robust
        state = network.layers, network.tangent, network.data
        while robust and len(due := robust.steps[(first <= robust.steps) & (robust.steps < stop)]):
            step = int(due[0])
            take_steps(*state, walk, first, step + 1, iterations, self._slots, self._weights)
            first, subset = step + 1, self.members[step]
            left = np.empty((len(network.tangent.solutions), len(subset)))
            fill_partials(*state, walk.rows[0, : walk.m[step]], left)
            robust.record(step, subset, Partial(left[:, subset].T, self._series["df"][step]))
        take_steps(*state, walk, first, stop, iterations, self._slots, self._weights)

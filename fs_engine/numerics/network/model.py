"""A network on standardised data, with the working memory of its kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.network.layers import (
    ACTIVATIONS,
    BLOCK,
    Layers,
    add_gradient,
    fill_residual,
    forward,
    new_block,
)
from fs_engine.numerics.network.tangent import (
    EXACT_LOSS,
    Data,
    Tangent,
    fill_leverage,
    fill_partials,
    gauss_newton,
    linearise,
    marquardt,
    penalised_loss,
    project,
    solve_output,
)
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.sampling import some_of

MAX_SMALL_WEIGHTS = 320  # With more, the fit is first-order: J'J costs their square for each row.
# Multiplications in one call of a kernel: it must return within a fraction of a second.
_MAX_PRODUCTS = 2e9
_LEAST_DECAY = 1e-8  # Above 0, since a decay of exactly 0 marks a weight of the linear path.
_LEAST_GAIN_IN_ROWS = 0.05  # A fit ends at a gain below a twentieth of one row's loss.
ROWS_FOR_COLD_FIT = 2_000  # The first fit needs only the broad shape, which a sample shows.
_MOST_ROWS_FOR_TOLERANCE = 1_000  # On more rows, one row's loss would be needlessly strict.
_BROAD_ITERATIONS = 3  # Few, for a stage that only prepares or polishes the main descent.
# The first fit's decay falls in stages: by this schedule, or by so many estimates from the data.
_FIRST_DECAY, _NEXT_DECAYS, _ADAPTING_ROUNDS = 3.0, (0.3, 0.0), 3
_FIRST_ORDER_ITERATIONS = 15  # Of L-BFGS, allowed for each one of Levenberg-Marquardt.
_SCRATCH = ("factor", "solutions", "vectors")
_BIAS_SHARE_OF_DECAY = 0.1  # A bias only places a unit's turn, so it is left nearly free.
# A renewed unit is drawn steeper than at first, to fit detail, and gets a short, bold descent.
_RENEWAL_GAIN, _RENEWAL_ITERATIONS, _RENEWAL_DAMPING = 2.0, 8, 0.03
_NO_ROOTS = np.empty(0)


@dataclass(frozen=True)
class Architecture:
    columns: int
    hidden: tuple[int, ...]
    activation: str = "tanh"

    @property
    def output_weights(self) -> int:
        return 1 + self.columns + sum(self.hidden[-1:])

    @property
    def weights(self) -> int:
        layers = pairwise((self.columns, *self.hidden))
        return sum((below + 1) * above for below, above in layers) + self.output_weights

    def is_large(self, rows: int) -> bool:
        """Whether the whole Jacobian costs too much, so that the fit must be first-order."""
        costly = self.weights > MAX_SMALL_WEIGHTS or rows * self.weights**2 / 2 > _MAX_PRODUCTS
        return costly and bool(self.hidden)

    def controls(self, rows: int) -> int:
        return self.output_weights if self.is_large(rows) else self.weights

    def initial_weights(self, random: np.random.Generator) -> Floats:
        """The output's are 0, so that the decay pulls the network towards the linear model."""
        gain = 2.0 if self.activation == "logistic" else 1.0
        parts = []
        for below, above in pairwise((self.columns, *self.hidden)):
            layer = random.normal(0.0, gain, (above, below + 1))
            layer[:, 1:] /= np.sqrt(max(below, 1))
            layer[:, 0] *= 0.7
            parts.append(layer.ravel())
        return np.concatenate([*parts, np.zeros(self.output_weights)])

    def decay_shares(self) -> Floats:
        """Each weight's share of the decay: small for a bias, and 0 on the linear path."""
        units = (
            np.tile([_BIAS_SHARE_OF_DECAY] + [1.0] * below, above)
            for below, above in pairwise((self.columns, *self.hidden))
        )
        return np.concatenate([*units, np.ones(sum(self.hidden[-1:])), np.zeros(1 + self.columns)])

    def layers(self, weights: Floats) -> Layers:
        edges = np.cumsum([0, self.columns + 1, *(units + 1 for units in self.hidden)])
        units, slopes = new_block(edges[-1] + 1), new_block(edges[-1] + 1)
        return Layers(edges, ACTIVATIONS.index(self.activation), weights, units, slopes)

    def residual(
        self, weights: Floats, X: Floats, y: Floats, rows: Ints, roots: Floats = _NO_ROOTS
    ) -> Floats:
        """Of these rows, under stored weights."""
        residual = np.empty(len(y))
        fill_residual(self.layers(weights), X, y, roots, rows, residual)
        return residual[rows]

    def output(self, weights: Floats, X: Floats) -> Floats:
        return -self.residual(weights, X, np.zeros(len(X)), np.arange(len(X)))


def slabs(rows: Ints, products_a_row: int, progress: Progress) -> Iterator[Ints]:
    size = BLOCK * int(1 + _MAX_PRODUCTS / 4 / BLOCK / products_a_row)
    for first in range(0, len(rows), size):
        yield rows[first : first + size]
        progress(min((first + size) / len(rows), 1.0))


def _share(tolerance: float, rows: int) -> float:
    return tolerance / min(rows, _MOST_ROWS_FOR_TOLERANCE)


class Network:
    """Belongs to one thread. Each fit starts from the weights that the last one left."""

    def __init__(
        self,
        architecture: Architecture,
        decay: float,
        X: Floats,
        y: Floats,
        random: np.random.Generator,
        added: Floats | None = None,
        guards: Floats | None = None,
        most_rows: int | None = None,
        sample_weight: Floats | None = None,
    ) -> None:
        """`most_rows` promises that no fit will be to more rows than this."""
        n = len(y)
        fitted = min(n, most_rows or n)
        self.architecture, self.decay, self._random = architecture, decay, random
        self.is_large = architecture.is_large(fitted)
        self.weights = architecture.initial_weights(random)
        self.layers = architecture.layers(self.weights)
        guards, added = (
            np.empty((n, 0)) if given is None else np.ascontiguousarray(given)
            for given in (guards, added)
        )
        roots = _NO_ROOTS if sample_weight is None else np.sqrt(sample_weight)
        self.data = Data(X, y, roots, guards, added)
        self.own_controls = architecture.controls(fitted)
        anchor, decays = self.weights.copy(), np.zeros(len(self.weights))
        block = new_block(self.own_controls + guards.shape[1] + added.shape[1] + 2)

        def tangent(controls: int, tested: int = 1) -> Tangent:
            return Tangent(
                anchor,
                decays,
                block[: controls + tested + 1],
                gram=np.zeros((controls + tested, controls + tested)),
                factor=np.zeros((controls, controls)),
                inverse=np.zeros((controls, (controls + 7) // 8 * 8)),
                solutions=np.zeros((tested, controls)),
                cross=np.zeros((tested, tested)),
                vectors=np.ones((3, controls)),
            )

        self.tangent = tangent(self.own_controls + guards.shape[1], 1 + added.shape[1])
        # A fit sees neither the guards nor the added columns.
        self._fitted = Data(X, y, roots, np.empty((n, 0)), np.empty((n, 0)))
        self._whole, self._output = tangent(self.own_controls), tangent(architecture.output_weights)
        self.is_cold, self._decay_shares = True, architecture.decay_shares()
        self.set_decay(decay)

    def set_decay(self, decay: float) -> None:
        self.present_decay = decay
        self.tangent.decay[:] = max(decay, _LEAST_DECAY) * self._decay_shares

    def fit(self, rows: Ints, iterations: int, progress: Progress, adapts: bool = False) -> None:
        """The first fit begins under a heavier decay, and on a sample of many rows.

        That finds the broad shape before the detail, and so avoids most poor minima. If it
        `adapts`, the decay then falls no further than the data call for.
        """
        if not self.is_cold:
            self.descend(rows, iterations, progress)
            return
        self.is_cold = False
        some = some_of(rows, max(ROWS_FOR_COLD_FIT, 5 * len(self.weights)), self._random)
        decay, rounds = _FIRST_DECAY, _ADAPTING_ROUNDS if adapts else len(_NEXT_DECAYS)
        stages = stages_of(progress, rounds + 2)
        for done in range(rounds):
            self.set_decay(max(decay, self.decay))
            self.descend(some, _BROAD_ITERATIONS, next(stages))
            decay = (
                self.likeliest_decay(len(some), self.project(some))
                if adapts
                else _NEXT_DECAYS[done]
            )
        self.set_decay(max(decay, self.decay))
        self.descend(some, iterations, next(stages))
        if len(some) < len(rows):
            self.descend(rows, _BROAD_ITERATIONS, next(stages))

    def renew(self, rows: Ints, tries: int, progress: Progress) -> None:
        """Draw the least useful unit afresh, refit, and keep it if the loss is lower.

        Warm starts alone would leave the units where an earlier, smaller subset needed them.
        """
        weights, anchor, damping = self.weights, self.tangent.anchor, self._whole.vectors[2]
        *_, below, units = self.architecture.columns, *self.architecture.hidden
        outputs = self.architecture.output_weights
        for stage in stages_of(progress, tries):
            loss = solve_output(self.layers, self._output, self._fitted, rows)
            before = weights.copy(), anchor.copy(), damping.copy()
            spreads = np.sum(np.linalg.inv(np.tril(self._output.factor)) ** 2, axis=0)
            # What the loss would rise by without each unit, once the other outputs make up for it.
            unit = int(np.argmin((weights[-outputs:] ** 2 / spreads)[:units]))
            first = len(weights) - outputs - (units - unit) * (below + 1)
            unit_weights = slice(first, first + below + 1)
            weights[unit_weights] = anchor[unit_weights] = self._placed(rows, unit_weights)
            damping[0] = _RENEWAL_DAMPING
            if not self.descend(rows, _RENEWAL_ITERATIONS, stage) < loss:
                weights[:], anchor[:], damping[:] = before

    def _placed(self, rows: Ints, unit_weights: slice) -> Floats:
        """Fresh weights for a unit of the last layer, which turns at a row that fits badly."""
        drawn = _RENEWAL_GAIN * self.architecture.initial_weights(self._random)[unit_weights]
        chances = self.residual()[rows] ** 2 + EXACT_LOSS
        forward(self.layers, self.data.X, self._random.choice(rows, 1, p=chances / chances.sum()))
        edges = self.layers.edges
        drawn[0] = -drawn[1:] @ self.layers.units[edges[-3] + 1 : edges[-2], 0]
        return drawn

    def descend(
        self,
        rows: Ints,
        iterations: int,
        progress: Progress,
        tolerance: float = _LEAST_GAIN_IN_ROWS,
    ) -> float:
        """From the present weights, under the present decay. Returns the penalised loss.

        It ends once an iteration has promised less than `tolerance` times a row's share of that.
        """
        if self.is_large:
            return self._descend_by_gradient(rows, _FIRST_ORDER_ITERATIONS * iterations, progress)
        state = self.layers, self._whole, self._output, self._fitted, rows
        batch = 1 + int(_MAX_PRODUCTS / len(self.weights) ** 2 / max(len(rows), len(self.weights)))
        for done in range(0, iterations, batch):
            most = min(batch, iterations - done)
            loss, converged = marquardt(*state, most, _share(tolerance, len(rows)))
            progress(1.0 if converged else (done + most) / iterations)
            if converged:
                break
        return loss

    def has_converged(self, rows: int, tolerance: float) -> bool:
        """After `project`: whether another iteration would promise too little for `descend`."""
        tangent, size = self.tangent, self.own_controls
        spare = tangent._replace(**{name: getattr(tangent, name).copy() for name in _SCRATCH})
        promised = gauss_newton(self.weights, spare, size, size, self._whole.vectors[2, 0])
        loss = penalised_loss(self.weights, tangent)
        return bool(promised <= _share(tolerance, rows) * loss + EXACT_LOSS)

    def _descend_by_gradient(self, rows: Ints, iterations: int, progress: Progress) -> float:
        from scipy.optimize import minimize

        X, y, decay = self.data.X, self.data.y, self.tangent.decay
        calls = 0

        def loss(weights: Floats) -> tuple[float, Floats]:
            nonlocal calls
            calls += 1
            self.weights[:] = weights
            shift = weights - self.tangent.anchor
            total, gradient = float(np.sum(decay * shift * shift)), 2.0 * decay * shift
            for slab in slabs(rows, len(weights), lambda _: progress(min(calls / iterations, 1))):
                total += add_gradient(self.layers, X, y, self.data.roots, slab, gradient)
            return total, gradient

        # One such iteration does a fraction of the work of a Levenberg-Marquardt one.
        share = _share(_LEAST_GAIN_IN_ROWS / 5, len(rows))
        options = {"maxiter": iterations, "ftol": share, "gtol": 0.0}
        outcome = minimize(loss, self.weights.copy(), jac=True, method="L-BFGS-B", options=options)
        self.weights[:] = outcome.x
        return float(outcome.fun)

    def residual(self) -> Floats:
        """Of every row."""
        residual = np.empty(len(self.data.y))
        fill_residual(self.layers, *self.data[:3], np.arange(len(residual)), residual)
        return residual

    def project(self, rows: Ints) -> float:
        """Prepare `residuals` and `leverage` for a fit to these rows. Returns the fit's df."""
        linearise(self.layers, self.tangent, self.data, rows)
        return project(self.weights, self.tangent, self.data.guards.shape[1])

    def likeliest_decay(self, rows: int, df: float) -> float:
        """After `project`: MacKay's estimate, the noise's variance over the weights'."""
        linear, controls = 1 + self.architecture.columns, len(self.tangent.factor)
        noise = self.tangent.gram[controls, controls] / max(rows - df, 1.0)
        shift = self.weights - self.tangent.anchor
        return float(
            noise * max(df - linear, 1.0) / (np.sum(self._decay_shares * shift**2) + _LEAST_DECAY)
        )

    def residuals(self, progress: Progress, rows: Ints | None = None) -> Floats:
        """The residual and the added columns less their fit on the controls, one to a column."""
        shape = len(self.tangent.solutions), len(self.data.y)
        return self._fill(fill_partials, np.empty(shape), rows, progress).T

    def leverage(self, progress: Progress, rows: Ints | None = None) -> Floats:
        return self._fill(fill_leverage, np.empty(len(self.data.y)), rows, progress)

    def _fill(
        self, fill: Callable[..., None], target: Floats, rows: Ints | None, progress: Progress
    ) -> Floats:
        """At these rows, or by default at all."""
        rows = np.arange(len(self.data.y)) if rows is None else rows
        for slab in slabs(rows, len(self.weights) + self.tangent.factor.size, progress):
            fill(self.layers, self.tangent, self.data, slab, target)
        return target[..., rows]

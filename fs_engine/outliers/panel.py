"""A smoother and three fresh networks, pooled to say how far each row is from the others."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.network.model import MAX_SMALL_WEIGHTS, Architecture, Network
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.smoother import ROWS_TO_FIT, Smoother, left_out

CORE_SCALES = 3.0  # The rows within so many scales, the core, set the scale: the three-sigma rule.
UNDETERMINED_LEVERAGE = 1e10  # Infinite but for a ridge: the fitted rows do not span such a row.

_CORE_VARIANCE = 0.9733  # Of a standard normal truncated at 3.
_NETWORKS = 3  # The fewest whose median ignores one that settles in a poor minimum.
_MOST_HIDDEN_UNITS = 12  # Small, since the panel is refitted in every round.
_ITERATIONS, _SMOOTHER_UPDATES = 6, 4  # Few, since each round goes on from the last.
_FIRST_DECAY = 0.03  # Only a starting value: MacKay's estimate replaces it.
_DECAY_RANGE = (1e-4, 10.0)  # Keeps that estimate from running off to 0 or infinity.
# A member whose scale is this many times the best has missed part of the surface, and is left out.
_MOST_SCALE_RATIO = 1.3
# Leaving one row out does not undo its part in the choice of features and penalties. So a scale
# is raised by this times the square of the share of the degrees of freedom spent.
_OPTIMISM = 2.0
# Leverage understates the error of extrapolation. At this many times the average it counts double.
_DOUBLING_LEVERAGE_RATIO = 5.0
# With many rows the networks understate their error at the edge of the data, where they all
# flatten alike. So there the smoother's leverage, up to a cap, is a floor under theirs.
_ROWS_FOR_LEVERAGE_FLOOR, _MOST_LEVERAGE_FLOOR = 1_000, 16.0


@dataclass(frozen=True)
class Assessment:
    """One row for each member of the panel, which sees each row as if it had been left out."""

    residual: Floats
    leverage: Floats
    scale: Floats
    votes: Floats
    residual_df: float
    smooth_residual: Floats
    """The smoother's, in its scales, even if it is left out of the pool."""
    leverage_floor: Floats
    """The least leverage that any member is taken to have at each row."""

    def distance(self, most_leverage: float = np.inf) -> Floats:
        return np.abs(self.studentised(most_leverage))

    def studentised(self, most_leverage: float = np.inf) -> Floats:
        """The pooled residual over its standard error, which includes the members' disagreement.

        At each row the members with the least predictive variance have the most weight.
        """
        variance = self.scale**2 * (1.0 + self.leverage)
        weights = self.votes * (variance.min(axis=0) / variance) ** 2
        weights /= weights.sum(axis=0)
        pooled = np.sum(weights * self.residual, axis=0)
        leverage = np.minimum(np.maximum(self.leverage, self.leverage_floor), most_leverage)
        allowed = self.scale**2 * (1.0 + leverage)
        error = np.sum(weights * (allowed + (self.residual - pooled) ** 2), axis=0)
        return np.asarray(pooled / np.sqrt(error))

    def plain_distance(self) -> Floats:
        """The least residual in scales, with no allowance for leverage."""
        return np.asarray(np.min(np.abs(self.residual) / self.scale, axis=0))

    def undetermined(self) -> Flags:
        """The rows that the fit says nothing about, such as those of a level that it lacks."""
        return np.asarray(self.leverage.min(axis=0) > UNDETERMINED_LEVERAGE)


@dataclass(frozen=True)
class Core:
    """How the scale of the central rows is found."""

    least_rows: int
    least_scale: float
    step: float
    """Of a coarse response, whose residuals lie a step apart and can mostly be 0."""

    def scale(self, distance: Floats) -> float:
        """Take in the rows within three scales and a step, until none is left."""
        ordered = np.sort(distance)
        count = np.arange(1, len(ordered) + 1)
        scales = np.sqrt(np.cumsum(ordered * ordered) / count / _CORE_VARIANCE)
        scales = np.maximum(scales, self.step / np.sqrt(12.0))
        closed = np.append(ordered[1:], np.inf) > CORE_SCALES * scales + self.step
        return float(scales[np.argmax(closed & (count >= self.least_rows))])


def _fit_network(network: Network, rows: Ints, progress: Progress) -> float:
    """With the decay that the data call for. Returns the degrees of freedom."""
    for stage in stages_of(progress, 2 if network.is_cold else 1):
        network.set_decay(network.decay)
        network.fit(rows, _ITERATIONS, stage)
        df = network.project(rows)
        network.decay = float(np.clip(network.likeliest_decay(len(rows), df), *_DECAY_RANGE))
    return df


def _architecture(rows: int, columns: int) -> Architecture | None:
    """As wide as the rows and the cost allow; None where that leaves next to no hidden layer."""
    weights = min(MAX_SMALL_WEIGHTS, max(rows // 2, 40))
    units = min(_MOST_HIDDEN_UNITS, (weights - 1 - columns) // (columns + 2))
    return Architecture(columns, (units,)) if units > 1 else None


class Panel:
    """On standardised data. `predicted` is another model's prediction of each row, out of fold."""

    def __init__(
        self,
        X: Floats,
        y: Floats,
        predicted: Floats,
        wild: Flags,
        random: np.random.Generator,
        earlier: "Panel | None",
    ) -> None:
        """The first panel has no networks."""
        self._random, inputs = random, np.column_stack([X, predicted])
        architecture = _architecture(*inputs.shape)
        self._networks: list[Network] = []
        if architecture and earlier and X.shape[1]:
            # Only half way to the earlier decay, or they understate their error at remote rows.
            last = np.median([net.decay for net in earlier._networks] or _FIRST_DECAY)
            decay = float(np.sqrt(last * _FIRST_DECAY))
            self._networks = [
                Network(architecture, decay, inputs, y, random, most_rows=ROWS_TO_FIT)
                for _ in range(_NETWORKS)
            ]
        # The smoother would trust `predicted` on remote rows, so it gets it only when alone.
        smoothed = X if self._networks else inputs
        self._smoother = Smoother(smoothed, y, X.shape[1], ~wild, _SMOOTHER_UPDATES)

    def assess(self, kept: Flags, core: Core, progress: Progress) -> Assessment:
        """Fit every member to the rows kept."""
        rows = some_of(np.flatnonzero(kept), ROWS_TO_FIT, self._random)
        stages = stages_of(progress, 2 + 2 * len(self._networks))
        df = [self._smoother.fit(rows, next(stages))]
        views = [self._smoother.residual_and_leverage(next(stages))]
        for network in self._networks:
            df.append(_fit_network(network, rows, next(stages)))
            views.append((network.residual(), network.leverage(next(stages))))
        residual, leverage = np.array(views).transpose(1, 0, 2)
        left_out(residual, leverage, rows)

        distances = np.abs(residual) / np.sqrt(1.0 + leverage)
        spent = np.clip(np.array(df) / len(rows), 1e-9, 0.9)
        scale = np.array([core.scale(member) for member in distances])
        scale = np.maximum(scale * (1.0 + _OPTIMISM * spent**2), core.least_scale)
        leverage *= 1.0 + leverage / (_DOUBLING_LEVERAGE_RATIO * spent / (1.0 - spent))[:, None]
        votes = np.array([_NETWORKS] + [1.0] * len(self._networks))
        able = scale <= _MOST_SCALE_RATIO * min(scale[0], np.median(scale[-_NETWORKS:]))
        residual_df = max(len(rows) - df[0], 1.0)
        return Assessment(
            residual[able],
            leverage[able],
            scale[able, None],
            votes[able, None],
            residual_df,
            residual[0] / scale[0],
            np.minimum(
                leverage[0], _MOST_LEVERAGE_FLOOR if len(kept) >= _ROWS_FOR_LEVERAGE_FLOOR else 0.0
            ),
        )

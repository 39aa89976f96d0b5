"""The outlier test of the nonlinear families.

A row can fit badly because it is wrong, or because the model is: a forest flattens every tail, and
a network can settle in a poor minimum. So the rows outside the middle of the search are only
candidates. A panel of fresh networks, which also sees the model's own predictions, is fitted to
the other rows and takes back every candidate that it can predict.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fs_engine.arrays import Flags, Floats
from fs_engine.families.base import Screening, Trace
from fs_engine.families.folds import Folds, originals
from fs_engine.families.scaling import Scaling, standardised, wild_rows
from fs_engine.neural.network import MAX_SMALL_WEIGHTS, Architecture, Network
from fs_engine.parts import Progress, no_progress, share_of

EXACT = 1e-9
"""A misfit below this share of the response's spread is rounding."""

_JUDGES = 3
_UNITS = 12
_ROWS_TO_FIT = 10_000
_FALSE_ALARMS = 0.01
_CORE = 3.0
_CORE_VARIANCE = 0.9733
_GROWING_ROUNDS = (2, 2)
_CONFIRMING_ROUNDS = 6
_GROWING_LEVERAGE = 1.0
_WILD_LEVERAGE = 3.0
_DECAY_RANGE = (1e-4, 10.0)


@dataclass(frozen=True)
class _Opinion:
    """How one network sees each row, as if that row had been left out of its fit."""

    misfit: Floats
    leverage: Floats
    residual_df: float

    def distance(self, most_leverage: Floats | float) -> Floats:
        return np.abs(self.misfit) / np.sqrt(1.0 + np.minimum(self.leverage, most_leverage))


class _Panel:
    def __init__(self, X: Floats, y: Floats, random: np.random.Generator) -> None:
        rows, columns = X.shape
        units = min(_UNITS, (min(MAX_SMALL_WEIGHTS, max(rows, 50)) - 1 - columns) // (columns + 2))
        architecture = Architecture(columns, (units,) if units > 0 else ())
        self._networks = [
            Network(architecture, 0.03, X, y, random, most_rows=_ROWS_TO_FIT)
            for _ in range(_JUDGES)
        ]

    def opinions(self, kept: Flags, progress: Progress) -> list[_Opinion]:
        return [
            _opinion(network, kept, share_of(progress, judge / _JUDGES, (judge + 1) / _JUDGES))
            for judge, network in enumerate(self._networks)
        ]


def _opinion(network: Network, kept: Flags, progress: Progress) -> _Opinion:
    rows = network.some_of(np.flatnonzero(kept), _ROWS_TO_FIT)
    for stage in range(2):
        network.set_decay(network.decay)
        network.fit(rows, 25, share_of(progress, stage / 4, (stage + 1) / 4))
        df = network.project(rows)
        network.decay = float(np.clip(network.likeliest_decay(len(rows), df), *_DECAY_RANGE))
    misfit, leverage = network.misfit(), network.leverage(share_of(progress, 0.5, 1.0))
    free = np.maximum(1.0 - leverage[rows], 1e-8)
    misfit[rows] /= free
    leverage[rows] /= free
    return _Opinion(misfit, leverage, max(len(rows) - df, 1.0))


def _core_scale(distance: Floats, least_rows: int) -> float:
    """The scale of the central rows: take in those within three scales until none is left."""
    ordered = np.sort(distance)
    count = np.arange(1, len(ordered) + 1)
    scales = np.sqrt(np.cumsum(ordered * ordered) / count / _CORE_VARIANCE)
    closed = np.append(ordered[1:], np.inf) > _CORE * scales
    return float(scales[np.argmax(closed & (count >= least_rows))])


def _least_scale(y: Floats) -> float:
    """The error of rounding to the response's steps, which a flexible fit can seem to beat."""
    values, counts = np.unique(y, return_counts=True)
    steps = np.diff(values[counts > 1])
    if 2 * len(values) > len(y) or not len(steps):
        return EXACT
    return float(np.median(steps) / np.sqrt(12.0))


def _off_an_exact_plane(X: Floats, y: Floats, kept: Flags) -> Flags | None:
    """The rows off a plane that holds nearly all the rows kept, if there is one."""
    plane = Network(Architecture(X.shape[1], ()), 0.0, X, y, np.random.default_rng(0))
    rows = np.flatnonzero(kept)
    plane.fit(rows, 2, no_progress)
    df, misfit = plane.project(rows), np.abs(plane.misfit())
    if misfit[rows].max() > EXACT or len(rows) < df + 3 or np.ptp(y[rows]) == 0:
        return None
    return np.asarray(misfit > 100 * EXACT * np.sqrt(1.0 + plane.leverage(no_progress)))


def confirmed_outliers(
    X: Floats,
    y: Floats,
    trace: Trace,
    test_from: int | None,
    folds: Folds,
    seed: int,
    progress: Progress,
) -> Flags:
    """Candidates are the rows outside the subset at `test_from`, by default half the rows."""
    n, random, original = len(y), np.random.default_rng(seed), originals(X, y)
    step = min(int(np.searchsorted(trace.m, test_from or n // 2)), len(trace.m) - 1)
    distinct, copy = np.unique(original, return_inverse=True)
    response = Scaling.of(y)
    inputs, target = standardised(X[distinct]), response.apply(y[distinct])
    wild = wild_rows(inputs)
    kept = trace.moves.subset(int(trace.m[step]), n)[distinct] & ~wild
    least_rows = max(int(kept.sum()), len(distinct) // 2)
    if (off := _off_an_exact_plane(inputs, target, kept)) is not None:
        return off[copy]
    least_scale = _least_scale(target)
    rounds = sum(_GROWING_ROUNDS) + len(_GROWING_ROUNDS) + 1 + _CONFIRMING_ROUNDS
    stages = (share_of(progress, done / rounds, (done + 1) / rounds) for done in range(rounds))

    def convene() -> _Panel:
        advice = response.apply(folds.predict(y, kept[copy], next(stages))[distinct])
        return _Panel(np.column_stack([inputs, advice]), target, random)

    def scale(opinion: _Opinion) -> float:
        return max(_core_scale(opinion.distance(np.inf), least_rows), least_scale)

    # Grow cautiously, by majority: a row taken in by mistake would bend the next fit its way.
    for repeats in _GROWING_ROUNDS:
        panel = convene()
        for _ in range(repeats):
            opinions = panel.opinions(kept, next(stages))
            distances = [each.distance(_GROWING_LEVERAGE) / scale(each) for each in opinions]
            kept = (np.median(distances, axis=0) <= _CORE) & ~wild

    panel, most_leverage = convene(), np.where(wild, _WILD_LEVERAGE, np.inf)
    for stage in stages:
        predicted = np.zeros(len(kept), np.bool_)
        for opinion in panel.opinions(kept & ~wild, stage):
            bound = -stdtrit(opinion.residual_df, _FALSE_ALARMS / 2 / len(kept))
            spread = max(np.sqrt(np.mean(opinion.distance(np.inf)[kept] ** 2)), least_scale)
            predicted |= opinion.distance(most_leverage) <= bound * spread
        if not (predicted & ~kept).any():
            break
        kept = kept | predicted
    return ~kept[copy]


def screening(y: Floats, flagged: Flags, misfit: Floats, df: float = 0.0) -> Screening:
    """From the model's own misfit without the flagged rows, which used up `df`."""
    kept = misfit[~flagged]
    scale = float(np.sqrt(np.sum(kept * kept) / max(len(kept) - df, 1.0)))
    exact = scale <= EXACT * Scaling.of(y).scale
    return Screening(np.flatnonzero(flagged), misfit, 0.0 if exact else scale)

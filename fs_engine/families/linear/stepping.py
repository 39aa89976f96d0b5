"""The compiled steps of the linear search, from one refit to the next."""

from typing import NamedTuple

import numpy as np

from fs_engine.families.linear.bands import (
    Bands,
    deepest_around,
    deepest_within_drift,
    draw_below,
    list_near,
    measure,
)
from fs_engine.families.linear.cut import choose_movers, cross_over
from fs_engine.families.linear.updates import RunningFit, eigenvalue_bound, leverage, move_row
from fs_engine.inference.added_variable import deletion_tests
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.compiled import inner_kernel, kernel
from fs_engine.numerics.vectors import copy_into

_LARGEST_REACH = 100.0  # Beyond it the subset is far from the one whitened, and a refit is due.
_UNIT_LEVERAGE = 1 - 1e-9  # From here 1 - h is rounding, and the row has no studentised residual.
_WIDEN_FOR_ROUNDING = 1 + 1e-9  # Keeps a bound on a leverage true despite its rounding error.


class Monitors(NamedTuple):
    """What a main search records, indexed by m. A deletion search leaves these empty."""

    s2: Floats
    r2: Floats
    mdr: Floats
    msr: Floats
    coefficients: Floats
    t: Floats


class Tests(NamedTuple):
    """What a deletion search records, indexed by m. A main search leaves these empty."""

    t: Floats
    f: Floats
    f_columns: Floats
    spread_ratio: Floats
    """The response's residual sum of squares over that of the first added column."""


class MoveLog(NamedTuple):
    m: Ints
    row: Ints
    entered: Flags
    cook: Floats


@inner_kernel
def _extreme_residuals(
    bands: Bands, fit: RunningFit, near: Ints, reach: float
) -> tuple[float, float]:
    """The least |e| / sqrt(1 + h) outside the subset, and the largest |e| / sqrt(1 - h) inside."""
    bounds, first_outside, first_inside = bands.scratch, 0, 0
    least, largest = np.inf, 0.0
    for i in range(len(near)):
        slot = near[i]
        ceiling = fit.ceilings[bands.row[slot]] * fit.inflation[0] * _WIDEN_FOR_ROUNDING
        squared, hat = bands.size[slot] ** 2, min(reach * bands.length[slot] ** 2, ceiling)
        if bands.inside[slot]:
            bounds[i] = squared / max(1.0 - hat, 1.0 - _UNIT_LEVERAGE)
            if bounds[i] > largest:
                largest, first_inside = bounds[i], i
        else:
            bounds[i] = squared / (1.0 + hat)
            if bounds[i] < least:
                least, first_outside = bounds[i], i
    # A leverage costs O(p^2). The likeliest row of each side goes first, and rules most others out.
    least, largest = np.inf, 0.0
    for turn in range(len(near) + 2 if len(near) else 0):
        i = first_outside if turn == 0 else first_inside if turn == 1 else turn - 2
        slot = near[i]
        if not (bounds[i] > largest if bands.inside[slot] else bounds[i] < least):
            continue
        hat, squared = leverage(fit, bands.columns, slot), bands.size[slot] ** 2
        fit.ceilings[bands.row[slot]], bounds[i] = hat / fit.inflation[0], np.nan
        if not bands.inside[slot]:
            least = min(least, squared / (1.0 + hat))
        elif hat < _UNIT_LEVERAGE:
            largest = max(largest, squared / (1.0 - hat))
    return np.sqrt(least), np.sqrt(largest)


@inner_kernel
def _monitor(
    monitors: Monitors, bands: Bands, fit: RunningFit, near: Ints, reach: float, m: int
) -> None:
    """Record step m. `mdr` and `msr` are left for the caller to divide by s."""
    s2 = fit.cross[0, 0] / (m - len(fit.z))
    monitors.s2[m] = s2
    monitors.r2[m] = 1.0 - fit.cross[0, 0] / fit.mean_and_squares[1]
    monitors.mdr[m], monitors.msr[m] = _extreme_residuals(bands, fit, near, reach)
    coefficients, t = monitors.coefficients[m], monitors.t[m]
    for j in range(len(t)):
        coefficients[j] = fit.coefficients[j]
        t[j] = fit.coefficients[j] / np.sqrt(s2 * fit.variances[j])


@inner_kernel
def _cook(log: MoveLog, moves: int, bands: Bands, fit: RunningFit, m: int, s2: float) -> None:
    """The modified Cook distances of the rows that entered at m, given the last step's s2."""
    p = len(fit.z)
    move = moves - 1
    while move >= 0 and log.m[move] == m:
        if log.entered[move]:
            hat = leverage(fit, bands.columns, log.row[move])
            if hat < _UNIT_LEVERAGE:
                spread = np.sqrt(hat * (m - p) / (p * s2))
                log.cook[move] = abs(fit.errors[0]) / (1.0 - hat) * spread
        move -= 1


@inner_kernel
def _update_fit(bands: Bands, fit: RunningFit, movers: Ints, values: Floats) -> bool:
    """Rows enter before others leave, so that the fit stays determined. False if a refit is due."""
    moments = fit.mean_and_squares
    for sign in (1, -1):
        for slot in movers:
            if bands.inside[slot] == (sign > 0):
                if not move_row(fit, bands.columns, slot, float(sign)):
                    return False
                root = values[0, bands.row[slot]]
                value, weight = values[len(fit.z), bands.row[slot]] / root, sign * root * root
                moments[2] += weight
                before = value - moments[0]
                moments[0] += weight * before / moments[2]
                moments[1] += weight * before * (value - moments[0])
    return True


@inner_kernel
def _find_cut(
    bands: Bands, depth: int, shift: Floats, reach: float, moves: int, is_last: bool
) -> tuple[int, int, float, int]:
    """Look in the deepest band that can be trusted: its level, near rows, cut and movers."""
    level = deepest_within_drift(bands, depth, shift, reach)
    while True:
        worst, best = measure(bands, level, shift)
        count = list_near(bands, level, min(worst, best), max(worst, best), reach)
        cut, moving = (worst, 0) if is_last else choose_movers(bands, bands.near[:count])
        trusted = deepest_around(bands, level, min(worst, cut), cut, moves + moving)
        if trusted == level:
            return level, count, cut, moving
        level = trusted


@kernel
def take_steps(
    bands: Bands,
    fit: RunningFit,
    monitors: Monitors,
    tests: Tests,
    log: MoveLog,
    values: Floats,
    last_shift: Floats,
    m: int,
    stop: int,
    depth: int,
    moves: int,
) -> tuple[int, int, int]:
    """Record the steps from m up to `stop`, each followed by the move to the next subset.

    Returns the new m, `depth` (the deepest band drawn, or -1 when a refit is due) and `moves`.
    """
    n, p = bands.filled[0], len(fit.z)
    is_main = len(monitors.s2) > 0
    shift, cross, sizes = fit.shifts[0], np.empty_like(fit.cross), np.empty_like(fit.sizes)
    while m < stop and moves + n <= len(log.m):
        bound = eigenvalue_bound(fit.inverse)
        if bound > _LARGEST_REACH:
            return m, -1, moves
        reach = bound if is_main else 0.0
        level, count, cut, moving = _find_cut(bands, depth, shift, reach, moves, m == n)
        if is_main:
            _monitor(monitors, bands, fit, bands.near[:count], reach, m)
            _cook(log, moves, bands, fit, m, monitors.s2[m - 1])
        else:
            for j in range(len(sizes)):
                copy_into(cross[j], fit.cross[j])
                sizes[j] = max(fit.sizes[j], fit.peaks[j])
            tests.spread_ratio[m] = cross[0, 0] / cross[1, 1]
            tests.t[m], tests.f[m], tests.f_columns[m] = deletion_tests(cross, sizes, float(m - p))
        if m == n:
            return m + 1, depth, moves
        movers = bands.near[:moving]
        cross_over(bands, level, movers)
        for slot in movers:
            log.m[moves], log.row[moves] = m + 1, bands.row[slot]
            log.entered[moves], log.cook[moves] = bands.inside[slot], np.nan
            moves += 1
        depth = level
        while depth + 1 < len(bands.filled) and draw_below(
            bands, depth, shift, cut, reach, m, moves
        ):
            depth += 1
        copy_into(last_shift, shift)
        m += 1
        if not _update_fit(bands, fit, movers, values):
            return m, -1, moves
    return m, depth, moves

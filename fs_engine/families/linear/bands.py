"""Nested bands of the rows nearest the cut, so that a step need not look at the others.

The cut is the size of the largest residual in the next subset. Let a band be drawn when the fit
is b0 and the cut c0. With z a row's whitened predictors, its residual r later moves by at most
|z| |b - b0|, and its leverage is at most `reach` |z|^2, where `reach` bounds the eigenvalues of
the subset's inverse cross-products. Put g = sqrt(1 + reach |z|^2) for a row outside the subset and
sqrt(1 - reach |z|^2) for one inside. The row's slack is

    | |r| - g c0 | / (|z| + pace g),     negative if |r| is on the wrong side of g c0.

While |b - b0| < slack and |c - c0| < pace * slack, the row cannot cross the cut, and cannot have
the minimum deletion residual or the largest studentised one. A band holds the rows whose slack is
below its margin. Each band is drawn from the one above, and level 0 is all rows, so a row is
looked at O(log n) times in a search. A step whose bound fails moves up a level: the subsets are
always the textbook's.
"""

from typing import NamedTuple

import numpy as np

from fs_engine.families.linear.twins import Twins, find_twins, is_shielded
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.compiled import inner_kernel, inner_summing_kernel
from fs_engine.numerics.vectors import copy_into, fill_residuals

_ROWS_OVER_NEXT_BAND = 6  # The ratio of two bands' sizes. It changes speed, never a subset.
_BLOCK_ROWS = 512  # Few enough that a block of a column stays in the fastest cache.
_WIDEST_MARGIN = 1e6  # Ends the search for a margin when all the rows fit in the band.
_REACH_HEADROOM = 1.3  # A band is drawn for a larger `reach`, so that it outlasts a small rise.
_SHRINK_FOR_ROUNDING = 1 - 1e-6  # Bounds are tightened by far more than their rounding error.
_INFINITE_BITS = int(np.array(np.inf).view(np.int64))


class Bands(NamedTuple):
    """Level k has the slots `first[k]` to `first[k] + filled[k]`, in the order of their rows."""

    columns: Floats
    """The whitened predictors, then the residuals of the last refit: one column in each row."""
    length: Floats
    """|z|."""
    inside: Flags
    row: Ints
    slot_above: Ints
    size: Floats
    """The size of the current residual."""
    size_bits: Ints
    """`size` seen as integers, which keep its order and whose extremes vectorise."""
    first: Ints
    filled: Ints
    drawn_at: Floats
    margin: Floats
    pace: Floats
    """In units of a typical |z|."""
    lowest_cut: Floats
    highest_cut: Floats
    reach: Floats
    last_move: Ints
    """A band that leaves out twins is good until the search has made so many moves."""
    twins: Twins
    near: Ints
    """Room for the slots closest to the cut."""
    scratch: Floats


def empty_bands(columns: Columns) -> Bands:
    (width, n), p = columns.values.shape, columns.p
    smallest = 64 + 8 * p
    levels = max(0, round(np.log(n / smallest) / np.log(_ROWS_OVER_NEXT_BAND) + 0.3))
    room = np.geomspace(n, min(smallest, n), levels + 1).round().astype(np.int64)
    first = np.concatenate([[0], np.cumsum(room)])
    slots = int(first[-1])
    size = np.empty(slots)
    return Bands(
        columns=np.empty((width, slots)),
        length=np.empty(slots),
        inside=np.zeros(slots, np.bool_),
        row=np.arange(slots),
        slot_above=np.empty(slots, np.int64),
        size=size,
        size_bits=size.view(np.int64),
        first=first,
        filled=room,
        drawn_at=np.zeros((levels + 1, p)),
        margin=np.ones(levels + 1),
        pace=np.ones(levels + 1),
        lowest_cut=np.zeros(levels + 1),
        highest_cut=np.zeros(levels + 1),
        reach=np.zeros(levels + 1),
        last_move=np.full(levels + 1, np.iinfo(np.int64).max),
        twins=find_twins(columns.values[: p + 1]),
        near=np.empty(n + 1, np.int64),
        scratch=np.empty(n),
    )


@inner_kernel
def whiten(bands: Bands, values: Floats, inverse: Floats, coefficients: Floats) -> None:
    """Fill level 0, given the subset's R^-1 transposed and each later column's coefficients."""
    p, n = len(inverse), values.shape[1]
    for first in range(0, n, _BLOCK_ROWS):
        stop = min(first + _BLOCK_ROWS, n)
        length = bands.length[first:stop]
        length[:] = 0.0
        for j in range(p):
            z = bands.columns[j, first:stop]
            for k in range(j):
                bands.scratch[k] = -inverse[j, k] / inverse[j, j]
            fill_residuals(z, values, first, j, bands.scratch[:j])
            diagonal = inverse[j, j]
            for i in range(len(z)):
                z[i] *= diagonal
                length[i] += z[i] * z[i]
        for i in range(len(length)):
            length[i] = np.sqrt(length[i])
        for j in range(p, len(values)):
            fill_residuals(bands.columns[j, first:stop], values, first, j, coefficients[j - p])


@inner_summing_kernel
def _squared_drift(bands: Bands, level: int, shift: Floats) -> float:
    drift = 0.0
    for j in range(len(shift)):
        drift += (shift[j] - bands.drawn_at[level, j]) ** 2
    return drift


@inner_kernel
def deepest_within_drift(bands: Bands, depth: int, shift: Floats, reach: float) -> int:
    """The deepest level whose bounds on the fit still hold, as do those of all above it."""
    for level in range(1, depth + 1):
        drift = _squared_drift(bands, level, shift)
        if not (drift < bands.margin[level] ** 2 and reach <= bands.reach[level]):
            return level - 1
    return depth


@inner_kernel
def deepest_around(bands: Bands, depth: int, low: float, high: float, moves: int) -> int:
    """The deepest level that is good for residuals from `low` to `high`, with all above it."""
    for level in range(1, depth + 1):
        covers = bands.lowest_cut[level] <= low and high <= bands.highest_cut[level]
        if not covers or moves > bands.last_move[level]:
            return level - 1
    return depth


@inner_kernel
def measure(bands: Bands, level: int, shift: Floats) -> tuple[float, float]:
    """Update a level's residuals. Returns the largest inside the subset and the least outside."""
    first = bands.first[level]
    stop = first + bands.filled[level]
    for block in range(first, stop, _BLOCK_ROWS):
        out = bands.size[block : min(block + _BLOCK_ROWS, stop)]
        fill_residuals(out, bands.columns, block, len(shift), shift)
    bits, inside = bands.size_bits[first:stop], bands.inside[first:stop]
    largest, least = -1, _INFINITE_BITS
    for i in range(len(bits)):
        size = bits[i] & 0x7FFF_FFFF_FFFF_FFFF
        bits[i] = size
        largest = max(largest, size if inside[i] else -1)
        least = min(least, _INFINITE_BITS if inside[i] else size)
    worst = np.int64(largest).view(np.float64) if largest >= 0 else -np.inf
    return float(worst), float(np.int64(least).view(np.float64))


@inner_kernel
def _rows_at(bands: Bands, level: int) -> tuple[int, Floats, Floats, Flags]:
    """A level's first slot, and its part of `size`, `length` and `inside`."""
    first = bands.first[level]
    stop = first + bands.filled[level]
    return first, bands.size[first:stop], bands.length[first:stop], bands.inside[first:stop]


@inner_kernel
def list_near(bands: Bands, level: int, low: float, high: float, reach: float) -> int:
    """List in `near` the rows that might be above `low` if inside, or below `high` if outside."""
    first, size, length, inside = _rows_at(bands, level)
    gap = bands.scratch[: len(size)]
    low, high = max(low, 0.0) * _SHRINK_FOR_ROUNDING, high / _SHRINK_FOR_ROUNDING
    for i in range(len(size)):
        leverage = reach * length[i] * length[i]
        within = low * low * (1.0 - leverage) - size[i] * size[i]
        beyond = size[i] * size[i] - high * high * (1.0 + leverage)
        gap[i] = within if inside[i] else beyond
    near, count = bands.near, 0
    for i in range(len(gap)):
        near[np.uint64(count)] = first + i
        count += gap[i] <= 0.0
    return count


@inner_kernel
def _count_below(values: Floats, bound: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] < bound
    return count


@inner_kernel
def _widest_margin(slack: Floats, room: int, guess: float) -> float:
    """A margin with nearly `room` slacks below it, or 0. Counting is far cheaper than selecting."""
    fits, overflows = 0.0, np.inf
    for _ in range(12):
        guess = min(guess, _WIDEST_MARGIN)
        count = _count_below(slack, guess)
        if count > room:
            if overflows < np.inf and fits == 0.0 and _count_below(slack, 1e-300) > room * 3 // 4:
                return 0.0
            overflows = guess
        else:
            fits = guess
            if count > room * 3 // 4 or guess == _WIDEST_MARGIN:
                break
        guess *= (0.88 * room / (count + 1)) ** (1.0 if fits > 0.0 else 1.5)
        if not fits < guess < overflows:
            guess = np.sqrt(fits * overflows)
    return fits


@inner_kernel
def _next_pace(bands: Bands, level: int, shift: Floats, cut: float, typical: float) -> float:
    """Share a band's width between the cut and the fit as they have lately been using it."""
    moved = abs(cut - (bands.lowest_cut[level] + bands.highest_cut[level]) / 2)
    used = moved / (typical * np.sqrt(_squared_drift(bands, level, shift)) + 1e-300)
    bands.pace[level] = np.sqrt(bands.pace[level] * min(max(1.5 * used, 0.15), 10.0))
    return float(bands.pace[level] * typical)


@inner_kernel
def draw_below(
    bands: Bands, level: int, shift: Floats, cut: float, reach: float, m: int, moves: int
) -> bool:
    """Draw the next band from a level whose residuals are current."""
    first, size, length, inside = _rows_at(bands, level)
    slack = bands.scratch[: len(size)]
    below = level + 1
    target = bands.first[below]
    room = bands.first[below + 1] - target
    reach *= _REACH_HEADROOM
    pace = _next_pace(bands, below, shift, cut, np.sqrt(len(shift) / m))
    for i in range(len(size)):
        side = -1.0 if inside[i] else 1.0
        stretch = np.sqrt(max(1.0 + side * reach * length[i] * length[i], 0.0))
        slack[i] = side * (size[i] - stretch * cut) / (length[i] + pace * stretch)
    if len(bands.twins.order):
        shield = int(room**0.8) // 4
        bands.last_move[below] = moves + shield - 1
        for i in range(len(slack)):
            if is_shielded(bands.twins, bands.inside, bands.row[first + i], shield):
                slack[i] = np.inf
    margin = _widest_margin(slack, room - 1, bands.margin[below])
    if margin == 0.0:
        return False
    above, count = bands.slot_above[target : target + room], 0
    for i in range(len(slack)):
        above[np.uint64(count)] = first + i
        count += slack[i] < margin
    above = above[:count]
    for j in range(len(bands.columns)):
        source, column = bands.columns[j], bands.columns[j, target : target + count]
        for i in range(count):
            column[i] = source[np.uint64(above[i])]
    for i in range(count):
        slot, parent = np.uint64(target + i), np.uint64(above[i])
        bands.length[slot], bands.size[slot] = bands.length[parent], bands.size[parent]
        bands.inside[slot], bands.row[slot] = bands.inside[parent], bands.row[parent]
    margin *= _SHRINK_FOR_ROUNDING
    copy_into(bands.drawn_at[below], shift)
    bands.filled[below], bands.margin[below], bands.reach[below] = count, margin, reach
    bands.lowest_cut[below], bands.highest_cut[below] = cut - pace * margin, cut + pace * margin
    return True

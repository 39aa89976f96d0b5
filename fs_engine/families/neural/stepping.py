"""The compiled steps of a network's search."""

from typing import NamedTuple

import numpy as np

from fs_engine.inference.added_variable import deletion_tests
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.compiled import kernel
from fs_engine.numerics.network.layers import Layers, fill_residual, root_of
from fs_engine.numerics.network.tangent import (
    Data,
    Tangent,
    add_rows,
    fill_leverage,
    linearise,
    marquardt,
    project,
)
from fs_engine.numerics.vectors import kth_smallest

SERIES = ("squares", "squares_outside", "spread", "df", "converged", "mdr", "t", "f", "f_columns")
_SQUARES, _OUTSIDE, _SPREAD, _DF, _CONVERGED, _MDR, _T, _F, _F_COLUMNS = range(len(SERIES))
_TOLERANCE = 0.5


class Walk(NamedTuple):
    m: Ints
    members: Flags
    """The subset of each step, a row each."""
    rows: Ints
    """Scratch in three rows: the subset and then the other rows; those entering; those leaving."""
    scratch: Floats
    """One entry a row."""
    cross: Floats
    """One row for each of e and W, and one more for their sums of squares."""
    series: Floats
    """One row for each of `SERIES`, one column a step."""


@kernel
def choose(walk: Walk, residual: Floats, step: int) -> tuple[int, int]:
    """Make a step's subset from the last step's residual. Returns how many rows enter and leave."""
    m, rows, sizes = walk.m[step], walk.rows, walk.scratch
    before, now = walk.members[max(step - 1, 0)], walk.members[step]
    for row in range(len(residual)):
        sizes[row] = abs(residual[row])
    cut = kth_smallest(sizes, m - 1)
    ties = m
    for row in range(len(residual)):
        ties -= abs(residual[row]) < cut
    inside = entering = leaving = 0
    for row in range(len(residual)):
        member = abs(residual[row]) < cut
        if abs(residual[row]) == cut and ties > 0:
            member, ties = True, ties - 1
        rows[0, inside if member else min(m + row - inside, len(residual) - 1)] = row
        inside += member
        if member and not before[row]:
            rows[1, entering], entering = row, entering + 1
        elif before[row] and not member:
            rows[2, leaving], leaving = row, leaving + 1
        now[row] = member
    return entering, leaving


@kernel
def _record(layers: Layers, tangent: Tangent, data: Data, walk: Walk, step: int) -> None:
    m, series, cross, residual, y = walk.m[step], walk.series, walk.cross, data.residual, data.y
    subset, others = walk.rows[0, :m], walk.rows[0, m:]
    squares = series[_SQUARES, step] = fill_residual(
        layers, data.X, y, data.roots, subset, residual
    )
    series[_OUTSIDE, step] = fill_residual(layers, data.X, y, data.roots, others, residual)
    df = series[_DF, step] = project(layers.weights, tangent, data.guards.shape[1], cross)
    if data.added.shape[1]:
        controls = len(tangent.factor)
        for j in range(len(cross) - 1):
            cross[-1, j] = tangent.gram[controls + j, controls + j]
        if cross[0, 0] > m * 1e-22:  # Else the fit is exact, and the residual is rounding.
            t, f, tested = deletion_tests(cross[:-1], cross[-1], m - df + 1e-6)
            series[_T, step], series[_F, step], series[_F_COLUMNS, step] = t, f, tested
        return
    count = total = total_squares = 0.0
    for row in subset:
        weight = root_of(data.roots, row) ** 2
        count, total = count + weight, total + weight * y[row]
        total_squares += weight * y[row] * y[row]
    series[_SPREAD, step] = total_squares - total * total / count
    fill_leverage(layers, tangent, data, others, walk.scratch)
    least = np.inf
    for row in others:
        least = min(least, residual[row] ** 2 / (1.0 + walk.scratch[row]))
    series[_MDR, step] = np.sqrt(least * (m - df) / squares)


@kernel
def take_steps(
    layers: Layers,
    tangent: Tangent,
    data: Data,
    walk: Walk,
    first: int,
    stop: int,
    iterations: int,
    slots: Ints,
    weights: Floats,
) -> None:
    """Choose each step's subset, refit, and record. With no iterations, only record.

    A step whose slot is not negative keeps its `weights` there.
    """
    for step in range(first, stop):
        subset = walk.rows[0, : walk.m[step]]
        entering, leaving = choose(walk, data.residual, step) if iterations else (len(subset), 0)
        if step > 0 and 2 * (entering + leaving) < len(subset):
            add_rows(layers, tangent, data, walk.rows[1, :entering], 1.0)
            add_rows(layers, tangent, data, walk.rows[2, :leaving], -1.0)
        else:
            linearise(layers, tangent, data, subset)
        if iterations:
            converged = marquardt(layers, tangent, data, subset, iterations, _TOLERANCE)
            walk.series[_CONVERGED, step] = converged
        _record(layers, tangent, data, walk, step)
        if slots[step] >= 0:
            for j in range(weights.shape[1]):
                weights[slots[step], j] = layers.weights[j]

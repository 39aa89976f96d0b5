"""The steps between two refits, at which a network is a ridge regression on its Jacobian."""

from typing import NamedTuple

import numpy as np

from fs_engine.inference.added_variable import deletion_tests
from fs_engine.numerics.algebra import ONE, ZERO, add_combination
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.compiled import inner_kernel, kernel
from fs_engine.numerics.network.layers import Layers
from fs_engine.numerics.network.tangent import Data, Tangent, fill_block
from fs_engine.numerics.vectors import add_multiple, dot

SERIES = ("df", "t", "f", "f_columns")
# Rows whose Jacobian is computed together: the width to which `forward` pads a block anyway.
_BLOCK = 32


class RidgeState(NamedTuple):
    """The regression of e and W on the controls. Its coefficients are the tangent's `solutions`."""

    root: Floats
    """S, where S'S is the inverse of A."""
    shift: Floats
    """What the penalty adds to each coefficient of e before it squares it."""
    cross: Floats
    """The upper triangle of the residuals' cross-products, with the penalty's."""
    sizes: Floats
    """The sums of squares of e and W."""
    counts: Floats
    """The rows, and the degrees of freedom."""


@kernel
def count_until_moved(
    layers: Layers, tangent: Tangent, data: Data, rows: Ints, limit: float
) -> int:
    """After `project`: how many of these rows it takes to pull the fit further than `limit`.

    Their pull is g'A^-1 g, with g = J'e: the numerator of Cook's distance. Each row's e is shrunk
    for its leverage, so that alone it pulls by the fall in loss that a refit would bring. The
    guards, which know the predictor under test, have no part in it.
    """
    controls, block = len(tangent.factor), tangent.block
    gradient, whitened = np.zeros(controls - data.guards.shape[1]), np.empty((controls, _BLOCK))
    for first in range(0, len(rows), _BLOCK):
        some = rows[first : first + _BLOCK]
        width = fill_block(layers, tangent, data, some)
        for i in range(len(gradient)):
            for r in range(width):
                whitened[i, r] = 0.0
            add_combination(whitened[i], block[: i + 1], tangent.inverse[i], ZERO, ONE, width)
        for r in range(len(some)):
            variance, pull = 1.0, 0.0
            for i in range(len(gradient)):
                variance += whitened[i, r] ** 2
            residual = block[controls, r] / np.sqrt(variance)
            for i in range(len(gradient)):
                gradient[i] += whitened[i, r] * residual
                pull += gradient[i] ** 2
            if not pull <= limit:
                return first + r + 1
    return len(rows)


@kernel
def _add_penalty(cross: Floats, tangent: Tangent, shift: Floats, sign: float) -> None:
    shifted, weighted = tangent.solutions.copy(), np.empty(len(shift))
    add_multiple(shifted[0], 1.0, shift)
    for u in range(len(shifted)):
        for j in range(len(shift)):
            weighted[j] = tangent.vectors[0, j] * shifted[u, j]
        for v in range(u, len(shifted)):
            cross[u, v] += sign * dot(weighted, shifted[v])


@kernel
def regression_of(
    weights: Floats, tangent: Tangent, guards: int, rows: int, df: float
) -> RidgeState:
    """After `project`, which gave `df`."""
    controls, shift = len(tangent.factor), np.zeros(len(tangent.factor))
    n_weights, cross, sizes = controls - guards, tangent.cross.copy(), np.empty(len(tangent.cross))
    for j in range(n_weights):
        weight = len(weights) - n_weights + j
        pull = tangent.decay[weight] * (weights[weight] - tangent.anchor[weight])
        shift[j] = pull / tangent.vectors[0, j]
    for v in range(len(sizes)):
        sizes[v] = tangent.gram[controls + v, controls + v]
    _add_penalty(cross, tangent, shift, 1.0)
    return RidgeState(tangent.inverse.copy(), shift, cross, sizes, np.array([rows, df]))


@kernel
def fill_tests(tangent: Tangent, regression: RidgeState, figures: Floats) -> None:
    """One figure for each of `SERIES`."""
    _, shift, cross, sizes, counts = regression
    left, m, df = cross.copy(), counts[0], counts[1]
    _add_penalty(left, tangent, shift, -1.0)
    figures[0] = df
    if left[0, 0] > m * 1e-22:  # Else the fit is exact, and the residual is rounding.
        figures[1], figures[2], figures[3] = deletion_tests(left, sizes, m - df + 1e-6)


@inner_kernel
def _update_root(root: Floats, row: Floats, whitened: Floats, gain: Floats) -> float:
    """Potter's update for one more row. Sets `gain` to A^-1 row, and returns 1 + its leverage."""
    for i in range(len(root)):
        whitened[i] = dot(root[i], row)
    for j in range(len(gain)):
        gain[j] = 0.0
    add_combination(gain, root, whitened, ZERO, ONE, len(gain))
    variance = 1.0 + dot(whitened, whitened)
    scale = -1.0 / (variance + np.sqrt(variance))
    for i in range(len(root)):
        add_multiple(root[i], scale * whitened[i], gain)
    return variance


@kernel
def take_steps(
    layers: Layers, tangent: Tangent, data: Data, regression: RidgeState, rows: Ints, out: Floats
) -> None:
    """Add these rows one at a time, and fill a row of `out` with the tests after each."""
    root, _, cross, sizes, counts = regression
    block, solutions, ridge = tangent.block, tangent.solutions, tangent.vectors[0]
    controls, width = root.shape
    row, gain, scratch = np.zeros(width), np.empty(width), np.empty(controls)
    left = np.empty(len(solutions))
    for first in range(0, len(rows), _BLOCK):
        some = rows[first : first + _BLOCK]
        fill_block(layers, tangent, data, some)
        for r in range(len(some)):
            for j in range(controls):
                row[j] = block[j, r]
            variance = _update_root(root, row, scratch, gain)
            for v in range(len(solutions)):
                sizes[v] += block[controls + v, r] ** 2
                left[v] = block[controls + v, r] - dot(solutions[v], row)
                add_multiple(solutions[v], left[v] / variance, gain)
                for u in range(v + 1):
                    cross[u, v] += left[u] * left[v] / variance
            for j in range(controls):
                scratch[j] = ridge[j] * gain[j]
            counts[0] += 1.0
            counts[1] += dot(scratch, gain) / variance
            fill_tests(tangent, regression, out[first + r])

"""The network's output and its derivatives, a block of rows at a time.

The output is a linear path from the inputs plus a weighted sum of the last hidden layer. The
weights lie flat in this order: each hidden layer's, a unit at a time with its bias first; the
last hidden layer's weights in the output; the intercept and the linear path.
"""

from typing import NamedTuple

import numpy as np

from fs_engine.numerics.algebra import ONE, ZERO, add_combination, add_products
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.compiled import inner_kernel

BLOCK = 256  # Rows computed together: few enough that all units' values stay in the cache.
ACTIVATIONS = ("tanh", "logistic", "relu")
_TANH, _RELU = 0, 2  # Places in ACTIVATIONS, since a kernel compares numbers faster than text.
_LANES = 32  # Blocks are padded to a multiple of this, so vectorised loops have no remainder.


def new_block(rows: int) -> Floats:
    """Rows begin on cache lines, and a spare line keeps them out of each other's cache sets."""
    width = BLOCK + 8
    memory = np.zeros(rows * width + 8)
    first = -memory.ctypes.data % 64 // 8
    return memory[first : first + rows * width].reshape(rows, width)


class Layers(NamedTuple):
    edges: Ints
    """Where each layer's rows of `units` begin, the inputs' first: a constant, then its units."""
    activation: int
    weights: Floats
    units: Floats
    """The block's values at each unit, and in the last row its output. Padding holds 0."""
    slopes: Floats
    """For each unit, the output's derivative in that unit's input, times the last row."""


@inner_kernel
def _tanh(x: float) -> float:
    """A Padé form at x / 8, doubled three times. Unlike libm's, it can be vectorised."""
    u = min(max(x, -20.0), 20.0) * 0.125
    v = u * u
    p = u * (135135.0 + v * (17325.0 + v * (378.0 + v)))
    q = 135135.0 + v * (62370.0 + v * (3150.0 + v * 28.0))
    p, q = 2.0 * p * q, p * p + q * q
    p, q = 2.0 * p * q, p * p + q * q
    return 2.0 * p * q / (p * p + q * q)


@inner_kernel
def forward(layers: Layers, X: Floats, rows: Ints) -> int:
    """Fill `units` for at most `BLOCK` rows. Returns their number with the padding."""
    edges, activation, weights, units, _ = layers
    count = len(rows)
    width = (count + _LANES - 1) // _LANES * _LANES
    for r in range(count):
        row = rows[r]
        for j in range(X.shape[1]):
            units[1 + j, r] = X[row, j]
    for j in range(edges[1]):
        for r in range(count, width):
            units[j, r] = 0.0
    for layer in range(len(edges) - 1):
        for r in range(width):
            units[edges[layer], r] = 1.0 if r < count else 0.0
    at = ZERO
    for layer in range(1, len(edges) - 1):
        below = units[edges[layer - 1] : edges[layer]]
        for unit in range(edges[layer] + 1, edges[layer + 1]):
            values = units[unit]
            for r in range(width):
                values[r] = 0.0
            add_combination(values, below, weights, at, ONE, width)
            at += len(below)
            if activation == _TANH:
                for r in range(width):
                    values[r] = _tanh(values[r])
            elif activation == _RELU:
                for r in range(width):
                    values[r] = max(values[r], 0.0)
            else:
                for r in range(width):
                    values[r] = 0.5 * (units[0, r] + _tanh(0.5 * values[r]))
    output = units[-1]
    for r in range(width):
        output[r] = 0.0
    add_combination(output, units[first_of_last_layer(edges) : -1], weights, at, ONE, width)
    add_combination(output, units[: edges[1]], weights, len(weights) - edges[1], ONE, width)
    return width


@inner_kernel
def first_of_last_layer(edges: Ints) -> int:
    """The row of `units` where the hidden units that feed the output begin."""
    return int(edges[-2] + 1 if len(edges) > 2 else edges[-1])


@inner_kernel
def _backward(layers: Layers, width: int) -> None:
    """Fill `slopes` from its last row, after `forward`."""
    edges, activation, weights, units, slopes = layers
    above = slopes[len(slopes) - 1 :]
    at = len(weights) - edges[1] - (edges[-1] - edges[-2])
    for layer in range(len(edges) - 2, 0, -1):
        size = edges[layer + 1] - edges[layer]
        for unit in range(1, size):
            slope, values = slopes[edges[layer] + unit], units[edges[layer] + unit]
            for r in range(width):
                slope[r] = 0.0
            add_combination(slope, above, weights, at + unit, size, width)
            if activation == _TANH:
                for r in range(width):
                    slope[r] *= 1.0 - values[r] * values[r]
            elif activation == _RELU:
                for r in range(width):
                    slope[r] *= 1.0 if values[r] > 0.0 else 0.0
            else:
                for r in range(width):
                    slope[r] *= values[r] * (1.0 - values[r])
        above = slopes[edges[layer] + 1 : edges[layer + 1]]
        # The output has no bias among its weights on the last layer, hence the 1.
        at += (layer == len(edges) - 2) - len(above) * (edges[layer] - edges[layer - 1])


@inner_kernel
def fill_jacobian(layers: Layers, jacobian: Floats, width: int) -> None:
    """After `forward`: the output's derivative in all the weights, or in the output's own."""
    edges, _, weights, units, slopes = layers
    at = 0
    if len(jacobian) == len(weights):
        for r in range(width):
            slopes[-1, r] = 1.0
        _backward(layers, width)
        for layer in range(1, len(edges) - 1):
            for unit in range(edges[layer] + 1, edges[layer + 1]):
                for source in range(edges[layer - 1], edges[layer]):
                    for r in range(width):
                        jacobian[at, r] = slopes[unit, r] * units[source, r]
                    at += 1
    for first, stop in ((first_of_last_layer(edges), edges[-1]), (ZERO, edges[1])):
        for source in range(first, stop):
            for r in range(width):
                jacobian[at, r] = units[source, r]
            at += 1


@inner_kernel
def root_of(roots: Floats, row: int) -> float:
    """Of a row's sample weight. With no weights, `roots` is empty."""
    return float(roots[row]) if len(roots) else 1.0


@inner_kernel
def fill_residual(
    layers: Layers, X: Floats, y: Floats, roots: Floats, rows: Ints, residual: Floats
) -> float:
    """Set `residual` at these rows, and return its sum of squares there."""
    squares, output = 0.0, layers.units[-1]
    for first in range(0, len(rows), BLOCK):
        block = rows[first : first + BLOCK]
        forward(layers, X, block)
        for r in range(len(block)):
            value = residual[block[r]] = (y[block[r]] - output[r]) * root_of(roots, block[r])
            squares += value * value
    return squares


@inner_kernel
def add_gradient(
    layers: Layers, X: Floats, y: Floats, roots: Floats, rows: Ints, gradient: Floats
) -> float:
    """Add the gradient of these rows' sum of squared residuals, and return that sum."""
    edges, _, _, units, slopes = layers
    squares, error = 0.0, slopes[len(slopes) - 1 :]
    for first in range(0, len(rows), BLOCK):
        block = rows[first : first + BLOCK]
        width = forward(layers, X, block)
        for r in range(width):
            error[0, r] = 0.0
        for r in range(len(block)):
            root = root_of(roots, block[r])
            weighted = (units[-1, r] - y[block[r]]) * root
            error[0, r] = weighted * root
            squares += weighted * weighted
        _backward(layers, width)
        at = 0
        for layer in range(1, len(edges) - 1):
            below = units[edges[layer - 1] : edges[layer]]
            above = slopes[edges[layer] + 1 : edges[layer + 1]]
            add_products(gradient[at:], above, below, width, 2.0, ZERO)
            at += len(above) * len(below)
        last = units[first_of_last_layer(edges) : -1]
        add_products(gradient[at:], error, last, width, 2.0, ZERO)
        add_products(gradient[at + len(last) :], error, units[: edges[1]], width, 2.0, ZERO)
    return squares

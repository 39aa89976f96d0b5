"""The network as a linear model in its Jacobian: Levenberg-Marquardt steps, leverage and tests.

With J the Jacobian on the subset and D the decay, A = J'J + D and the hat matrix is J A^-1 J'.
J is never held whole: blocks of it are summed into cross-products with the residual e and the
added columns W. The *controls* are J's columns: all of them, or in a large network those of the
output's own weights. The tests may have further controls, the *guards*, which follow J.
"""

from typing import NamedTuple

from fs_engine.numerics.algebra import (
    ONE,
    ZERO,
    add_combination,
    add_products,
    cholesky,
    invert,
    solve,
)
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.compiled import kernel, summing_kernel
from fs_engine.numerics.network.layers import BLOCK, Layers, fill_jacobian, fill_residual, forward

# Keeps A positive where the subset does not determine a weight, as for a level that it lacks.
_RELATIVE_RIDGE = 1e-12
_LEAST_RIDGE = 1e-12
_DAMPING_RANGE = (1e-4, 1e12)
_TRIALS = 8
MOST_ROWS_FOR_TOLERANCE = 1_000


class Data(NamedTuple):
    """Standardised data."""

    X: Floats
    y: Floats
    roots: Floats
    """Of the sample weights, or empty."""
    guards: Floats
    added: Floats
    residual: Floats
    """Scratch, one entry a row."""


class Tangent(NamedTuple):
    anchor: Floats
    """The initial weights, towards which they decay."""
    decay: Floats
    """For each weight; 0 on the linear path."""
    block: Floats
    """J, the guards, e and W for a block of rows, and a row of scratch."""
    gram: Floats
    """The lower triangle of the cross-products of the rows of `block`."""
    factor: Floats
    inverse: Floats
    """Of `factor`."""
    solutions: Floats
    """The coefficients on the controls of e and of each column of W."""
    vectors: Floats
    """Scratch: the ridge, the weights before a trial step, and the damping in its first cell."""


@kernel
def _fill_block(layers: Layers, tangent: Tangent, data: Data, rows: Ints) -> int:
    controls, block = len(tangent.factor), tangent.block
    width = forward(layers, data.X, rows)
    (_, y, roots, guards, added, _), output = data, layers.units[-1]
    own = controls - guards.shape[1]
    fill_jacobian(layers, block[:own], width)
    for r in range(len(rows)):
        for j in range(guards.shape[1]):
            block[own + j, r] = guards[rows[r], j]
        block[controls, r] = y[rows[r]] - output[r]
        for j in range(added.shape[1]):
            block[controls + 1 + j, r] = added[rows[r], j]
    for j in range(len(block) - 1 if len(roots) else 0):
        for r in range(len(rows)):
            block[j, r] *= roots[rows[r]]
    for j in range(own, len(block)):
        for r in range(len(rows), width):
            block[j, r] = 0.0
    return width


@kernel
def add_rows(layers: Layers, tangent: Tangent, data: Data, rows: Ints, sign: float) -> None:
    """Add rows to the cross-products, or take them out."""
    columns, gram = tangent.block[:-1], tangent.gram.reshape(-1)
    for first in range(0, len(rows), BLOCK):
        width = _fill_block(layers, tangent, data, rows[first : first + BLOCK])
        add_products(gram, columns, columns, width, sign, ONE)


@kernel
def linearise(layers: Layers, tangent: Tangent, data: Data, rows: Ints) -> None:
    """Compute the cross-products of these rows at the present weights."""
    gram = tangent.gram.reshape(-1)
    for i in range(len(gram)):
        gram[i] = 0.0
    add_rows(layers, tangent, data, rows, 1.0)


@kernel
def _gauss_newton(weights: Floats, tangent: Tangent, own: int, size: int, damping: float) -> float:
    """Factor A, put the step in `solutions[0]`, and return the fall in loss that it promises.

    Uses the first `size` controls, of which `own` belong to the last so many weights.
    """
    anchor, decay, _, gram, factor, _, solutions, vectors = tangent
    for j in range(size):
        weight = len(weights) - own + j
        vectors[0, j] = _RELATIVE_RIDGE * abs(gram[j, j]) + _LEAST_RIDGE
        solutions[0, j] = gram[len(factor), j]
        if j < own and decay[weight] > 0.0:
            vectors[0, j] += decay[weight] + damping
            solutions[0, j] -= decay[weight] * (weights[weight] - anchor[weight])
    cholesky(factor[:size], gram, vectors[0])
    return solve(factor[:size], solutions[0])


@kernel
def penalty(weights: Floats, anchor: Floats, decay: Floats) -> float:
    total = 0.0
    for j in range(len(weights)):
        total += decay[j] * (weights[j] - anchor[j]) ** 2
    return total


@kernel
def marquardt(
    layers: Layers, tangent: Tangent, data: Data, rows: Ints, iterations: int, tolerance: float
) -> bool:
    """Improve the weights. The cross-products are of these rows, both before and after.

    Returns whether the fit converged: a further step promises to lower the penalised sum of
    squares by less than `tolerance` times one row's share of it, or a thousandth if that is more.
    """
    weights, anchor, decay = layers.weights, tangent.anchor, tangent.decay
    step, before, damping = tangent.solutions[0], tangent.vectors[1], tangent.vectors[2]
    size, controls = len(weights), len(tangent.factor)
    share = tolerance / min(len(rows), MOST_ROWS_FOR_TOLERANCE)
    for iteration in range(iterations + 1):
        loss = tangent.gram[controls, controls] + penalty(weights, anchor, decay)
        for j in range(size):
            before[j] = weights[j]
        for trial in range(_TRIALS + 1):
            promised = _gauss_newton(weights, tangent, size, size, damping[0])
            if iteration > 0 and trial == 0 and promised <= share * loss + 1e-24:
                return True
            if iteration == iterations or trial == _TRIALS:
                if iteration > 0:
                    return False
                break
            for j in range(size):
                weights[j] += step[j]
            squares = fill_residual(layers, data.X, data.y, data.roots, rows, data.residual)
            gain = (loss - squares - penalty(weights, anchor, decay)) / promised
            if gain > 0.0:
                factor = 0.4 if gain > 0.6 else 1.0 if gain > 0.25 else 2.0
                damping[0] = max(damping[0] * factor, _DAMPING_RANGE[0])
                break
            for j in range(size):
                weights[j] = before[j]
            damping[0] = min(damping[0] * 4.0, _DAMPING_RANGE[1])
        linearise(layers, tangent, data, rows)
    return False


@summing_kernel
def project(weights: Floats, tangent: Tangent, guards: int, cross: Floats) -> float:
    """Regress e and W on the controls. Fills `cross` with what is left, and returns trace(H).

    For columns u and v with coefficients a and b, what is left is u'v - a'J'v - b'J'u + a'J'Jb.
    As Ab = J'v for a column of W, that is u'v - b'J'u - a'Db. The residual takes one more step,
    which makes the tests indifferent to how far the fit had converged.
    """
    anchor, decay, _, gram, factor, inverse, solutions, vectors = tangent
    controls, ridge = len(factor), vectors[0]
    own = controls - guards
    _gauss_newton(weights, tangent, own, controls, 0.0)
    for v in range(len(solutions)):
        if v > 0:
            for j in range(controls):
                solutions[v, j] = gram[controls + v, j]
            solve(factor, solutions[v])
        for u in range(v + 1):
            left = gram[controls + v, controls + u]
            for j in range(controls):
                left -= solutions[v, j] * (gram[controls + u, j] + ridge[j] * solutions[u, j])
            cross[u, v] = left
    for j in range(own):
        weight = len(weights) - own + j
        cross[0, 0] -= solutions[0, j] * decay[weight] * (weights[weight] - anchor[weight])
    invert(inverse, factor)
    df = float(controls)
    for i in range(controls):
        for j in range(i + 1):
            df -= ridge[j] * inverse[i, j] * inverse[i, j]
    return df


@kernel
def fill_partials(
    layers: Layers, tangent: Tangent, data: Data, rows: Ints, residuals: Floats
) -> None:
    """After `project`: e and W less their fit on the controls, one to a row of `residuals`."""
    controls, block, fitted = len(tangent.factor), tangent.block, tangent.block[-1]
    for first in range(0, len(rows), BLOCK):
        some = rows[first : first + BLOCK]
        width = _fill_block(layers, tangent, data, some)
        for v in range(len(residuals)):
            for r in range(width):
                fitted[r] = 0.0
            add_combination(fitted, block[:controls], tangent.solutions[v], ZERO, ONE, width)
            for r in range(len(some)):
                residuals[v, some[r]] = block[controls + v, r] - fitted[r]


@kernel
def fill_leverage(
    layers: Layers, tangent: Tangent, data: Data, rows: Ints, leverage: Floats
) -> None:
    """After `project`: set `leverage` to J_i' A^-1 J_i at these rows."""
    controls, block, whitened = len(tangent.factor), tangent.block, tangent.block[-1]
    for first in range(0, len(rows), BLOCK):
        some = rows[first : first + BLOCK]
        width = _fill_block(layers, tangent, data, some)
        total = block[controls]
        for r in range(width):
            total[r] = whitened[r] = 0.0
        for i in range(controls):
            add_combination(whitened, block[: i + 1], tangent.inverse[i], ZERO, ONE, width)
            for r in range(width):
                total[r] += whitened[r] * whitened[r]
                whitened[r] = 0.0
        for r in range(len(some)):
            leverage[some[r]] = total[r]

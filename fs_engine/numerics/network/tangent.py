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
from fs_engine.numerics.compiled import inner_kernel, inner_summing_kernel
from fs_engine.numerics.network.layers import BLOCK, Layers, fill_jacobian, forward
from fs_engine.numerics.vectors import add_multiple, copy_into

# Keeps A positive where the subset does not determine a weight, as for a level that it lacks.
_RELATIVE_RIDGE, _LEAST_RIDGE = 1e-12, 1e-12
_DAMPING_RANGE = (1e-4, 1e12)  # From almost a Gauss-Newton step to almost no step.
_TRIALS_A_STEP = 8  # Each failure quadruples the damping, so the last is 16,384 times the first.
_LOSS_ROUNDING = 1e-13  # Relative. A smaller promised fall could not be observed.
EXACT_LOSS = 1e-24  # The square of a standardised residual that is only rounding.


class Data(NamedTuple):
    """Standardised data."""

    X: Floats
    y: Floats
    roots: Floats
    """Of the sample weights, or empty."""
    guards: Floats
    added: Floats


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
    cross: Floats
    """The upper triangle of the cross-products of what the controls leave of e and W."""
    vectors: Floats
    """Scratch: the ridge, the weights before a trial step, and the damping in its first cell."""


@inner_kernel
def fill_block(layers: Layers, tangent: Tangent, data: Data, rows: Ints) -> int:
    """For at most `BLOCK` rows. Returns their number with the padding."""
    controls, block = len(tangent.factor), tangent.block
    width = forward(layers, data.X, rows)
    (_, y, roots, guards, added), output = data, layers.units[-1]
    n_weights = controls - guards.shape[1]
    fill_jacobian(layers, block[:n_weights], width)
    for r in range(len(rows)):
        for j in range(guards.shape[1]):
            block[n_weights + j, r] = guards[rows[r], j]
        block[controls, r] = y[rows[r]] - output[r]
        for j in range(added.shape[1]):
            block[controls + 1 + j, r] = added[rows[r], j]
    for j in range(len(block) - 1 if len(roots) else 0):
        for r in range(len(rows)):
            block[j, r] *= roots[rows[r]]
    for j in range(n_weights, len(block)):
        for r in range(len(rows), width):
            block[j, r] = 0.0
    return width


@inner_kernel
def linearise(layers: Layers, tangent: Tangent, data: Data, rows: Ints) -> None:
    """Compute the cross-products of these rows at the present weights."""
    columns, gram = tangent.block[:-1], tangent.gram.reshape(-1)
    for i in range(len(gram)):
        gram[i] = 0.0
    for first in range(0, len(rows), BLOCK):
        width = fill_block(layers, tangent, data, rows[first : first + BLOCK])
        add_products(gram, columns, columns, width, 1.0, ONE)


@inner_kernel
def gauss_newton(
    weights: Floats, tangent: Tangent, n_weights: int, size: int, damping: float
) -> float:
    """Factor A, put the step in `solutions[0]`, and return the fall in loss that it promises.

    Uses the first `size` controls, whose first `n_weights` belong to the network's last weights.
    """
    anchor, decay, _, gram, factor, _, solutions, _, vectors = tangent
    for j in range(size):
        weight = len(weights) - n_weights + j
        vectors[0, j] = _RELATIVE_RIDGE * abs(gram[j, j]) + _LEAST_RIDGE
        solutions[0, j] = gram[len(factor), j]
        if j < n_weights and decay[weight] > 0.0:
            vectors[0, j] += decay[weight] + damping
            solutions[0, j] -= decay[weight] * (weights[weight] - anchor[weight])
    cholesky(factor[:size], gram, vectors[0])
    return solve(factor[:size], solutions[0])


@inner_kernel
def penalty(weights: Floats, anchor: Floats, decay: Floats) -> float:
    total = 0.0
    for j in range(len(weights)):
        total += decay[j] * (weights[j] - anchor[j]) ** 2
    return total


@inner_kernel
def penalised_loss(weights: Floats, tangent: Tangent) -> float:
    """After `linearise`: the penalised sum of squares."""
    controls = len(tangent.factor)
    return float(tangent.gram[controls, controls] + penalty(weights, tangent.anchor, tangent.decay))


@inner_kernel
def solve_output(layers: Layers, output: Tangent, data: Data, rows: Ints) -> float:
    """Give the output its best weights, in which it is linear. Returns the penalised loss."""
    weights, size = layers.weights, len(output.factor)
    linearise(layers, output, data, rows)
    fall = gauss_newton(weights, output, size, size, _DAMPING_RANGE[0])
    loss = penalised_loss(weights, output) - fall
    for j in range(size):
        weights[len(weights) - size + j] += output.solutions[0, j]
    return loss


@inner_kernel
def _iterate(
    layers: Layers, whole: Tangent, output: Tangent, data: Data, rows: Ints, loss: float
) -> tuple[float, float]:
    """One iteration from weights with this loss. Returns the new loss, and the fall it promised.

    Each trial step is judged with the output's weights solved anew (variable projection), which
    takes about a third of the iterations.
    """
    weights, size = layers.weights, len(layers.weights)
    step, before, damping = whole.solutions[0], whole.vectors[1], whole.vectors[2]
    linearise(layers, whole, data, rows)
    copy_into(before, weights)
    for _ in range(_TRIALS_A_STEP):
        promised = gauss_newton(weights, whole, size, size, damping[0])
        if not promised > _LOSS_ROUNDING * abs(loss):
            break
        add_multiple(weights, 1.0, step)
        reached = solve_output(layers, output, data, rows)
        gain = (loss - reached) / promised
        if gain > 0.0:
            factor = 0.4 if gain > 0.6 else 1.0 if gain > 0.25 else 2.0
            damping[0] = max(damping[0] * factor, _DAMPING_RANGE[0])
            return reached, promised
        copy_into(weights, before)
        damping[0] = min(damping[0] * 4.0, _DAMPING_RANGE[1])
    return loss, 0.0


@inner_kernel
def marquardt(
    layers: Layers, whole: Tangent, output: Tangent, data: Data, rows: Ints, most: int, share: float
) -> tuple[float, bool]:
    """Returns the penalised loss, and whether an iteration promised less than this share of it."""
    loss = solve_output(layers, output, data, rows)
    for _ in range(most):
        loss, promised = _iterate(layers, whole, output, data, rows, loss)
        if promised <= share * loss + EXACT_LOSS:
            return loss, True
    return loss, False


@inner_summing_kernel
def project(weights: Floats, tangent: Tangent, guards: int) -> float:
    """Regress e and W on the controls. Fills `cross` with what is left, and returns trace(H).

    For columns u and v with coefficients a and b, what is left is u'v - a'J'v - b'J'u + a'J'Jb.
    As Ab = J'v for a column of W, that is u'v - b'J'u - a'Db. The residual takes one more step,
    which makes the tests indifferent to how far the fit had converged.
    """
    anchor, decay, _, gram, factor, inverse, solutions, cross, vectors = tangent
    controls, ridge = len(factor), vectors[0]
    n_weights = controls - guards
    gauss_newton(weights, tangent, n_weights, controls, 0.0)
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
    pull = 0.0
    for j in range(n_weights):
        weight = len(weights) - n_weights + j
        pull += solutions[0, j] * decay[weight] * (weights[weight] - anchor[weight])
    cross[0, 0] -= pull
    invert(inverse, factor)
    df = float(controls)
    for i in range(controls):
        for j in range(i + 1):
            df -= ridge[j] * inverse[i, j] * inverse[i, j]
    return df


@inner_kernel
def fill_partials(
    layers: Layers, tangent: Tangent, data: Data, rows: Ints, residuals: Floats
) -> None:
    """After `project`: e and W less their fit on the controls, one to a row of `residuals`."""
    controls, block, fitted = len(tangent.factor), tangent.block, tangent.block[-1]
    for first in range(0, len(rows), BLOCK):
        some = rows[first : first + BLOCK]
        width = fill_block(layers, tangent, data, some)
        for v in range(len(residuals)):
            for r in range(width):
                fitted[r] = 0.0
            add_combination(fitted, block[:controls], tangent.solutions[v], ZERO, ONE, width)
            for r in range(len(some)):
                residuals[v, some[r]] = block[controls + v, r] - fitted[r]


@inner_kernel
def fill_leverage(
    layers: Layers, tangent: Tangent, data: Data, rows: Ints, leverage: Floats
) -> None:
    """After `project`: set `leverage` to J_i' A^-1 J_i at these rows."""
    controls, block, whitened = len(tangent.factor), tangent.block, tangent.block[-1]
    for first in range(0, len(rows), BLOCK):
        some = rows[first : first + BLOCK]
        width = fill_block(layers, tangent, data, some)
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

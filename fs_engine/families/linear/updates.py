"""The least-squares fit on the subset, updated in O(p^2) as a row enters or leaves.

It works in the coordinates of the last refit, where the subset's cross-products are the identity
and the responses are residuals, so nothing large is ever subtracted. With P the inverse
cross-products, u = P z, h = z'u, e the row's residuals, and s = 1 to enter or -1 to leave:

    P -= s u u' / (1 + s h)        b += s u e / (1 + s h)        RSS += s e^2 / (1 + s h)

The response and the added columns are all carried along as responses.
"""

from typing import NamedTuple

import numpy as np

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.compiled import inner_summing_kernel

# Past any of these, an update has lost too many digits, and the fit is made afresh from the rows.
_LEAST_REMAINDER = 1e-3  # Of 1 - h, by which an update divides: three digits lost.
_LEAST_SQUARES_OVER_PEAK = 1e-4  # A sum of squares that has fallen so far has lost four digits.
_LARGEST_INFLATION = 1e250  # Short of overflow.


class RunningFit(NamedTuple):
    inverse: Floats
    shifts: Floats
    """For each response, the change in its whitened coefficients since the refit."""
    cross: Floats
    """Cross-products of the responses' residuals."""
    peaks: Floats
    """The largest that each residual sum of squares has been since the refit."""
    sizes: Floats
    """Each response's sum of squares at the refit."""
    to_data_units: Floats
    """Maps a whitened shift to a change of coefficients."""
    coefficients: Floats
    variances: Floats
    """Of the coefficients, for a residual variance of 1."""
    mean_and_squares: Floats
    """The response's mean, its sum of squares about that, and the sum of the weights."""
    growth: Floats
    """One number: the rise in the trace of the whitened cross-products."""
    ceilings: Floats
    """For each row, a leverage that it once had over the `inflation` of that time."""
    inflation: Floats
    """One number: the product of 1 / (1 - h) over the rows that left. No leverage rose by more."""
    z: Floats
    gain: Floats
    errors: Floats


@inner_summing_kernel
def leverage(fit: RunningFit, columns: Floats, slot: int) -> float:
    """A row's h. Leaves its z, u and residuals in `fit`."""
    z, gain, inverse = fit.z, fit.gain, fit.inverse
    p = len(z)
    for j in range(p):
        z[j] = columns[j, slot]
    total = 0.0
    for j in range(p):
        product = 0.0
        for k in range(p):
            product += inverse[j, k] * z[k]
        gain[j] = product
        total += product * z[j]
    for j in range(len(fit.errors)):
        fitted = 0.0
        for k in range(p):
            fitted += fit.shifts[j, k] * z[k]
        fit.errors[j] = columns[p + j, slot] - fitted
    return total


@inner_summing_kernel
def move_row(fit: RunningFit, columns: Floats, slot: int, sign: float) -> bool:
    """Add a row or, with sign -1, remove one. False if that lost accuracy and a refit is due."""
    remainder = 1.0 + sign * leverage(fit, columns, slot)
    if not remainder > _LEAST_REMAINDER:
        return False
    weight = sign / remainder
    fit.inflation[0] /= min(remainder, 1.0)
    gain, errors, inverse = fit.gain, fit.errors, fit.inverse
    p = len(gain)
    for j in range(p):
        fit.growth[0] += sign * fit.z[j] ** 2
        scaled = weight * gain[j]
        for k in range(p):
            inverse[j, k] -= scaled * gain[k]
    for j in range(len(fit.to_data_units)):
        change = 0.0
        for k in range(p):
            change += fit.to_data_units[j, k] * gain[k]
        fit.coefficients[j] += weight * change * errors[0]
        fit.variances[j] -= weight * change * change
    accurate = fit.growth[0] < p + 1.0 and fit.inflation[0] < _LARGEST_INFLATION
    for j in range(len(errors)):
        scaled = weight * errors[j]
        for k in range(p):
            fit.shifts[j, k] += scaled * gain[k]
        for k in range(len(errors)):
            fit.cross[j, k] += scaled * errors[k]
        fit.peaks[j] = max(fit.peaks[j], fit.cross[j, j])
        is_noise = j > 0 and fit.peaks[j] < 1e-26 * fit.sizes[j]  # The predictors determine it.
        if fit.cross[j, j] < _LEAST_SQUARES_OVER_PEAK * fit.peaks[j] and not is_noise:
            accurate = False
    return bool(accurate)


@inner_summing_kernel
def eigenvalue_bound(inverse: Floats) -> float:
    """Gershgorin's bound, which is tight because the matrix stays close to a multiple of I."""
    bound = 0.0
    for j in range(len(inverse)):
        total = 0.0
        for k in range(len(inverse)):
            total += np.abs(inverse[j, k])
        bound = max(bound, total)
    return bound

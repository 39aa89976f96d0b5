"""exp and log for kernels. Unlike libm's they can be vectorised, and they are as accurate."""

import numpy as np

from fs_engine.numerics.compiled import inlined_kernel

# log 2 in two parts. The first ends in zero bits, so its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves a number's nearest integer in the low bits."""
_ROOT_HALF_BITS = int(np.sqrt(np.float64(0.5)).view(np.int64))


@inlined_kernel
def exp(x: float) -> float:
    """For x from -700 to 700."""
    shifted = x * (1 / _LN2_HIGH) + _ROUNDER
    k = shifted - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    tail = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600)))
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * tail)))
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return float((1 + r * (1 + r * (0.5 + r * (1 / 6 + r * (1 / 24 + r * tail))))) * power)


@inlined_kernel
def log(x: float) -> float:
    """For a positive normal number. With x = 2^k m and m near 1, log m = 2 atanh(s)."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    z = s * s
    tail = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19))))
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * tail))))
    return float(np.int32(k) * (_LN2_HIGH + _LN2_LOW) + 2 * s * series)

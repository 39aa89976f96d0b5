"""The deletion t with a variance that allows for autocorrelation and unequal variances."""

import numpy as np

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.compiled import summing_kernel

_MAX_PERSISTENCE = 0.97


@summing_kernel
def _persistence(scores: Floats) -> float:
    lagged, squares = 0.0, 0.0
    for i in range(len(scores) - 1):
        lagged += scores[i] * scores[i + 1]
        squares += scores[i] * scores[i]
    return min(max(lagged / squares, -_MAX_PERSISTENCE), _MAX_PERSISTENCE) if squares else 0.0


@summing_kernel
def long_run_variance(scores: Floats) -> float:
    """The variance of the sum of a series of mean zero.

    Andrews and Monahan's estimate: remove an AR(1), apply Bartlett weights with Andrews'
    bandwidth, and put the AR(1) back. Bartlett's weighted autocovariances equal the mean square
    of moving sums, so the cost does not grow with the bandwidth.
    """
    persistence = _persistence(scores)
    white = np.empty(len(scores))
    white[0] = scores[0] * np.sqrt(1.0 - persistence**2)
    for i in range(len(scores) - 1):
        white[i + 1] = scores[i + 1] - persistence * scores[i]
    left = _persistence(white)
    window = 1 + int(1.1447 * (len(white) * (2 * left / (1 - left**2)) ** 2) ** (1 / 3))
    moving, squares = 0.0, 0.0
    for i in range(len(white) + window - 1):
        moving += (white[i] if i < len(white) else 0.0) - (
            white[i - window] if i >= window else 0.0
        )
        squares += moving * moving
    return squares / window / (1.0 - persistence) ** 2


@summing_kernel
def hac_t(residual: Floats, added: Floats, m: int, residual_df: float) -> float:
    """The HAC t of a column, from it and the residual after the controls, in time order.

    Both hold zero for the rows outside the subset, whose size is m. `residual_df` is m - df.
    """
    product, squares = 0.0, 0.0
    for i in range(len(residual)):
        product += added[i] * residual[i]
        squares += added[i] * added[i]
    slope = product / squares
    scores = np.empty(len(residual))
    for i in range(len(residual)):
        scores[i] = added[i] * (residual[i] - slope * added[i])
    return float(product / np.sqrt(long_run_variance(scores) * m / (residual_df - 1)))

"""Finds a column that is constant or a linear combination of others.

Rank does not change when a column is shifted or rescaled beside a constant, or when a row is
rescaled. So columns are centred and scaled by medians, and each row is then shrunk to size 1:
neither an offset of 1e12 nor a wild cell can make independent columns look alike.
"""

from collections.abc import Iterator

import numpy as np

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.least_squares import triangular_factor
from fs_engine.numerics.scaling import centre_and_spread

_LEAST_INDEPENDENT_SHARE = 1e-7
"""Of a column's size, once the earlier columns are fitted to it. It is that of R's `lm`."""
_CLEARLY_INDEPENDENT_SHARE = 1e-5
"""The same, judged from products of columns, which keep only half of the digits."""
_FIRST_TRIED_ROWS = 100
"""With four more for each column: few enough to cost nothing, and nearly always of full rank."""
_BLOCK_CELLS = 2**18
"""2 MB of floats, which stay in a processor's cache."""


def find_dependence(X: Floats) -> tuple[int, list[int]] | None:
    """The first column that the constant and earlier columns give, and which those columns are."""
    n, k = X.shape
    if k == 0:
        return None
    # Full rank in some rows is full rank in all, which settles nearly every case at once.
    sample = X[:: max(n // (_FIRST_TRIED_ROWS + 4 * k), 1)]
    centre, spread = centre_and_spread(X.T)
    if not spread.all():
        return int(spread.argmin()), []
    if _clearly_independent(sample, centre, spread):
        return None
    if _clearly_independent(X, centre, spread):
        return None
    factor = triangular_factor(_balanced_blocks(X, centre, spread), k + 1)
    factor /= np.linalg.norm(factor, axis=0)
    rounding = _rounding(centre, spread)
    for column in range(k):
        if rounding[column] > 1:
            return column, []
        earlier = factor[: column + 1, : column + 1]
        weights = np.abs(np.linalg.solve(earlier, factor[: column + 1, column + 1]))[1:]
        tolerance = _LEAST_INDEPENDENT_SHARE + rounding[column] + weights @ rounding[:column]
        if abs(factor[column + 1, column + 1]) < tolerance:
            return column, np.flatnonzero(weights > min(10 * tolerance, 0.01)).tolist()
    return None


def _rounding(centre: Floats, spread: Floats) -> Floats:
    """How much of each column's spread may be only the rounding of its values."""
    return 4 * np.finfo(np.float64).eps * np.abs(centre) / spread


def _clearly_independent(X: Floats, centre: Floats, spread: Floats) -> bool:
    products = np.sum([block.T @ block for block in _balanced_blocks(X, centre, spread)], axis=0)
    size = np.sqrt(products.diagonal().clip(1e-300))
    smallest = np.linalg.eigvalsh(products / size / size[:, None])[0]
    return bool(smallest > (_CLEARLY_INDEPENDENT_SHARE + _rounding(centre, spread).sum()) ** 2)


def _balanced_blocks(X: Floats, centre: Floats, spread: Floats) -> Iterator[Floats]:
    """The constant and the columns, some rows at a time."""
    rows = max(_BLOCK_CELLS // X.shape[1], 4 * X.shape[1])
    for start in range(0, len(X), rows):
        values = X[start : start + rows]
        block = np.ones((len(values), X.shape[1] + 1))
        block[:, 1:] = (values - centre) / spread
        yield block / np.abs(block).max(axis=1, keepdims=True)

"""Seeds, and samples of rows."""

from hashlib import sha256

import numpy as np

from fs_engine.numerics.arrays import Ints


def seed_for(seed: int, *purpose: int | str) -> int:
    """A seed below 2**31 for one use of the spec's seed, unrelated to that of any other use."""
    return int.from_bytes(sha256(" ".join(map(str, (seed, *purpose))).encode()).digest()[:4]) >> 1


def spread_of(rows: Ints, most: int) -> Ints:
    """All the rows, or an even spread of them from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(np.int64)]


def some_of(rows: Ints, most: int, random: np.random.Generator) -> Ints:
    """All the rows, or a sample of them."""
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))

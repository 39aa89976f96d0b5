"""Work on the columns of a long table, side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_LONG_ROWS = 100_000


def map_columns(
    work: Callable[[_Item], _Result], columns: Sequence[_Item], rows: int
) -> list[_Result]:
    """Polars works on one column with one core, and lets go of the GIL meanwhile."""
    if rows < _LONG_ROWS:
        return [work(column) for column in columns]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))

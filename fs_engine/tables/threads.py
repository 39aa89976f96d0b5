"""Work on the columns of a long table, side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MIN_ROWS_FOR_THREADS = 100_000  # With fewer, starting threads costs more than it saves.


def map_columns(
    work: Callable[[_Item], _Result], columns: Sequence[_Item], rows: int
) -> list[_Result]:
    """Polars works on one column with one core, and lets go of the GIL meanwhile."""
    if rows < _MIN_ROWS_FOR_THREADS:
        return [work(column) for column in columns]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))

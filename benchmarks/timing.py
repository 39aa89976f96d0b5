"""Timing that the benchmarks share."""

import time
from collections.abc import Callable
from typing import TypeVar

from fs_engine.families.linear.start import start_rows
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.columns import Columns
from tests.plain import plain_subsets

_Value = TypeVar("_Value")


def timed(work: Callable[[], _Value]) -> tuple[float, _Value]:
    """The CPU seconds of one run, and its value."""
    began = time.process_time()
    value = work()
    return time.process_time() - began, value


def best_seconds(work: Callable[[], object], budget: float = 2.0) -> float:
    """The fastest of as many runs as fit in the budget, and at least one."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 50):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def plain_seconds(X: Floats, y: Floats) -> float:
    """Of a plain NumPy search on one thread, from a start that it is given for nothing."""
    start = start_rows(Columns.of(X, y), "lts", 0)
    with one_blas_thread():
        return best_seconds(lambda: sum(1 for _ in plain_subsets(X, y, start)))

"""Timing that the benchmarks share."""

import time
from collections.abc import Callable


def best_seconds(work: Callable[[], object], budget: float = 2.0) -> float:
    """The fastest of as many runs as fit in the budget, and at least one."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 50):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)

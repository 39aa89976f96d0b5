"""Holds BLAS and OpenMP to one thread, so that sums come out the same on any number of cores."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import joblib
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_limits = ExitStack()


@cache
def _controller(has_sklearn: bool) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is redone only once sklearn brings OpenMP."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS has one limit a process, which the last thread out restores. OpenMP's is a thread's.

    threadpoolctl ignores a change to OpenBLAS from any thread but the last to make one, until that
    thread leaves a `with` block of limits. So each change is made inside a short block of its own.
    """
    global _holders
    with _lock:
        controller = _controller("sklearn" in sys.modules)
        one_openmp_thread = partial(controller.select(user_api="openmp").limit, limits=1)
        if _holders == 0:
            with one_openmp_thread():
                limit = controller.select(user_api="blas").limit(limits=1)
            _limits.callback(limit.restore_original_limits)
        _holders += 1
    try:
        with one_openmp_thread():
            yield
    finally:
        with _lock, one_openmp_thread():
            _holders -= 1
            if _holders == 0:
                _limits.close()


def usable_cores() -> int:
    """Counts the process's affinity and a container's CPU quota."""
    return int(joblib.cpu_count())

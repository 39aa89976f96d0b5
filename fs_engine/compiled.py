"""How kernels are compiled: serial, cached and free of the GIL, so that threads can share them."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def _compile(function: _Function, fastmath: set[str]) -> _Function:
    compiler = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=fastmath)
    return cast(_Function, compiler(function))


def kernel(function: _Function) -> _Function:
    """Compile with arithmetic in the order written, so that equal rows get equal residuals."""
    return _compile(function, {"contract"})


def summing_kernel(function: _Function) -> _Function:
    """Compile with leave to reorder sums, which is what lets them be vectorised."""
    return _compile(function, {"contract", "reassoc", "nsz"})

"""How kernels are compiled: serial, cached and free of the GIL, so that threads can share them."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from fs_engine.release import RELEASE

_Function = TypeVar("_Function", bound=Callable[..., object])


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow. Numba fires no event for a kernel found in its cache."""

    given = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__
        if not self.given and module.startswith("fs_engine."):
            self.given = True
            logging.getLogger("fs_engine").warning(
                "Compiling the search kernels. This happens once for each installation."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def _compile(
    function: _Function, fastmath: set[str], allocates: bool = True, inline: str = "never"
) -> _Function:
    # Numba names a cache by this, and pip leaves an earlier release's, which may not even load.
    function.__qualname__ += "_" + RELEASE.replace(".", "_")
    compiler = numba.njit(
        nogil=True,
        cache=True,
        error_model="numpy",
        fastmath=fastmath,
        no_cfunc_wrapper=True,
        _nrt=allocates,
        inline=inline,
    )
    return cast(_Function, compiler(function))


def kernel(function: _Function) -> _Function:
    """Compile with arithmetic in the order written, so that equal rows get equal residuals."""
    return _compile(function, {"contract"})


def summing_kernel(function: _Function) -> _Function:
    """Compile with leave to reorder sums, which is what lets them be vectorised.

    A loop that sums must not also write to an array. It would be vectorised or not by where the
    arrays happen to lie in memory, and the last digits would change from run to run.
    """
    return _compile(function, {"contract", "reassoc", "nsz"})


def inner_kernel(function: _Function) -> _Function:
    """A `kernel` that allocates nothing, and so is spared the counting of references to arrays.

    That counting would cost more than the arithmetic of a step on a small band.
    """
    return _compile(function, {"contract"}, allocates=False)


def inner_summing_kernel(function: _Function) -> _Function:
    """A `summing_kernel` that allocates nothing."""
    return _compile(function, {"contract", "reassoc", "nsz"}, allocates=False)


def inlined_kernel(function: _Function) -> _Function:
    """A function of numbers that is copied into its callers, so that their loops are vectorised."""
    return _compile(function, {"contract"}, allocates=False, inline="always")

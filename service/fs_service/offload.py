"""Hands a request's work to a child process, so that the API's memory does not follow the data.

Nothing about a body tells what reading it will cost: a small file can unpack to gigabytes. So all
work on a table or a result goes there, whatever its size. It would also hold Python's lock.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import IO, TypeVar

import anyio
from fastapi import HTTPException
from polars.exceptions import PanicException

from fs_service.problems import plain_error
from fs_store.settings import Settings
from fs_worker.children import ChildDied, Children
from fs_worker.logs import log, request_id

_Answer = TypeVar("_Answer")

_AT_ONCE = 4


class Offload:
    def __init__(self, settings: Settings) -> None:
        self._children = Children(settings)
        # These bound the memory in use, and no project can take every place. Bodies wait on disk.
        self._places = anyio.CapacityLimiter(_AT_ONCE)
        self._places_of = defaultdict[str, anyio.Semaphore](lambda: anyio.Semaphore(_AT_ONCE - 1))
        self._children.run(int)  # The first request then finds a child waiting.

    async def run(
        self,
        project: str,
        work: Callable[..., _Answer],
        body: IO[bytes] | None = None,
        into: IO[bytes] | None = None,
    ) -> _Answer:
        """As `Children.run`."""
        call = partial(_for_request, request_id.get(), work)
        try:
            async with self._places_of[project]:
                return await anyio.to_thread.run_sync(
                    self._children.run, call, body, into, limiter=self._places
                )
        except (ChildDied, MemoryError) as error:
            log("child process lost", logging.ERROR, error)
            detail = "The server could not finish with the data, most likely for want of memory."
            raise HTTPException(413, detail) from None

    def close(self) -> None:
        self._children.close()


def _for_request(identifier: str | None, work: Callable[..., _Answer], *body: bytes) -> _Answer:
    request_id.set(identifier)
    try:
        return work(*body)
    except MemoryError:
        raise MemoryError from None
    except (Exception, PanicException) as error:
        raise plain_error(error) from None

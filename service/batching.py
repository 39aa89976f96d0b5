"""Reads that arrive together share one query, which is what makes polling cheap."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from sqlalchemy import Connection

from fs_store.database import Database

_Value = TypeVar("_Value")


class BatchedLookup(Generic[_Value]):
    """Nothing is cached: each answer comes from a query that began after the question."""

    def __init__(
        self,
        database: Database,
        fetch: Callable[[Connection, Collection[str]], Mapping[str, _Value]],
    ) -> None:
        self._database, self._fetch = database, fetch
        self._asked: list[tuple[str, asyncio.Future[_Value | None]]] = []
        self._serving: asyncio.Task[None] | None = None
        # Its own thread, so that it never waits behind slow requests for one of the shared pool.
        self._thread = ThreadPoolExecutor(1, "lookup")

    async def get(self, key: str) -> _Value | None:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[_Value | None] = loop.create_future()
        self._asked.append((key, answer))
        if self._serving is None:
            self._serving = loop.create_task(self._serve())
        return await answer

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        while self._asked:
            batch, self._asked = self._asked, []
            reading = loop.run_in_executor(self._thread, self._read, {key for key, _ in batch})
            try:
                found = await reading
            except Exception as error:
                for _, answer in batch:
                    if not answer.cancelled():
                        answer.set_exception(error)
            else:
                for key, answer in batch:
                    if not answer.cancelled():
                        answer.set_result(found.get(key))
        self._serving = None

    def _read(self, keys: Collection[str]) -> Mapping[str, _Value]:
        with self._database.read() as connection:
            return self._fetch(connection, keys)

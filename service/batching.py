"""Reads that arrive together share one query, which is what makes polling cheap."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from fs_store.database import Database

_Value = TypeVar("_Value")


class BatchedLookup(Generic[_Value]):
    """Nothing is cached: each answer comes from a query that began after the question.

    It has a thread and a connection of its own, so it never waits behind slow requests.
    """

    def __init__(
        self,
        database: Database,
        fetch: Callable[[Connection, Collection[str]], Mapping[str, _Value]],
    ) -> None:
        self._database, self._fetch = database, fetch
        self._asked: list[tuple[str, asyncio.Future[_Value | None]]] = []
        self._serving: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "lookup")
        self._connection: Connection | None = None

    async def get(self, key: str) -> _Value | None:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[_Value | None] = loop.create_future()
        self._asked.append((key, answer))
        if self._serving is None:
            self._serving = loop.create_task(self._serve())
        return await answer

    def close(self) -> None:
        self._thread.shutdown()
        self._disconnect()

    async def _serve(self) -> None:
        while self._asked:
            batch, self._asked = self._asked, []
            try:
                found = await self._look_up({key for key, _ in batch})
            except Exception as error:
                for _, answer in batch:
                    if not answer.cancelled():
                        answer.set_exception(error)
            else:
                for key, answer in batch:
                    if not answer.cancelled():
                        answer.set_result(found.get(key))
        self._serving = None

    async def _look_up(self, keys: Collection[str]) -> Mapping[str, _Value]:
        if self._database.is_sqlite:  # Its readers never wait, and finish before a thread wakes.
            return self._read(keys)
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._read, keys)

    def _read(self, keys: Collection[str]) -> Mapping[str, _Value]:
        if self._connection is not None:
            try:
                return self._fetch(self._connection, keys)
            except SQLAlchemyError:  # The database may have restarted since it was last used.
                self._disconnect()
        self._connection = self._database.read()
        return self._fetch(self._connection, keys)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

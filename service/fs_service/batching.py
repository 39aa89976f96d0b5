"""Reads that arrive together share one query, which is what makes polling cheap."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sqlalchemy import Select

from fs_store.database import Database
from fs_store.loop_reader import loop_reader

_Value = TypeVar("_Value")


class BatchedLookup(Generic[_Value]):
    """Nothing is cached: each answer comes from a query that began after the question."""

    def __init__(
        self, database: Database, query: Select[Any], describe: Callable[[Any], _Value]
    ) -> None:
        """`query` is given the list `keys`, and each of its rows begins with its key."""
        self._reader, self._describe = loop_reader(database, query), describe
        self._asked: list[tuple[str, asyncio.Future[_Value | None]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def get(self, key: str) -> _Value | None:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[_Value | None] = loop.create_future()
        self._asked.append((key, answer))
        if self._serving is None:
            self._serving = loop.create_task(self._serve())
        return await answer

    def close(self) -> None:
        self._reader.close()

    async def _serve(self) -> None:
        while self._asked:
            batch, self._asked = self._asked, []
            try:
                rows = await self._reader.rows({"keys": list({key for key, _ in batch})})
                found = {row[0]: self._describe(row) for row in rows}
            except Exception as error:
                for _, answer in batch:
                    if not answer.cancelled():
                        answer.set_exception(error)
            else:
                for key, answer in batch:
                    if not answer.cancelled():
                        answer.set_result(found.get(key))
        self._serving = None

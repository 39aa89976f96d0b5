"""Reads a search's status, now or as soon as the search ends."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from fs_service.batching import BatchedLookup
from fs_store import searches
from fs_store.database import Database
from fs_store.errors import NotFound
from fs_store.searches import Search
from fs_store.tables import is_id

# Word of an ending wakes a waiter at once. This bounds the delay when the word is lost.
_LOOK_AGAIN_SECONDS = 1


class Watcher:
    def __init__(self, database: Database) -> None:
        self._loop = asyncio.get_running_loop()
        self._searches = BatchedLookup(database, searches.BY_IDS, searches.describe)
        self._waiters: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._stopping = False

    async def search(self, project: str, search_id: str, wait: float = 0) -> Search:
        if not is_id(search_id):
            raise NotFound("search")
        if not wait:
            return searches.owned(await self._searches.get(search_id), project)
        deadline = self._loop.time() + wait
        woken = asyncio.Event()
        self._waiters[search_id].add(woken)
        try:
            while True:
                woken.clear()
                search = await self.search(project, search_id)
                left = deadline - self._loop.time()
                if search.ended or left <= 0 or self._stopping:
                    return search
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), min(left, _LOOK_AGAIN_SECONDS))
        finally:
            self._waiters[search_id].remove(woken)
            if not self._waiters[search_id]:
                del self._waiters[search_id]

    def ended(self, search_id: str) -> None:
        """From any thread."""
        self._loop.call_soon_threadsafe(self._wake, search_id)

    def stop_waiting(self) -> None:
        self._stopping = True
        for search_id in self._waiters:
            self._wake(search_id)

    def close(self) -> None:
        self._searches.close()

    def _wake(self, search_id: str) -> None:
        for woken in self._waiters.get(search_id, ()):
            woken.set()

"""Runs searches on threads of the server, with no broker."""

import threading
import time
from queue import SimpleQueue
from typing import Self

from fs_engine.api.analysis import warm_up
from fs_engine.numerics.blas import usable_cores
from fs_store.database import Database
from fs_worker.job import run_next_task
from fs_worker.logs import log

_GRACE_SECONDS = 5


class ThreadQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._messages: SimpleQueue[None] = SimpleQueue()
        self._stopping = threading.Event()
        self._warm = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, daemon=True) for _ in range(usable_cores())
        ]

    def __enter__(self) -> Self:
        for thread in (threading.Thread(target=self._warm_up, daemon=True), *self._threads):
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Running tasks are given back, to run when the server next starts."""
        self._stopping.set()
        self._warm.set()
        self.send(len(self._threads))
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def send(self, count: int) -> None:
        for _ in range(count):
            self._messages.put(None)

    def waiting(self) -> int:
        return self._messages.qsize()

    def _warm_up(self) -> None:
        # Compiling is no part of any search, and must not count against its time limit.
        try:
            warm_up()
        finally:
            self._warm.set()
        log("worker ready", threads=len(self._threads))

    def _work(self) -> None:
        self._warm.wait()
        while not self._stopping.is_set():
            self._messages.get()
            run_next_task(self._database, self, self._stopping.is_set)

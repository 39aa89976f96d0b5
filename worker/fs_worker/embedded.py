"""Runs searches in child processes of the server, with no broker."""

import logging
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Self

from fs_engine.api.analysis import warm_up
from fs_engine.numerics.blas import usable_cores
from fs_store.database import Database
from fs_worker.children import Children, asked_to_stop
from fs_worker.job import run_next_task
from fs_worker.logs import log

_GRACE_SECONDS = 5


class EmbeddedQueue:
    """A thread for each core takes a message, and waits while a child runs the task."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._children = Children(database.settings)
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
        self._children.ask_to_stop()
        self._warm.set()
        self.send(len(self._threads))
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self._children.close()

    def send(self, count: int) -> None:
        for _ in range(count):
            self._messages.put(None)

    def waiting(self) -> int:
        return self._messages.qsize()

    def _warm_up(self) -> None:
        # Compiling is no part of any search, and must not count against its time limit.
        try:
            self._children.run(warm_up)
            log("worker ready", processes=len(self._threads))
        except Exception as error:
            self._report(error)
        finally:
            self._warm.set()

    def _work(self) -> None:
        self._warm.wait()
        while not self._stopping.is_set():
            self._messages.get()
            try:
                news = self._children.run(partial(_run_in_child, self._database))
            except Exception as error:  # Its task runs again when the lease ends.
                self._report(error)
                continue
            self.send(news.messages)
            for search_id in news.ended:
                self._database.endings.announce(search_id)

    def _report(self, error: Exception) -> None:
        if not self._stopping.is_set():
            log("worker process lost", logging.ERROR, error)


@dataclass
class _News:
    """What a child has to tell the server. To the task that it runs, this is the queue."""

    messages: int = 0
    ended: list[str] = field(default_factory=list)

    def send(self, count: int) -> None:
        self.messages += count

    def waiting(self) -> None:
        return None


def _run_in_child(database: Database) -> _News:
    news = _News()
    with database.endings.announced_to(news.ended.append):
        run_next_task(database, news, asked_to_stop.is_set)
    return news

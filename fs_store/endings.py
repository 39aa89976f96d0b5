"""Word that a search has ended, so that nobody has to poll for it.

It is only a hint, and can be lost while Postgres restarts. Those who wait also look now and then.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, func, select

_CHANNEL = "fwdsearch_endings"


class Endings:
    def __init__(self, postgres: dict[str, Any] | None) -> None:
        """`postgres` is its address for the driver, if that is the database."""
        self._postgres = postgres
        self._listeners: list[Callable[[str], object]] = []

    def publish(self, connection: Connection, search_id: str) -> None:
        """Tell other processes, if and when this transaction commits."""
        if self._postgres:
            connection.execute(select(func.pg_notify(_CHANNEL, search_id)))

    def announce(self, search_id: str) -> None:
        """Tell this process, once the transaction has committed."""
        for listener in self._listeners:
            listener(search_id)

    @contextmanager
    def announced_to(self, *listeners: Callable[[str], object]) -> Iterator[None]:
        """Call the listeners, from any thread, with the id of each search announced here."""
        self._listeners = list(listeners)
        try:
            yield
        finally:
            self._listeners = []

    @contextmanager
    def heard_by(self, *listeners: Callable[[str], object]) -> Iterator[None]:
        """The same, and for those that other processes publish."""
        stopped = threading.Event()
        if self._postgres:
            threading.Thread(
                target=self._relay, args=(self._postgres, stopped), daemon=True
            ).start()
        try:
            with self.announced_to(*listeners):
                yield
        finally:
            stopped.set()

    def _relay(self, address: dict[str, Any], stopped: threading.Event) -> None:
        import psycopg

        while not stopped.is_set():
            try:
                with psycopg.connect(**address, autocommit=True) as connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    while not stopped.is_set():
                        for notice in connection.notifies(timeout=1):
                            self.announce(notice.payload)
            except psycopg.Error:
                stopped.wait(0.5)

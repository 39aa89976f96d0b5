"""Work that a thread repeats in the background."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from fs_store.database import UNREADY
from fs_store.errors import StorageFull
from fs_worker.logs import log, log_outage


class Chore:
    """Does `action` every so many seconds, and at once when woken. A failure is only logged."""

    def __init__(self, name: str, action: Callable[[], object], seconds: float) -> None:
        self._name, self._action, self._seconds = name, action, seconds
        self._woken = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._woken.set()

    def wake(self, *_: object) -> None:
        self._woken.set()

    def _repeat(self) -> None:
        while True:
            self._woken.wait(self._seconds)
            self._woken.clear()
            if self._stopped:
                return
            try:
                self._action()
            except UNREADY as error:
                log_outage("database unavailable", error, during=self._name)
            except StorageFull as error:
                log_outage("disk full", error, during=self._name)
            except Exception as error:
                log("chore failed", logging.ERROR, error, during=self._name)

"""Puts right whatever a dead worker or a lost message left undone. Any number may run at once."""

import logging

from fs_store import tasks
from fs_store.database import Database
from fs_worker.chore import Chore
from fs_worker.logs import log
from fs_worker.queue import Queue


def sweep(database: Database, queue: Queue) -> None:
    for search_id in tasks.expire_leases(database):
        log("lease expired", logging.WARNING, search_id=search_id)
    if (ready := tasks.count_ready(database)) and (waiting := queue.waiting()) is not None:
        queue.send(max(ready - waiting, 0))


def sweeper(database: Database, queue: Queue) -> Chore:
    chore = Chore(
        "sweeper", lambda: sweep(database, queue), min(database.settings.lease_seconds / 4, 2)
    )
    chore.wake()
    return chore

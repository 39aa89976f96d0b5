"""Holds a task's lease while it runs, and stops the work when it should go no further."""

import time
from collections.abc import Callable
from typing import Self

from fs_store import tasks
from fs_store.database import Database
from fs_store.tasks import Claim, LeaseLost
from fs_worker.chore import Chore

# Also how long a cancelled search can go on computing, and how stale its progress can be.
_BEAT_SECONDS = 0.5


class Stopping(Exception):
    """This process has been asked to stop."""


class Lease:
    def __init__(self, database: Database, claim: Claim, stopping: Callable[[], bool]) -> None:
        self._database, self._claim, self._stopping = database, claim, stopping
        self._done = 0.0
        self._lost = False
        self._counted_until = time.monotonic()
        every = min(_BEAT_SECONDS, database.settings.lease_seconds / 4)
        self._heartbeat = Chore("heartbeat", self._beat, every)

    def __enter__(self) -> Self:
        self._heartbeat.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._heartbeat.__exit__()

    def progress(self, done: float) -> None:
        self._done = float(done)
        self.check()

    def check(self) -> None:
        if self._lost:
            raise LeaseLost
        if self._stopping():
            raise Stopping

    def seconds_uncounted(self) -> float:
        """The time worked since this was last asked."""
        since, self._counted_until = self._counted_until, time.monotonic()
        return self._counted_until - since

    def _beat(self) -> None:
        limit = self._database.settings.max_job_seconds
        try:
            if (
                tasks.beat(self._database, self._claim, self._done, self.seconds_uncounted())
                > limit
            ):
                detail = f"It ran past the time limit of {limit:g} seconds (FS_MAX_JOB_SECONDS)."
                tasks.fail(self._database, self._claim, "time_limit", detail)
                self._lost = True
        except LeaseLost:
            self._lost = True

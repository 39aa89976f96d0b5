"""What a running server holds, from start-up to a graceful stop."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from fs_store import schema
from fs_store.database import Database
from fs_store.settings import Settings
from service.door import Door
from service.metrics import Metrics
from service.uploads import Parser
from service.watching import Watcher
from worker.broker import CeleryQueue
from worker.embedded import ThreadQueue
from worker.queue import Queue
from worker.sweeper import sweeper
from worker.webhooks import webhook_sender


@dataclass(frozen=True)
class Runtime:
    database: Database
    queue: Queue
    door: Door
    watcher: Watcher
    parser: Parser
    metrics: Metrics


@contextmanager
def running(settings: Settings, loopback: bool) -> Iterator[Runtime]:
    with ExitStack() as stack:
        database = stack.enter_context(closing(schema.open_database(settings)))
        queue: Queue = (
            stack.enter_context(ThreadQueue(database))
            if settings.embedded
            else stack.enter_context(CeleryQueue(settings))
        )
        watcher = stack.enter_context(closing(Watcher(database)))
        door = stack.enter_context(closing(Door(database, loopback)))
        stack.enter_context(sweeper(database, queue))
        webhooks = stack.enter_context(webhook_sender(database))
        stack.enter_context(database.endings.heard_by(watcher.ended, webhooks.wake))
        yield Runtime(database, queue, door, watcher, Parser(), Metrics(database))

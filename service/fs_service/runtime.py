"""What a running server holds, from start-up to a graceful stop."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from fs_service.authentication import Authenticator
from fs_service.metrics import Metrics
from fs_service.offload import Offload
from fs_service.watching import Watcher
from fs_store import deletion, schema
from fs_store.database import Database
from fs_store.settings import Settings
from fs_worker.broker import CeleryQueue
from fs_worker.children import preload
from fs_worker.chore import Chore
from fs_worker.embedded import EmbeddedQueue
from fs_worker.queue import Queue
from fs_worker.sweeper import sweeper
from fs_worker.webhooks import webhook_sender


@dataclass(frozen=True)
class Runtime:
    database: Database
    queue: Queue
    authenticator: Authenticator
    watcher: Watcher
    offload: Offload
    metrics: Metrics


@contextmanager
def running(settings: Settings, loopback: bool) -> Iterator[Runtime]:
    preload("fs_service.preloaded")
    with ExitStack() as stack:
        database = stack.enter_context(closing(schema.open_database(settings)))
        queue: Queue = (
            stack.enter_context(EmbeddedQueue(database))
            if settings.embedded
            else stack.enter_context(CeleryQueue(settings))
        )
        watcher = stack.enter_context(closing(Watcher(database)))
        authenticator = stack.enter_context(closing(Authenticator(database, loopback)))
        stack.enter_context(sweeper(database, queue))
        stack.enter_context(Chore("deletions", lambda: deletion.finish_deletions(database), 1))
        webhooks = stack.enter_context(webhook_sender(database))
        stack.enter_context(database.endings.heard_by(watcher.ended, webhooks.wake))
        offload = stack.enter_context(closing(Offload(settings)))
        yield Runtime(database, queue, authenticator, watcher, offload, Metrics(database))

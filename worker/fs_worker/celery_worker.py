"""The process that `fwdsearch worker` runs: a Celery worker with a pool of forked children."""

import gc
import mmap
from functools import cache
from pathlib import Path

import billiard
from billiard.util import get_logger
from celery import signals

from fs_engine.api.analysis import warm_up
from fs_engine.errors import InputError
from fs_engine.numerics.blas import usable_cores
from fs_store import schema
from fs_store.database import Database, of_this_process
from fs_store.settings import Settings
from fs_worker.broker import TASK, CeleryQueue, celery_app
from fs_worker.job import run_next_task
from fs_worker.logs import log
from fs_worker.sweeper import sweeper


def run_worker(settings: Settings, concurrency: int | None, heartbeat_file: Path | None) -> int:
    """Until SIGTERM, when running tasks are given back for other workers. Returns an exit code."""
    if billiard.get_start_method() != "fork":
        raise InputError(
            "A worker forks its processes, and this platform spawns them. Run workers on Linux, "
            "or leave FS_BROKER_URL unset, so that the server runs the searches."
        )
    app = celery_app(settings)
    schema.open_database(settings).close()  # A bad database is refused here, not in each child.
    stopping = mmap.mmap(-1, 1)  # One byte, which the children share.

    @cache
    def connections() -> tuple[Database, CeleryQueue]:
        """Of one child: connections and threads do not survive a fork."""
        return of_this_process(settings), CeleryQueue(settings)

    def on_message() -> None:
        run_next_task(*connections(), stopping=lambda: bool(stopping[0]))

    def on_child_start(**_: object) -> None:
        # Work then goes on, and recovers from faults, while the API is down.
        sweeper(*connections()).__enter__()

    def on_ready(**_: object) -> None:
        if heartbeat_file:  # On the event loop, so the file goes stale if that hangs.
            heartbeat_file.touch()
            worker.timer.call_repeatedly(5, heartbeat_file.touch)
        log("worker ready")

    def on_stop(**_: object) -> None:
        stopping[0] = 1

    get_logger().propagate = True  # Or the pool reports a child's death in plain text.
    app.task(name=TASK)(on_message)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps Celery off our handlers.
    signals.worker_process_init.connect(on_child_start, weak=False)
    signals.worker_ready.connect(on_ready, weak=False)
    signals.worker_shutting_down.connect(on_stop, weak=False)

    # Children inherit the loaded kernels, so one that replaces a dead child starts at once.
    warm_up()
    gc.freeze()
    worker = app.Worker(
        concurrency=concurrency or usable_cores(),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)

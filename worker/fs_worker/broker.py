"""The queue on Redis, through Celery."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Self
from urllib.parse import parse_qsl, urlencode, urlsplit

import kombu
import redis
from celery import Celery

from fs_engine.errors import InputError
from fs_store.settings import Settings
from fs_worker.logs import log_outage

QUEUE = "fwdsearch"
TASK = "fwdsearch.run_next_task"

_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5}


def broker_url(settings: Settings) -> str:
    url = settings.broker_url.get_secret_value() if settings.broker_url else ""
    if not _is_redis_address(url):
        raise InputError("FS_BROKER_URL must name a Redis server, as in redis://HOST:6379/0.")
    address, _, query = url.partition("?")
    for name, value in parse_qsl(query):
        if not _is_understood(f"{address}?{urlencode({name: value})}"):
            raise InputError(
                f"FS_BROKER_URL cannot have the option {name!r}. Write it as "
                "redis://HOST:6379/0, or as rediss://HOST:6379/0?ssl_ca_certs=FILE."
            )
    if url.startswith("rediss://") and "ssl_cert_reqs=" not in url:
        # Left to itself, Celery accepts any certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return url


def _is_redis_address(url: str) -> bool:
    try:
        # Kombu takes a semicolon to begin another address, and the path for a database's number.
        plain = ";" not in url and re.fullmatch(r"/?\d*", urlsplit(url).path) is not None
        return plain and "host" in redis.ConnectionPool.from_url(url).connection_kwargs
    except ValueError:
        return False


def _is_understood(url: str) -> bool:
    """By both libraries that read it, which would otherwise object only as they connect."""
    try:
        kombu.Connection(url)
        redis.ConnectionPool.from_url(url).make_connection()
    except (TypeError, ValueError, redis.RedisError):
        return False
    return True


def celery_app(settings: Settings) -> Celery:
    # Celery prefers these to what it is given, and they can only be another application's.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("fwdsearch", broker=broker_url(settings), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        # Together these keep a busy worker from holding a message that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        # The lease enforces the time limit. This is for code that never reports progress.
        task_time_limit=settings.max_job_seconds + 60,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Leases do the redelivering, so acknowledgements stay inside the worker. One that is sent
        # to Redis while it is down holds its slot for ever, and the worker takes no more work.
        broker_transport_options={**_TIMEOUTS, "socket_keepalive": True, "ack_emulation": False},
    )
    return app


class CeleryQueue:
    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)
        # The sender gives up at once, where a worker keeps trying to connect.
        self._app.conf.broker_transport_options |= {"max_retries": 0}
        self._redis = redis.Redis.from_url(broker_url(settings), **_TIMEOUTS)
        # Sending has a thread of its own, so that a Redis that hangs delays no submission.
        self._sender = ThreadPoolExecutor(1, "sender")
        self._failed_at = -1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sender.shutdown()
        self._redis.close()

    def send(self, count: int) -> None:
        if count:
            self._sender.submit(self._publish, count, time.monotonic())

    def waiting(self) -> int | None:
        try:
            return int(self._redis.llen(QUEUE))
        except redis.RedisError as error:
            log_outage("broker unavailable", error)
            return None

    def _publish(self, count: int, asked_at: float) -> None:
        if asked_at < self._failed_at:  # It piled up behind a failure: leave it to the sweeper.
            return
        try:
            for _ in range(count):
                self._app.send_task(TASK, ignore_result=True)
        except Exception as error:
            self._failed_at = time.monotonic()
            log_outage("broker unavailable", error)

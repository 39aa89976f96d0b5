"""Tells the operator's endpoints of ended searches, signed to the Standard Webhooks scheme."""

import asyncio
import logging
import ssl
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Literal

import httpx
from standardwebhooks import Webhook

from fs_engine.errors import InputError
from fs_engine.result.base import Record
from fs_engine.result.findings import Outcome
from fs_store import results, searches, webhooks
from fs_store.database import Database
from fs_store.errors import NotFound
from fs_store.searches import Search
from fs_store.settings import Settings
from fs_store.webhooks import Delivery
from fs_worker.children import Children
from fs_worker.chore import Chore
from fs_worker.logs import log

_TIMEOUT_SECONDS = 10
_ENDPOINTS_AT_ONCE = 8


class GateInBrief(Record):
    outcome: Outcome


class EndedSearch(Search):
    gate: GateInBrief | None
    """When the search succeeded and its spec has a gate."""


class SearchEnded(Record):
    type: Literal["search.succeeded", "search.failed", "search.cancelled"]
    timestamp: datetime
    data: EndedSearch


@contextmanager
def webhook_sender(database: Database) -> Iterator[Chore]:
    """Each endpoint is served by one thread, so a slow one holds up no other."""
    pool = ThreadPoolExecutor(_ENDPOINTS_AT_ONCE, "webhook")
    sending: dict[str, Future[None]] = {}
    stopped = threading.Event()
    trust = trusted_authorities(database.settings)
    children = Children(database.settings)  # Findings grow with the data, so these read them.

    def drain(endpoint_id: str) -> None:
        while not stopped.is_set() and (delivery := webhooks.claim_due(database, endpoint_id)):
            with suppress(NotFound):  # The search was deleted meanwhile.
                body = children.run(partial(_message, database, delivery.search_id))
                _deliver(database, delivery, body, trust, stopped)

    def dispatch() -> None:
        for endpoint_id in [key for key, future in sending.items() if future.done()]:
            sending.pop(endpoint_id).result()
        for endpoint_id in webhooks.endpoints_owed(database):
            if endpoint_id not in sending:
                sending[endpoint_id] = pool.submit(drain, endpoint_id)

    try:
        with Chore("webhooks", dispatch, min(database.settings.webhook_retry_seconds, 1)) as chore:
            yield chore
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        children.close()


def trusted_authorities(settings: Settings) -> ssl.SSLContext:
    """The public ones, the system's, and the operator's own."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    if settings.webhook_ca_file:
        try:
            context.load_verify_locations(settings.webhook_ca_file)
        except OSError as error:
            raise InputError(f"FS_WEBHOOK_CA_FILE is not a file of certificates: {error}") from None
    return context


def _deliver(
    database: Database,
    delivery: Delivery,
    body: str,
    trust: ssl.SSLContext,
    stopped: threading.Event,
) -> None:
    message_id, now = f"msg_{delivery.search_id}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(delivery.secret).sign(message_id, now, body),
    }
    answer = asyncio.run(_in_time(_post(delivery.url, body, headers, trust), stopped))
    delivered = isinstance(answer, int) and httpx.codes.is_success(answer)
    webhooks.settle(database, delivery, delivered=delivered)
    log(
        "webhook delivered" if delivered else "webhook not delivered",
        logging.INFO if delivered else logging.WARNING,
        search_id=delivery.search_id,
        endpoint_id=delivery.endpoint_id,
        attempt=delivery.attempts + 1,
        answer=answer,
    )


async def _post(url: str, body: str, headers: dict[str, str], trust: ssl.SSLContext) -> int | str:
    """The answer's status, or the kind of failure."""
    try:
        async with (
            httpx.AsyncClient(verify=trust, timeout=None, follow_redirects=False) as client,
            # As a stream, so that the answer's body is never read.
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            return response.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__


async def _in_time(post: Coroutine[None, None, int | str], stopped: threading.Event) -> int | str:
    """Limits the whole exchange. httpx limits each silence, which a trickle of bytes defeats."""
    posting, deadline = asyncio.create_task(post), time.monotonic() + _TIMEOUT_SECONDS
    while not (posting.done() or stopped.is_set() or time.monotonic() > deadline):
        await asyncio.wait([posting], timeout=0.1)
    return "Timeout" if posting.cancel() else posting.result()


def _message(database: Database, search_id: str) -> str:
    with database.read() as connection:
        search = searches.by_id(connection, search_id)
    if search is None:
        raise NotFound("search")
    gate = None
    if search.status == "succeeded":
        gate = results.parse(database, search_id, results.FINDINGS).get("gate")
    data = {**dict(search), "gate": gate}
    return SearchEnded.model_validate(
        {"type": f"search.{search.status}", "timestamp": search.finished_at, "data": data}
    ).model_dump_json()

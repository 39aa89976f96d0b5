"""Tells the operator's endpoints of ended searches, signed to the Standard Webhooks scheme."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

import httpx
from standardwebhooks import Webhook

from fs_engine.result.base import Record
from fs_engine.result.findings import Outcome
from fs_store import results, searches, webhooks
from fs_store.database import Database
from fs_store.errors import NotFound
from fs_store.searches import Search
from fs_store.webhooks import Delivery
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
    stopped = False

    def drain(endpoint_id: str) -> None:
        while not stopped and (delivery := webhooks.claim_due(database, endpoint_id)):
            with suppress(NotFound):  # The search was deleted meanwhile.
                _deliver(database, delivery)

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
        stopped = True
        pool.shutdown(cancel_futures=True)


def _deliver(database: Database, delivery: Delivery) -> None:
    body = _message(database, delivery.search_id).model_dump_json()
    message_id, now = f"msg_{delivery.search_id}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(delivery.secret).sign(message_id, now, body),
    }
    answer: int | str
    try:
        # As a stream, so that the answer's body is never read.
        with httpx.stream(
            "POST",
            delivery.url,
            content=body,
            headers=headers,
            follow_redirects=False,
            timeout=_TIMEOUT_SECONDS,
        ) as response:
            delivered, answer = response.is_success, response.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        delivered, answer = False, type(error).__name__
    webhooks.settle(database, delivery, delivered=delivered)
    log(
        "webhook delivered" if delivered else "webhook not delivered",
        logging.INFO if delivered else logging.WARNING,
        search_id=delivery.search_id,
        endpoint_id=delivery.endpoint_id,
        attempt=delivery.attempts + 1,
        answer=answer,
    )


def _message(database: Database, search_id: str) -> SearchEnded:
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
    )

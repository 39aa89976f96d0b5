"""The endpoints that the operator configured, and the messages still owed to them."""

import base64
import secrets
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row, bindparam, delete, insert, literal, select, update

from fs_engine.errors import InputError
from fs_store import audit
from fs_store.database import NOW, Database
from fs_store.errors import NotFound
from fs_store.projects import project_exists
from fs_store.tables import new_id
from fs_store.tables import webhook_deliveries as deliveries
from fs_store.tables import webhook_endpoints as endpoints

MAX_ATTEMPTS = 16
"""The wait doubles after each, so from 5 seconds they span about two days."""

_SENDING_SECONDS = 60

_SCHEDULE = insert(deliveries).from_select(
    ["search_id", "endpoint_id", "attempts", "due_at"],
    select(bindparam("search", type_=endpoints.c.id.type), endpoints.c.id, literal(0), NOW)
    .where(
        endpoints.c.project == bindparam("owner")
        # The lock leaves out an endpoint that is being removed, which would break the foreign key.
    )
    .with_for_update(read=True, key_share=True),
)


@dataclass(frozen=True)
class Delivery:
    search_id: str
    endpoint_id: str
    attempts: int
    """Before this one."""
    url: str
    secret: str


def add_endpoint(database: Database, project: str, url: str) -> str:
    """Returns the secret that signs the endpoint's messages."""
    if not _is_web_address(url):
        raise InputError("A webhook's URL starts with https:// or http://, and names a host.")
    endpoint_id, secret = new_id(), "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    with database.write() as connection:
        if not project_exists(connection, project):
            raise NotFound("project")
        adding = insert(endpoints).values(id=endpoint_id, project=project, url=url, secret=secret)
        connection.execute(adding)
        audit.record(connection, audit.operator_of(project), "webhook.added", endpoint_id)
    return secret


def remove_endpoint(database: Database, endpoint_id: str) -> None:
    removing = delete(endpoints).where(endpoints.c.id == endpoint_id)
    with database.write() as connection:
        if (project := connection.scalar(removing.returning(endpoints.c.project))) is None:
            raise NotFound("webhook endpoint")
        audit.record(connection, audit.operator_of(project), "webhook.removed", endpoint_id)


def every_endpoint(database: Database) -> list[Row[Any]]:
    with database.read() as connection:
        return list(connection.execute(select(endpoints).order_by(endpoints.c.id)))


def schedule(connection: Connection, project: str, search_id: str) -> None:
    """Called in the transaction that ends the search, so that no ending goes untold."""
    connection.execute(_SCHEDULE, {"search": search_id, "owner": project})


def endpoints_owed(database: Database) -> list[str]:
    query = select(deliveries.c.endpoint_id).where(deliveries.c.due_at <= NOW).distinct()
    with database.read() as connection:
        return list(connection.scalars(query))


def claim_due(database: Database, endpoint_id: str) -> Delivery | None:
    """The endpoint's next message. It falls due again if its sender dies."""
    query = (
        select(*deliveries.primary_key, deliveries.c.attempts, endpoints.c.url, endpoints.c.secret)
        .join(endpoints)
        .where(deliveries.c.endpoint_id == endpoint_id, deliveries.c.due_at <= NOW)
        .order_by(deliveries.c.due_at)
        .limit(1)
        .with_for_update(of=deliveries, skip_locked=True)
    )
    with database.write() as connection:
        if (row := connection.execute(query).first()) is None:
            return None
        delivery = Delivery(**row._mapping)
        _change(connection, delivery, due_at=NOW + _SENDING_SECONDS)
    return delivery


def settle(database: Database, delivery: Delivery, *, delivered: bool) -> None:
    attempts = delivery.attempts + 1
    wait = database.settings.webhook_retry_seconds * 2**delivery.attempts
    with database.write() as connection:
        _change(
            connection,
            delivery,
            attempts=attempts,
            delivered_at=NOW if delivered else None,
            due_at=None if delivered or attempts >= MAX_ATTEMPTS else NOW + wait,
        )


def _change(connection: Connection, delivery: Delivery, **fields: Any) -> None:
    changing = update(deliveries).where(
        deliveries.c.search_id == delivery.search_id,
        deliveries.c.endpoint_id == delivery.endpoint_id,
    )
    connection.execute(changing.values(**fields))


def _is_web_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False

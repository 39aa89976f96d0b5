"""Who did what. An event commits with the change that it records, and outlives its subject."""

from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, insert, select

from fs_engine.result.base import Record
from fs_store.database import NOW, Database
from fs_store.paging import Page, read_page
from fs_store.tables import audit_events, new_id

Action = Literal[
    "dataset.uploaded",
    "dataset.deleted",
    "search.submitted",
    "search.cancelled",
    "search.deleted",
    "key.created",
    "key.revoked",
    "webhook.added",
    "webhook.removed",
]


class Caller(NamedTuple):
    project: str
    actor: str
    key_id: str | None = None
    request_id: str | None = None


class AuditEvent(Record):
    id: str
    at: datetime
    action: Action
    subject: str
    """The id of the dataset, search, key or webhook endpoint."""
    actor: str
    """The key's holder; `operator` for a command; `local` on a server that has no keys."""
    key_id: str | None
    request_id: str | None


def operator_of(project: str) -> Caller:
    return Caller(project, "operator")


def record(connection: Connection, caller: Caller, action: Action, *subjects: str) -> None:
    deed = {"action": action, **caller._asdict()}
    events = [{"id": new_id(), "subject": subject, **deed} for subject in subjects]
    connection.execute(insert(audit_events).values(at=NOW), events)


def page(
    database: Database, project: str, subject: str | None, cursor: str | None, limit: int
) -> Page[AuditEvent]:
    query = select(audit_events).where(audit_events.c.project == project)
    if subject:
        query = query.where(audit_events.c.subject == subject)
    rows, following = read_page(database, query, cursor, limit)
    return Page(items=[AuditEvent(**row._mapping) for row in rows], next_cursor=following)

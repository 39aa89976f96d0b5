"""Counts across all projects, for monitoring."""

from dataclasses import dataclass
from typing import get_args

from sqlalchemy import func, select

from fs_store.database import NOW, Database
from fs_store.searches import Status
from fs_store.tables import searches, tasks, webhook_deliveries


@dataclass(frozen=True)
class Census:
    searches: dict[str, int]
    tasks: dict[str, int]
    webhooks: dict[str, int]
    oldest_queued_seconds: float


def take(database: Database) -> Census:
    by_status = select(searches.c.status, func.count()).group_by(searches.c.status)
    by_state = select(tasks.c.state, func.count()).group_by(tasks.c.state)
    oldest = select(NOW - func.min(searches.c.created_at)).where(searches.c.status == "queued")
    undelivered = select(func.count(), func.count(webhook_deliveries.c.due_at)).where(
        webhook_deliveries.c.delivered_at.is_(None)
    )
    with database.read() as connection:
        statuses = dict(connection.execute(by_status).all())
        states = dict(connection.execute(by_state).all())
        total, pending = connection.execute(undelivered).one()
        return Census(
            searches={status: statuses.get(status, 0) for status in get_args(Status)},
            tasks={state: states.get(state, 0) for state in ("waiting", "ready", "running")},
            webhooks={"pending": pending, "abandoned": total - pending},
            oldest_queued_seconds=connection.scalar(oldest) or 0.0,
        )

"""How a search begins and ends.

    queued -> running -> succeeded | failed | cancelled

Transactions lock in one order, so they cannot deadlock: project, then search, then its tasks.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from fs_engine.release import RELEASE
from fs_engine.spec import Spec
from fs_store import audit, datasets, searches, tables, webhooks
from fs_store.audit import Caller
from fs_store.database import NOW, Database
from fs_store.errors import Conflict, QueueFull
from fs_store.idempotency import KeyedSearch, made_before
from fs_store.projects import lock_project
from fs_store.searches import UNFINISHED, Search, Status

_search = tables.searches.c


@dataclass(frozen=True)
class NewTask:
    name: str
    needs: list[str]
    share: float
    """Of the search's work."""


@dataclass(frozen=True)
class Submission:
    dataset: str | datasets.Packed
    """The id of a stored dataset, or a table that came inline."""
    spec: Spec
    estimated_seconds: float
    tasks: list[NewTask]
    idempotency_key: str | None = None
    replay_of: Search | None = None
    expected_release: str | None = None
    """That which computed the result of `replay_of`."""
    planned_spec: Spec | None = None
    """With the defaults that the data decide."""


def submit(database: Database, caller: Caller, submission: Submission) -> tuple[Search, int]:
    """The search, and how many tasks this call made ready."""
    spec, dataset, original = submission.spec, submission.dataset, submission.replay_of
    data = dataset if isinstance(dataset, str) else str(dataset.fields["sha256"])
    request = KeyedSearch(data, spec, original.id if original else None)
    planned = submission.planned_spec
    fields: dict[str, Any] = {
        "id": tables.new_id(),
        "project": caller.project,
        "spec": spec.model_dump_json(),
        "planned_spec": planned and planned.model_dump_json(),
        "release": RELEASE,
        "labels": spec.labels,
        "idempotency_key": submission.idempotency_key,
        "request_sha256": request.sha256(),
        "status": "queued",
        "progress": 0,
        "estimated_seconds": submission.estimated_seconds,
        "worked_seconds": 0,
        "replay_of": original and original.id,
        "expected_sha256": original and original.result_sha256,
        "expected_release": submission.expected_release,
    }
    with database.write(adding=0 if isinstance(dataset, str) else dataset.size) as connection:
        lock_project(connection, caller.project)
        if earlier := made_before(connection, caller.project, submission.idempotency_key, request):
            return searches.describe(earlier), 0
        _check_room(connection, caller.project, database.settings.max_queued)
        if isinstance(dataset, str):
            fields["dataset_id"] = datasets.find(connection, caller.project, dataset).id
        else:
            fields["dataset_id"] = datasets.add(connection, caller, dataset, inline=True).id
        adding = insert(tables.searches).values(created_at=NOW, turn=NOW)
        row = connection.execute(adding.returning(tables.searches), fields).one()
        if labels := {f"{key}:{value}" for key, value in spec.labels.items()}:
            labelled = [{"search_id": row.id, "label": label} for label in labels]
            connection.execute(insert(tables.search_labels), labelled)
        connection.execute(
            insert(tables.tasks).values(search_id=row.id, done=0, attempt=0, crashes=0),
            [
                {**vars(task), "position": position, "state": "waiting" if task.needs else "ready"}
                for position, task in enumerate(submission.tasks)
            ],
        )
        audit.record(connection, caller, "search.submitted", row.id)
    return searches.describe(row), sum(not task.needs for task in submission.tasks)


def end(
    database: Database, connection: Connection, search_id: str, status: Status, **fields: Any
) -> bool:
    """The one way into a final state. False if the search had already ended.

    Announce the ending after the commit.
    """
    ending = update(tables.searches).where(_search.id == search_id, _search.status.in_(UNFINISHED))
    fields["planned_spec"] = None
    project = connection.scalar(
        ending.values(status=status, finished_at=NOW, **fields).returning(_search.project)
    )
    if project is None:
        return False
    # A worker whose task is gone finds that out at its next heartbeat, and stops.
    connection.execute(delete(tables.tasks).where(tables.tasks.c.search_id == search_id))
    webhooks.schedule(connection, project, search_id)
    database.endings.publish(connection, search_id)
    return True


def cancel(database: Database, caller: Caller, search_id: str) -> Search:
    with database.write() as connection:
        lock_project(connection, caller.project)
        searches.find(connection, caller.project, search_id)
        if end(database, connection, search_id, "cancelled"):
            audit.record(connection, caller, "search.cancelled", search_id)
        search = searches.find(connection, caller.project, search_id)
    if search.status != "cancelled":
        raise Conflict(f"The search has already {search.status}.")
    database.endings.announce(search_id)
    return search


def _check_room(connection: Connection, project: str, limit: int) -> None:
    query = select(func.count()).where(_search.project == project, _search.status.in_(UNFINISHED))
    if connection.execute(query).scalar_one() >= limit:
        raise QueueFull(
            f"The project has reached its limit of {limit:,} unfinished searches (FS_MAX_QUEUED)."
        )

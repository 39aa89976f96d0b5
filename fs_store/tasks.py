"""The work of a search, as workers see it: claim a task, hold its lease, hand in its output.

    waiting -> ready -> running -> done, or back to ready when the lease is given up or runs out

Each claim raises the task's attempt number, and each write checks it. A worker that lost its
lease therefore cannot overwrite its successor.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, case, func, insert, select, update

from fs_engine.release import RELEASE
from fs_store import lifecycle
from fs_store.database import NOW, Database
from fs_store.searches import UNFINISHED, FailureCode
from fs_store.tables import documents, project_turns, searches, tasks

RESULT_TASK = "result"
"""Runs whichever parts have no output yet, and assembles the result. A cheap search's only task."""

# Projects share the workers: a free one goes to the project that has fewest, and among equals to
# the one that was served longest ago. So the length of a project's queue gains it nothing.
_NEXT_PROJECT = (
    select(searches.c.project)
    .select_from(tasks.join(searches))
    .join(project_turns, project_turns.c.project == searches.c.project)
    .where(tasks.c.state.in_(["ready", "running"]))
    .group_by(searches.c.project, project_turns.c.served_at)
    .having(func.count().filter(tasks.c.state == "ready") > 0)
    .order_by(
        func.count().filter(tasks.c.state == "running"),
        project_turns.c.served_at,
        func.min(searches.c.turn),
    )
    .limit(1)
)
# Within a project searches take turns: one that claims or finishes a task goes to the back of the
# line. So a new search waits for at most one task of each search ahead of it, and none can starve.
_NEXT = (
    select(tasks.c.search_id, tasks.c.name, searches.c.project)
    .join(searches)
    .where(
        tasks.c.state == "ready",
        searches.c.project == _NEXT_PROJECT.correlate(None).scalar_subquery(),
    )
    .order_by(searches.c.turn, searches.c.id, tasks.c.position)
    .limit(1)
)
_SERVE_PROJECT = (
    update(project_turns).where(project_turns.c.project == bindparam("name")).values(served_at=NOW)
)
_START_SEARCH = (
    update(searches)
    .where(searches.c.id == bindparam("search"), searches.c.status.in_(UNFINISHED))
    .values(status="running", turn=NOW, started_at=func.coalesce(searches.c.started_at, NOW))
    .returning(searches.c.dataset_id, searches.c.spec, searches.c.planned_spec, searches.c.release)
)
_THE_TASK = tasks.c.search_id == bindparam("search"), tasks.c.name == bindparam("task")
_START_TASK = (
    update(tasks)
    .where(*_THE_TASK, tasks.c.state == "ready")
    .values(state="running", attempt=tasks.c.attempt + 1, lease_until=NOW + bindparam("lease"))
    .returning(tasks.c.attempt)
)
_LOCK_SEARCH = (
    select(searches.c.id)
    .where(searches.c.id == bindparam("search"))
    .with_for_update(key_share=True)
)
_RENEW = (
    update(tasks)
    .where(*_THE_TASK, tasks.c.state == "running", tasks.c.attempt == bindparam("held"))
    .values(lease_until=NOW + bindparam("lease"))
)


@dataclass(frozen=True)
class Claim:
    search_id: str
    name: str
    attempt: int
    dataset_id: str
    spec: str
    planned_spec: str | None
    release: str | None
    """That which accepted the search."""


class LeaseLost(Exception):
    """The search has ended, or the task was given to another worker."""


def claim_next(database: Database) -> Claim | None:
    lease = database.settings.lease_seconds
    while True:
        with database.write() as connection:
            if (task := connection.execute(_NEXT).first()) is None:
                return None
            search = connection.execute(_START_SEARCH, {"search": task.search_id}).first()
            attempt = connection.scalar(
                _START_TASK, {"search": task.search_id, "task": task.name, "lease": lease}
            )
            if search and attempt:
                connection.execute(_SERVE_PROJECT, {"name": task.project})
                return Claim(task.search_id, task.name, attempt, *search)


def beat(database: Database, claim: Claim, done: float, seconds: float) -> float:
    """Renew the lease and record progress. Returns the time worked on the whole search so far."""
    with _holding(database, claim) as connection:
        _change(connection, claim, done=done)
        return _advance(connection, claim, seconds)


def finish_part(database: Database, claim: Claim, output: bytes | None, seconds: float) -> int:
    """Keep a part's output. Returns how many tasks that made ready."""
    ours = tasks.c.search_id == claim.search_id
    with _holding(database, claim, adding=len(output or b"")) as connection:
        _change(
            connection,
            claim,
            state="done",
            done=1,
            lease_until=None,
            output=output,
            release=RELEASE,
        )
        _advance(connection, claim, seconds, turn=NOW)
        rows = connection.execute(select(tasks.c.name, tasks.c.state, tasks.c.needs).where(ours))
        every = rows.all()
        done = {task.name for task in every if task.state == "done"}
        ready = [task.name for task in every if task.state == "waiting" and done >= set(task.needs)]
        connection.execute(update(tasks).where(ours, tasks.c.name.in_(ready)).values(state="ready"))
    return len(ready)


def succeed(database: Database, claim: Claim, sha256: str, pieces: Mapping[str, bytes]) -> None:
    with _holding(database, claim, adding=sum(map(len, pieces.values()))) as connection:
        for name, content in pieces.items():
            piece = {"search_id": claim.search_id, "name": name, "content": content}
            connection.execute(insert(documents), piece)
        fields = {"progress": 1, "result_sha256": sha256, "release": RELEASE}
        lifecycle.end(database, connection, claim.search_id, "succeeded", **fields)
    database.endings.announce(claim.search_id)


def fail(database: Database, claim: Claim, code: FailureCode, detail: str) -> None:
    with _holding(database, claim) as connection:
        _fail(database, connection, claim.search_id, code, detail)
    database.endings.announce(claim.search_id)


def give_back(database: Database, claim: Claim) -> None:
    """For a worker that is asked to stop. This does not count against the attempt cap."""
    with _holding(database, claim) as connection:
        _change(connection, claim, state="ready", done=0, lease_until=None)


def outputs(database: Database, search_id: str, names: Collection[str]) -> dict[str, bytes]:
    """Finished parts. Those of another release are left out, so no result mixes two."""
    query = select(tasks.c.name, tasks.c.output).where(
        tasks.c.search_id == search_id, tasks.c.name.in_(names), tasks.c.release == RELEASE
    )
    with database.read() as connection:
        return {name: output for name, output in connection.execute(query) if output is not None}


def count_ready(database: Database) -> int:
    with database.read() as connection:
        return connection.scalar(select(func.count()).where(tasks.c.state == "ready")) or 0


def expire_leases(database: Database) -> list[str]:
    """Take back the tasks of dead workers, up to the attempt cap. Returns their searches."""
    expired = tasks.c.state == "running", tasks.c.lease_until < NOW
    with database.read() as connection:
        candidates = connection.scalars(select(tasks.c.search_id).where(*expired).distinct()).all()
    taking_back = (
        update(tasks)
        .where(tasks.c.search_id == bindparam("search"), *expired)
        .values(state="ready", done=0, lease_until=None, crashes=tasks.c.crashes + 1)
        .returning(tasks.c.crashes)
    )
    lock = _LOCK_SEARCH.with_for_update(key_share=True, skip_locked=True)
    taken = []
    for search_id in candidates:
        with database.write() as connection:
            if connection.scalar(lock, {"search": search_id}) is None:
                continue
            crashes = max(connection.scalars(taking_back, {"search": search_id}), default=0)
            if crashes >= database.settings.max_attempts:
                detail = (
                    f"Its worker died or stopped answering {crashes} times (FS_MAX_ATTEMPTS). "
                    "The usual cause is a search that needs more memory than the worker has."
                )
                _fail(database, connection, search_id, "worker_lost", detail)
        if crashes:
            taken.append(search_id)
            database.endings.announce(search_id)
    return taken


@contextmanager
def _holding(database: Database, claim: Claim, adding: int | None = None) -> Iterator[Connection]:
    """A transaction in which the claim is known to stand."""
    held = {"search": claim.search_id, "task": claim.name, "held": claim.attempt}
    with database.write(adding) as connection:
        connection.execute(_LOCK_SEARCH, {"search": claim.search_id})
        if not connection.execute(
            _RENEW, held | {"lease": database.settings.lease_seconds}
        ).rowcount:
            raise LeaseLost
        yield connection


def _change(connection: Connection, claim: Claim, **fields: Any) -> None:
    changing = update(tasks).where(*_THE_TASK).values(**fields)
    connection.execute(changing, {"search": claim.search_id, "task": claim.name})


def _advance(connection: Connection, claim: Claim, seconds: float, **fields: Any) -> float:
    # Only a stored result brings progress to 1, and a repeated task does not set it back.
    total = select(0.99 * func.sum(tasks.c.share * tasks.c.done))
    progress = total.where(tasks.c.search_id == claim.search_id).scalar_subquery()
    advancing = update(searches).where(searches.c.id == claim.search_id)
    advancing = advancing.values(
        progress=case((progress > searches.c.progress, progress), else_=searches.c.progress),
        worked_seconds=searches.c.worked_seconds + seconds,
        **fields,
    )
    return float(connection.execute(advancing.returning(searches.c.worked_seconds)).scalar_one())


def _fail(
    database: Database, connection: Connection, search_id: str, code: FailureCode, detail: str
) -> None:
    storable = detail.replace("\0", "\ufffd")
    lifecycle.end(database, connection, search_id, "failed", error_code=code, error_detail=storable)

"""Deletes searches and datasets, a little at a time.

A small transaction keeps no other writer waiting, and on a full disk fits in the reserve.
"""

import time
from collections.abc import Callable
from itertools import accumulate

from sqlalchemy import Connection, delete, func, select, update

from fs_store import audit, datasets, drafts, searches, tables
from fs_store.audit import Caller
from fs_store.database import Database
from fs_store.errors import Conflict
from fs_store.projects import lock_project

_SEARCHES_AT_ONCE = 500

_search, _dataset = tables.searches.c, tables.datasets.c
_chunk, _document = tables.dataset_chunks.c, tables.documents.c

_RESULT_BYTES = (
    select(func.coalesce(func.sum(func.length(_document.content)), 0))
    .where(_document.search_id == _search.id)
    .scalar_subquery()
)


def delete_search(database: Database, caller: Caller, search_id: str) -> None:
    """Stops it if it is running. An inline dataset goes with the last search that uses it."""
    with database.write() as connection:
        lock_project(connection, caller.project)
        dataset_id = searches.find(connection, caller.project, search_id).dataset_id
        _remove_searches(database, connection, caller, [search_id])
        inline = datasets.find(connection, caller.project, dataset_id).inline
        if withdrawn := inline and not _some_searches_of(connection, dataset_id):
            _withdraw(connection, caller, dataset_id)
    if withdrawn:
        _purge(database, dataset_id)
    database.scrub()


def delete_dataset(database: Database, caller: Caller, dataset_id: str, *, cascade: bool) -> None:
    """Results quote their data, so a dataset is never deleted from under its searches."""

    def step(connection: Connection) -> bool:
        lock_project(connection, caller.project)
        datasets.find(connection, caller.project, dataset_id)
        if not (some := _some_searches_of(connection, dataset_id)):
            _withdraw(connection, caller, dataset_id)
            return False
        if not cascade:
            count = connection.scalar(select(func.count()).where(_search.dataset_id == dataset_id))
            raise Conflict(
                f"The dataset has searches ({count}), whose results hold its data. "
                "Delete them first, or add ?cascade=true to delete them too."
            )
        _remove_searches(database, connection, caller, some)
        return True

    _in_steps(database, step)
    _purge(database, dataset_id)
    database.scrub()


def finish_deletions(database: Database) -> None:
    """Those that a crash cut short, or that SQLite's log or an abandoned copy has kept."""
    if database.file:
        drafts.remove_abandoned(database.file.resolve().parent)
    with database.read() as connection:
        withdrawn = connection.scalars(select(_dataset.id).where(_dataset.deleted)).all()
    for dataset_id in withdrawn:
        _purge(database, dataset_id)
    if withdrawn or database.owes_scrub:
        database.scrub()


def _in_steps(database: Database, step: Callable[[Connection], bool]) -> None:
    """Each step is a transaction, and says whether there is more to do."""
    while True:
        with database.write() as connection:
            began = time.monotonic()
            if not step(connection):
                return
        if database.is_sqlite:
            # Its writers do not queue. They look now and then, and must find the database free.
            time.sleep(time.monotonic() - began)


def _some_searches_of(connection: Connection, dataset_id: str) -> list[str]:
    """As many as make one step, and at least one if there are any."""
    query = select(_search.id, _RESULT_BYTES).where(_search.dataset_id == dataset_id)
    found = connection.execute(query.limit(_SEARCHES_AT_ONCE)).all()
    fitting = sum(total <= datasets.CHUNK_BYTES for total in accumulate(row[1] for row in found))
    return [row.id for row in found[: max(fitting, 1)]]


def _remove_searches(
    database: Database, connection: Connection, caller: Caller, search_ids: list[str]
) -> None:
    removing = delete(tables.searches).where(_search.id.in_(search_ids))
    for search_id, status in connection.execute(
        removing.returning(_search.id, _search.status)
    ).all():
        if status in searches.UNFINISHED:
            database.endings.publish(connection, search_id)
    audit.record(connection, caller, "search.deleted", *search_ids)


def _withdraw(connection: Connection, caller: Caller, dataset_id: str) -> None:
    """From here on nobody can find the dataset, and its chunks are sure to be purged."""
    withdrawing = update(tables.datasets).where(_dataset.id == dataset_id)
    connection.execute(withdrawing.values(deleted=True, idempotency_key=None))
    audit.record(connection, caller, "dataset.deleted", dataset_id)


def _purge(database: Database, dataset_id: str) -> None:
    ours = _chunk.dataset_id == dataset_id

    def step(connection: Connection) -> bool:
        if last := connection.scalar(select(func.max(_chunk.position)).where(ours)):
            connection.execute(delete(tables.dataset_chunks).where(ours, _chunk.position == last))
        else:
            connection.execute(delete(tables.datasets).where(_dataset.id == dataset_id))
        return bool(last)

    _in_steps(database, step)

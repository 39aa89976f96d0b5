"""The rules of leases and attempts, on each database, with no worker."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete, update
from sqlalchemy.exc import IntegrityError

from fs_engine import Spec
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table
from fs_store import datasets, keys, lifecycle, schema, searches, tables, tasks
from fs_store.audit import Caller
from fs_store.database import Database
from fs_store.lifecycle import NewTask, Submission
from fs_store.settings import Settings
from fs_store.tasks import RESULT_TASK, LeaseLost
from fs_worker.embedded import EmbeddedQueue
from fs_worker.job import run_next_task, tasks_of
from fs_worker.sweeper import sweep
from tests.service import samples

CALLER = Caller("default", "test")
ONE_TASK = [NewTask(RESULT_TASK, [], 1)]


def fanned(count):
    names = [f"part {n}" for n in range(count)]
    return [*(NewTask(name, [], 1 / count) for name in names), NewTask(RESULT_TASK, names, 0)]


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def url(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def database(url, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=url, max_attempts=2)
    with closing(Database(settings)) as database:
        schema.migrate(database)
        yield database
        with database.write() as connection:  # Much quicker than a new database for each test.
            connection.execute(delete(tables.searches))


def submit(database, new_tasks=ONE_TASK, caller=CALLER):
    packed = datasets.Packed(as_table(samples.columns()))
    submission = Submission(packed, Spec(response="y"), 1, new_tasks)
    return lifecycle.submit(database, caller, submission)[0].id


def status(database, search_id):
    with database.read() as connection:
        return searches.find(connection, CALLER.project, search_id)


def let_leases_run_out(database):
    running = tables.tasks.c.state == "running"
    with database.write() as connection:
        connection.execute(update(tables.tasks).where(running).values(lease_until=0))
    tasks.expire_leases(database)


def test_the_migrations_make_the_schema_that_the_code_expects(database):
    schema.migrate(database)
    assert schema.is_current(database)
    with database.read() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": tables.VERSION_TABLE}
        )
        assert compare_metadata(context, tables.metadata) == []


def test_each_task_is_claimed_by_one_of_many_workers(database):
    submit(database, fanned(12))
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(tasks.claim_next, [database] * 16))
    assert sorted(claim.name for claim in claims if claim) == sorted(f"part {n}" for n in range(12))


def test_a_worker_that_lost_its_lease_can_write_nothing(database):
    search_id = submit(database)
    stale = tasks.claim_next(database)
    assert tasks.expire_leases(database) == []
    let_leases_run_out(database)
    current = tasks.claim_next(database)
    for write, *arguments in [
        (tasks.beat, 1, 1),
        (tasks.finish_part, b"", 1),
        (tasks.succeed, "stale", {}),
        (tasks.fail, "internal", "stale"),
        (tasks.give_back,),
    ]:
        with pytest.raises(LeaseLost):
            write(database, stale, *arguments)

    tasks.succeed(database, current, "current", {})
    with pytest.raises(LeaseLost):
        tasks.succeed(database, current, "again", {})
    assert status(database, search_id).result_sha256 == "current"


def test_crashes_count_against_the_cap_and_graceful_stops_do_not(database):
    search_id = submit(database)
    for _ in range(3):
        tasks.give_back(database, tasks.claim_next(database))
    for expected in ("running", "failed"):
        tasks.claim_next(database)
        let_leases_run_out(database)
        assert status(database, search_id).status == expected


def test_progress_does_not_fall_when_a_task_is_repeated(database):
    search_id = submit(database)
    tasks.beat(database, tasks.claim_next(database), 0.5, 1)
    let_leases_run_out(database)
    tasks.beat(database, tasks.claim_next(database), 0.1, 1)
    assert status(database, search_id).progress == pytest.approx(0.5, abs=0.01)


def test_a_cheap_search_goes_before_the_rest_of_a_fan_out(database):
    submit(database, fanned(5))
    running = tasks.claim_next(database)
    cheap = submit(database)
    time.sleep(0.005)  # SQLite's clock counts milliseconds.
    tasks.finish_part(database, running, b"", 1)
    assert tasks.claim_next(database).search_id == cheap


def test_beside_a_backlog_of_sixty_another_project_waits_for_one_task(database):
    for _ in range(60):
        submit(database)
    keys.create(database, "other")
    for _ in range(3):  # Also when it has been served before.
        running = tasks.claim_next(database)
        small = submit(database, caller=Caller("other", "test"))
        tasks.succeed(database, running, "", {})
        time.sleep(0.002)  # SQLite's clock counts milliseconds.
        claim = tasks.claim_next(database)
        assert claim.search_id == small
        tasks.succeed(database, claim, "", {})
        time.sleep(0.002)


def test_a_free_worker_goes_to_the_project_that_has_fewest(database):
    keys.create(database, "other")
    submit(database, fanned(9))
    for _ in range(3):
        tasks.claim_next(database)
    late = submit(database, fanned(9), Caller("other", "test"))
    assert [tasks.claim_next(database).search_id for _ in range(3)] == [late] * 3


def test_the_sweeper_makes_up_for_lost_messages_and_no_more(database):
    submit(database, fanned(3))
    queue = EmbeddedQueue(database)
    queue.send(1)
    for _ in range(2):
        sweep(database, queue)
        assert queue.waiting() == 3


def test_a_search_planned_by_another_release_still_gives_this_releases_result(database):
    search_id = submit(database, fanned(2))
    for _ in range(3):
        run_next_task(database, EmbeddedQueue(database), lambda: False)
    assert status(database, search_id).result_sha256 == samples.undisturbed_sha256(samples.spec())


def test_the_database_refuses_a_success_with_no_result(database):
    submit(database)
    with pytest.raises(IntegrityError), database.write() as connection:
        connection.execute(update(tables.searches).values(status="succeeded", finished_at=1))


def test_a_cheap_search_is_one_task_and_an_expensive_one_a_task_a_part():
    table, threshold = as_table(samples.columns(713, 5)), Settings().fan_out_seconds
    assert tasks_of(prepare(table, {"response": "y"}), threshold) == ONE_TASK
    neural = prepare(table, {"response": "y", "models": [{"kind": "neural"}]})
    *parts, last = tasks_of(neural, threshold)
    assert sorted(task.name for task in parts) == sorted(part.key for part in neural.parts)
    assert last.needs == [task.name for task in parts]

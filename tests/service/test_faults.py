"""Whatever dies in mid-search, the search ends once, with the result of an undisturbed run."""

import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fs_worker.broker import QUEUE
from tests.service.conftest import skip_without_servers
from tests.service.processes import Postgres, eventually
from tests.service.samples import columns, spec, undisturbed_sha256
from tests.service.stack import Stack

FRAGILE = {
    "module": "tests.service.rigged",
    "lease_seconds": 2,
    "fan_out_seconds": 0,
    "max_attempts": 2,
}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    skip_without_servers()
    with (
        closing(Postgres(fsync=False)) as own,
        Stack(tmp_path_factory.mktemp("faults"), own, **FRAGILE) as stack,
    ):
        yield stack


@pytest.fixture
def stack(started):
    started.wait_until_ready()
    return started


@pytest.fixture(scope="module")
def expected():
    return undisturbed_sha256(spec())


def ends_once(stack, api, search_id, expected):
    search = api.wait(search_id)
    assert (search["status"], search["result_sha256"]) == ("succeeded", expected)
    assert api.result(search_id)["provenance"]["result_sha256"] == expected
    assert eventually(lambda: times_finished(stack, search_id)) == 1


def times_finished(stack, search_id):
    return stack.logs().count(f'"task finished", "search_id": "{search_id}", "task": "result"')


def repeats(held):
    return sorted(count for count in Counter(held.parts_started()).values() if count > 1)


def test_every_kind_of_part_comes_through_a_fan_out_and_a_replay_unchanged(api):
    table = columns(42, 1)
    table |= {"y": [y + 10 for y in table["y"]], "day": list(range(42)), "desk": list("abc") * 14}
    request = spec(
        table,
        time="day",
        models=[
            {"kind": "linear"},
            {"kind": "neural", "hidden": [2], "restarts": 2},
            {"kind": "estimator", "estimator": "Ridge", "params": {"alpha": 2}},
        ],
        transform=0.5,
        fan=True,
        robust_trace=True,
        gate={"stable": ["x0"]},
    )
    search_id = api.run(request)
    assert api.status(search_id)["result_sha256"] == undisturbed_sha256(request)
    assert api.wait(api.post(f"/searches/{search_id}/replay").json()["id"])["replay"]["same"]


def test_a_killed_worker_repeats_only_the_part_that_was_running(stack, api, hold, expected):
    held = hold(api)
    held.reached()
    stack.workers[0].kill()
    held.release()
    stack.workers[0].start()
    ends_once(stack, api, held.id, expected)
    assert len(set(held.parts_started())) > 2
    assert repeats(held) == [2]


def test_a_search_finishes_while_the_api_is_dead(stack, api, hold, expected):
    held = hold(api)
    held.reached()
    stack.api.kill()
    held.release()
    eventually(lambda: times_finished(stack, held.id))
    stack.api.start()
    stack.wait_until_ready()
    ends_once(stack, api, held.id, expected)
    assert repeats(held) == []


def test_a_worker_paused_past_its_lease_cannot_disturb_its_successor(stack, api, hold, expected):
    held = hold(api)
    paused, first = stack.workers[0], held.reached()
    paused.signal(signal.SIGSTOP)
    successor = stack.add_worker()
    held.reached(other_than=first)
    paused.signal(signal.SIGCONT)
    eventually(lambda: paused.events("task abandoned"))
    assert api.status(held.id)["status"] == "running"
    assert not successor.events("task abandoned")

    held.release()
    ends_once(stack, api, held.id, expected)
    assert repeats(held) == [2]
    stack.workers.pop(0).kill()


def test_searches_outlive_a_flush_and_a_restart_of_redis(stack, api, hold, expected):
    held = hold(api)
    held.reached()
    flushed = api.submit(spec())
    eventually(lambda: stack.redis.client.llen(QUEUE))
    stack.redis.client.flushall()
    stack.redis.kill()

    while_down = api.submit(spec())
    assert api.get("/readyz").status_code == 503
    assert api.get("/healthz").status_code == 200
    # A task that ends while Redis is down must not leave its worker deaf afterwards.
    finished = len(stack.workers[0].events("task finished"))
    held.release()
    eventually(lambda: len(stack.workers[0].events("task finished")) > finished)
    time.sleep(0.3)
    stack.redis.start()
    for search_id in (held.id, flushed, while_down):
        ends_once(stack, api, search_id, expected)


def test_a_search_outlives_a_crash_of_postgres(stack, api, hold, expected):
    held = hold(api)
    held.reached()
    stack.postgres.stop()
    for response in (
        api.post("/searches", json=spec()),
        api.get(f"/searches/{held.id}"),
        api.get("/readyz"),
    ):
        assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert "fwdsearch_database_up 0" in api.get("/metrics").text
    held.release()
    stack.postgres.start()
    ends_once(stack, api, held.id, expected)


def test_a_message_delivered_twice_runs_nothing_twice(stack, api, hold, expected):
    first = hold(api)
    first.reached()
    second = hold(api)
    second.release()
    for message in eventually(lambda: stack.redis.client.lrange(QUEUE, 0, -1)):
        stack.redis.client.lpush(QUEUE, message, message)
    first.release()
    for held in (first, second):
        ends_once(stack, api, held.id, expected)
        assert repeats(held) == []
    eventually(lambda: not stack.redis.client.llen(QUEUE))


def test_searches_take_turns_so_none_waits_for_a_whole_fan_out(stack, api):
    long = api.submit(spec(columns(60, 20), labels={"pause": "0.2"}))
    eventually(lambda: api.status(long)["status"] == "running")
    api.run(spec(predictors=["x0"]))
    assert api.status(long)["status"] == "running"
    api.post(f"/searches/{long}/cancel")


def test_a_search_that_keeps_killing_its_worker_fails_with_that_reason(stack, api, expected):
    search = api.wait(api.submit(spec(labels={"break": "kill"})))
    assert (search["status"], search["error"]["code"]) == ("failed", "worker_lost")
    assert "died" in search["error"]["detail"]
    ends_once(stack, api, api.submit(spec()), expected)


def test_a_worker_that_is_asked_to_stop_gives_its_task_back(stack, api, hold, expected):
    held = hold(api)
    held.reached()
    worker = stack.workers[0]
    assert worker.stop() == 0
    assert [entry["search_id"] for entry in worker.events("task given back")] == [held.id]
    held.release()
    worker.start()
    ends_once(stack, api, held.id, expected)


def test_an_embedded_server_goes_on_after_a_kill_and_after_a_stop(tmp_path, hold, expected):
    with Stack(tmp_path, **FRAGILE) as stack, ThreadPoolExecutor() as pool:
        api = stack.client()
        held = hold(api)
        killed = held.reached()
        stack.api.kill()
        stack.api.start()
        held.reached(other_than=killed)

        stack.wait_until_ready()
        waiting = pool.submit(api.get, f"/searches/{held.id}", headers={"Prefer": "wait=60"})
        time.sleep(0.3)
        assert stack.api.stop() == 0
        assert waiting.result().json()["status"] == "running"
        assert stack.api.events("task given back")

        held.release()
        stack.api.start()
        stack.wait_until_ready()
        ends_once(stack, api, held.id, expected)
        assert repeats(held)[-1] == 3

"""Many searches from many clients, while workers, the API, Redis and Postgres are broken in turn.

Then the cases of `soak_cases`, in which one caller's load must not reach the others.

python -m benchmarks.soak [--searches 500] [--clients 16] [--only faults|cases]
"""

import argparse
import itertools
import json
import random
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import httpx
from sqlalchemy import select

from benchmarks import soak_cases
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table
from fs_store.tables import audit_events, searches, tasks
from fs_worker.broker import QUEUE
from tests.service import samples
from tests.service.processes import Postgres
from tests.service.stack import Stack

LEASE_SECONDS = 2
DATABASE_TIMEOUT_SECONDS = 3
GIVE_UP_SECONDS = 900
SPECS = [
    samples.spec(samples.columns(rows, 3, seed), labels={"pause": "0.03"})
    for seed, rows in enumerate([60, 100, 200, 2_000] * 2)
]


def kill_a_worker(stack):
    worker = random.choice(stack.workers)
    worker.kill()
    worker.start()


def kill_the_api(stack):
    stack.api.kill()
    stack.api.start()


def pause_a_worker(stack):
    worker = random.choice(stack.workers)
    worker.signal(signal.SIGSTOP)
    time.sleep(1.5 * LEASE_SECONDS)
    worker.signal(signal.SIGCONT)


def flush_redis(stack):
    stack.redis.client.flushall()


def restart_redis(stack):
    stack.redis.kill()
    time.sleep(1)
    stack.redis.start()


def crash_postgres(stack):
    stack.postgres.stop()
    stack.postgres.start()


def freeze_postgres(stack):
    with stack.postgres.frozen():
        time.sleep(1.5 * DATABASE_TIMEOUT_SECONDS)


def repeat_messages(stack):
    for message in stack.redis.client.lrange(QUEUE, 0, -1):
        stack.redis.client.lpush(QUEUE, message)


FAULTS = [
    kill_a_worker,
    flush_redis,
    kill_the_api,
    repeat_messages,
    pause_a_worker,
    restart_redis,
    crash_postgres,
    freeze_postgres,
]


def persistently(api, deadline, method, url, **options):
    """As a careful client does: the same request again, until the service answers it."""
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            response = api.request(method, url, **options)
            if "Retry-After" not in response.headers or response.status_code == 202:
                return response.raise_for_status().json()
        time.sleep(0.2)
    raise TimeoutError(url)


def submit_and_wait(api, deadline, number):
    spec, key = SPECS[number % len(SPECS)], {"Idempotency-Key": str(number)}
    url = (
        "/searches/"
        + persistently(api, deadline, "POST", "/searches", json=spec, headers=key)["id"]
    )
    return persistently(api, deadline, "GET", url, headers={"Prefer": "wait=10"})


def soak(stack, count, clients):
    api, deadline, faults = stack.client(), time.monotonic() + GIVE_UP_SECONDS, Counter()
    with ThreadPoolExecutor(clients) as pool:
        answers = [pool.submit(submit_and_wait, api, deadline, number) for number in range(count)]
        for fault in itertools.cycle(FAULTS):
            if not wait(answers, timeout=random.uniform(0.5, 2)).not_done:
                break
            fault(stack)
            stack.wait_until_ready()
            faults[fault.__name__] += 1
    return [answer.result() for answer in answers], faults


def what_went_wrong(stack, ended):
    expected = itertools.cycle([samples.undisturbed_sha256(spec) for spec in SPECS])
    with stack.database.read() as connection:
        stored = {row.id: row.result_sha256 for row in connection.execute(select(searches))}
        actions = Counter(connection.scalars(select(audit_events.c.action)))
        left = len(connection.execute(select(tasks.c.name)).all())
    entries = [json.loads(line) for line in stack.logs().splitlines() if line.endswith("}")]
    finishes = Counter(
        (entry["search_id"], entry["task"])
        for entry in entries
        if entry["event"] == "task finished"
    )
    print("leases taken back:", sum(entry["event"] == "lease expired" for entry in entries))
    print("tasks finished:", len(finishes))
    return {
        "lost": sum(stored.get(search["id"]) is None for search in ended),
        "duplicated": max(len(stored), actions["search.submitted"]) - len(ended),
        "wrong result": sum(search["result_sha256"] != next(expected) for search in ended),
        "tasks finished twice": sum(count > 1 for count in finishes.values()),
        "tasks left over": left,
        "unexpected errors": sum(
            entry["level"] == "ERROR" and entry["logger"] == "fwdsearch" for entry in entries
        ),
    }


def under_faults(count, clients):
    random.seed(0)
    # The threshold lies among the specs' costs, so that some searches fan out and some do not.
    costs = sorted(
        prepare(as_table(spec["dataset"]["columns"]), {"response": "y"}).seconds for spec in SPECS
    )
    settings = {"lease_seconds": LEASE_SECONDS, "fan_out_seconds": costs[len(costs) // 2]}
    settings["database_timeout_seconds"] = DATABASE_TIMEOUT_SECONDS
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres()) as postgres,
        Stack(folder, postgres, workers=2, module="tests.service.rigged", **settings) as stack,
    ):
        began = time.monotonic()
        ended, faults = soak(stack, count, clients)
        print(f"{len(ended)} searches in {time.monotonic() - began:.0f} s under {dict(faults)}")
        return what_went_wrong(stack, ended)


def under_load():
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, module="tests.service.rigged", **soak_cases.SETTINGS) as stack,
    ):
        return {case.__name__: case(stack) for case in soak_cases.CASES}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=500)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--only", choices=["faults", "cases"])
    options = parser.parse_args()
    wrong = {}
    if options.only != "cases":
        wrong |= under_faults(options.searches, options.clients)
    if options.only != "faults":
        wrong |= under_load()
    print(wrong)
    raise SystemExit(any(wrong.values()))


if __name__ == "__main__":
    main()

"""The soak's cases that are too large for a test. Each prints its figures, and says if it failed.

They run on an embedded server with the default limits, but for a shorter estimated time.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import insert

from fs_store.tables import searches
from tests.service import samples
from tests.service.samples import spec

SETTINGS = {"max_estimated_seconds": 10_000}
MB = 1e6


def waits_behind_a_backlog(stack):
    busy, other = stack.client(), stack.client()
    backlog = [busy.submit(spec(labels={"pause": "0.1"})) for _ in range(60)]
    small = other.status(other.run(spec()))
    queued = [busy.status(each) for each in backlog]
    overtaking = sum(
        small["created_at"] < (each["started_at"] or "") < small["started_at"] for each in queued
    )
    left = sum(each["status"] == "queued" for each in queued)
    print(f"backlog: {overtaking} of its tasks began while the small search waited; {left} left")
    for search_id in backlog:
        busy.delete(f"/searches/{search_id}")
    return overtaking > 0 or not left


def memory_follows_the_data(stack):
    api, server = stack.client(), stack.api.popen.pid
    content = samples.packed_tightly(5_000_000, 50)
    with stack.api.memory_growth() as reading:
        api.delete(f"/datasets/{api.upload(content)}")
    dataset = {"id": api.upload(samples.csv(samples.columns(1_000_000, 1)))}
    path = f"/searches/{api.run(spec(dataset=dataset))}/entries"
    with stack.api.memory_growth() as paging, ThreadPoolExecutor(8) as pool:
        assert all(answer.is_success for answer in pool.map(api.get, [path] * 8))
    for name, growth in {"5,000,000 x 50 Parquet": reading, "8 x /entries": paging}.items():
        print(
            f"{name}: API +{growth[server] / MB:.0f} MB, a child +{max(growth.values()) / MB:.0f}"
        )
    return max(reading[server], paging[server]) > 50 * MB


def a_refusal_is_costly(stack):
    api, failed = stack.client(), False

    def search(content, **fields):
        return "/searches", json.dumps(spec(dataset={"id": api.upload(content)}, **fields))

    levels = samples.many_levels()
    network = [{"kind": "neural", "hidden": [200, 200]}]
    refused = {
        "rows of a CSV": ("/datasets", b"y,x\n" + (b"1," + 57 * b"2" + b"\n") * 5_010_000),
        "columns": ("/datasets", samples.csv({f"x{n}": [1, 2] for n in range(2_001)})),
        "unpacked Parquet": ("/datasets", samples.packed_tightly(5_000_000, 60)),
        "unpacked workbook": ("/datasets", samples.swollen_workbook(2_100)),
        "JSON depth": ("/searches", b"[" * 10**6 + b"]" * 10**6),
        "network weights": search(samples.csv(samples.columns(1_000)), models=network),
        "time, by levels": search(samples.csv(levels), categorical=list(levels)[1:]),
        "memory, 5,000,000 x 50": search(samples.packed_tightly(5_000_000, 50), response="x0"),
    }
    for name, (path, content) in refused.items():
        with stack.api.memory_growth() as growth:
            answer = api.post(path, content=content)
        assert "limit of" in answer.json()["detail"], answer.text
        seconds, grown = answer.elapsed.total_seconds(), sum(max(g, 0) for g in growth.values())
        print(f"refusal for {name}: {seconds:.2f} s, +{grown / MB:.0f} MB in all processes")
        failed |= seconds > 1 or grown > 150 * MB
    return failed


def a_cascade_blocks_uploads(stack):
    api, other, content = stack.client(), stack.client(), samples.csv(samples.columns())
    dataset_id = api.upload(content)
    with stack.database.write() as connection:
        rows = samples.ended_searches(dataset_id, 100_000, api.project)
        connection.execute(insert(searches), rows)
    waits = []
    with ThreadPoolExecutor() as pool:
        cascade = pool.submit(api.delete, f"/datasets/{dataset_id}?cascade=true")
        while not cascade.done():
            waits.append(other.post("/datasets", content=content).raise_for_status().elapsed)
            time.sleep(0.05)
    seconds, longest = cascade.result().raise_for_status().elapsed, max(waits).total_seconds()
    print(f"cascade of 100,000: {seconds.total_seconds():.0f} s; longest upload {longest:.2f} s")
    return longest > 2


CASES = [
    waits_behind_a_backlog,
    memory_follows_the_data,
    a_refusal_is_costly,
    a_cascade_blocks_uploads,
]

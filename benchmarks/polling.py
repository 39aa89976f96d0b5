"""What HTTP adds: the rate of status polling, and the time from submission to result.

python -m benchmarks.polling [--seconds N]
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx
from fastapi import FastAPI
from sqlalchemy import insert, select

from fs_engine import analyse, read_table
from fs_store.tables import new_id, searches
from tests.reference import ROOT
from tests.service import samples
from tests.service.processes import Postgres, Process, free_port
from tests.service.stack import Stack

bare = FastAPI()


@bare.get("/searches/{search_id}")
async def bare_route(search_id: str) -> dict[str, str]:
    return {"id": search_id, "status": "succeeded"}


def rate(url, seconds, key=""):
    command = ["wrk", "-t1", "-c64", f"-d{seconds}s", "-H", f"Authorization: Bearer {key}", url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])


def start_bare(folder):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.polling:bare", "--no-access-log"]
    server = Process([*command, "--port", port], folder / "bare.log", cwd=ROOT)
    server.url = f"http://127.0.0.1:{port}/searches/{new_id()}"
    return server.wait_until(lambda: httpx.get(server.url, trust_env=False), [httpx.TransportError])


def store_copies(stack, search_id, count):
    with stack.database.write() as connection:
        row = connection.execute(select(searches).where(searches.c.id == search_id)).one()
        connection.execute(
            insert(searches), [{**row._mapping, "id": new_id()} for _ in range(count)]
        )


def time_polling(stack, bare_url, seconds):
    api = stack.client()
    small, large = (api.run(samples.spec(samples.columns(rows, 5))) for rows in (60, 10_000))

    def report(case, search_id):
        pairs = [
            (rate(f"{stack.url}/searches/{search_id}", seconds, api.key), rate(bare_url, seconds))
            for _ in range(3)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        print(f"  polling, {case}: {ours:,.0f}/s, {ours / theirs:.2f} of a bare route")

    report("small result", small)
    report("large result", large)
    store_copies(stack, small, 100_000)
    report("100,000 searches", small)


def time_round_trip(stack, rows, predictors, repeats, **fields):
    api, content = stack.client(), samples.csv(samples.columns(rows, predictors))
    table, spec = read_table(content), {"response": "y", **fields}
    request = spec | {"dataset": {"id": api.upload(content)}}
    over_http, in_process = [], []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        api.get(
            f"/searches/{api.submit(request)}/result", headers={"Prefer": "wait=60"}
        ).raise_for_status()
        middle = time.perf_counter()
        analyse(table, spec)
        over_http.append(middle - began)
        in_process.append(time.perf_counter() - middle)
    ours, floor = statistics.median(over_http[1:]), statistics.median(in_process[1:])
    print(
        f"  submit to result, {rows:,} x {predictors}: {1000 * ours:,.0f} ms; "
        f"analyse {1000 * floor:,.0f} ms; ratio {ours / floor:.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="of each run of wrk; 0 for none")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as name, closing(Postgres()) as postgres:
        folder = Path(name)
        bare_server = start_bare(folder)
        try:
            for mode, server in (("embedded", None), ("Postgres and Celery", postgres)):
                print(mode)
                with Stack(folder / mode, server, workers=2) as stack:
                    time_round_trip(stack, 713, 5, repeats=20)
                    time_round_trip(stack, 100_000, 10, repeats=2)
                    if seconds:
                        time_polling(stack, bare_server.url, seconds)
        finally:
            bare_server.kill()


if __name__ == "__main__":
    main()

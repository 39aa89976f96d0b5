"""Whole analyses at the extremes: `python -m benchmarks.scale [million] [cores] [bitcoin]`."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.timing import best_seconds, plain_seconds
from fs_engine import analyse, read_table
from fs_engine.design import build_design
from fs_engine.spec import Spec
from tests.reference import REFERENCE
from tests.samples import frame, sample
from tests.service.processes import Postgres
from tests.service.stack import Stack

SEED = 1848


def million(folder):
    """A tenth of the rows are outliers, so that the lists in the result are long."""
    X, y = sample("normal", 1_000_000, 10, SEED)
    y[::10] += 10
    frame(X, y).write_csv(file := folder / "million.csv")
    with closing(Postgres()) as postgres, Stack(folder, postgres, workers=2) as stack:
        api, times = stack.client(), [time.perf_counter()]
        dataset = api.upload(file.read_bytes())
        times.append(time.perf_counter())
        search = api.wait(api.submit({"dataset": {"id": dataset}, "response": "y"}), 600)["id"]
        times.append(time.perf_counter())
        print(f"1,000,000 x 10, {file.stat().st_size / 1e6:.0f} MB, through Postgres and 2 workers")
        print(f"  upload {times[1] - times[0]:.1f} s, analysis {times[2] - times[1]:.1f} s")
        for resource in ("result", "report"):
            began = time.perf_counter()
            size = len(api.get(f"/searches/{search}/{resource}").raise_for_status().content)
            print(f"  {resource}: {size / 1e6:.1f} MB in {time.perf_counter() - began:.1f} s")


def cores(folder):
    for kind, n in [("linear", 20_000), ("linear", 200_000), ("neural", 1_000)]:
        table, hashes = frame(*sample("contaminated", n, 10, SEED)), set()

        def run(threads, table=table, kind=kind, hashes=hashes):
            result = analyse(table, {"response": "y", "models": [{"kind": kind}]}, threads=threads)
            hashes.add(result.provenance.result_sha256)

        one, two = (best_seconds(partial(run, threads), budget=5) for threads in (1, 2))
        print(
            f"{kind}, {n:,} x 10: {one:.2f} s on one core, {two:.2f} s on two, {one / two:.2f}x;",
            f"{len(hashes)} distinct result",
        )


def bitcoin(folder):
    file = REFERENCE / "bitcoin" / "bitcoin.csv"
    spec = {"response": "bitcoin", "time": "date"}
    design = build_design(read_table(file), Spec(**spec))
    plain = plain_seconds(design.X, design.y)
    with closing(Postgres()) as postgres:
        for mode, server in (("embedded", None), ("Postgres and Celery", postgres)):
            with Stack(folder / mode, server) as stack:
                api = stack.client()
                request = spec | {"dataset": {"id": api.upload(file.read_bytes())}}
                seconds = best_seconds(partial(submit_and_fetch, api, request))
            print(
                f"Submit to result, {mode}: {seconds:.3f} s, {seconds / plain:.1f} plain searches"
            )

    def python(*arguments):
        line = [sys.executable, *map(str, arguments)]
        return best_seconds(partial(subprocess.run, line, capture_output=True, check=True), 5)

    ours = python("-m", "fs_service", "run", file, "--response", "bitcoin", "--time", "date")
    imports = python("-c", "import numba, sklearn.linear_model")
    print(f"fwdsearch run: {ours:.2f} s, {ours / imports:.2f}x importing Numba and scikit-learn")
    print(f"fwdsearch --help: {python('-m', 'fs_service', '--help'):.2f} s")


def submit_and_fetch(api, request):
    path = f"/searches/{api.submit(request)}/result"
    api.get(path, headers={"Prefer": "wait=60"}).raise_for_status()


if __name__ == "__main__":
    for name in sys.argv[1:] or ["million", "cores", "bitcoin"]:
        with tempfile.TemporaryDirectory() as folder:
            {"million": million, "cores": cores, "bitcoin": bitcoin}[name](Path(folder))

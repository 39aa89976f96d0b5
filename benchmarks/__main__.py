"""Times every feature through Python, the command and HTTP: `python -m benchmarks [FEATURE ...]`.

Each cell gives the seconds, the peak memory, and how many times faster than the baseline that is.
The baseline for reading is Polars' bare `read_csv`. For the rest it is one plain NumPy search of
the same data, although an analysis runs a search for each predictor and several more. The command's
time includes starting Python and reading the file. HTTP is the embedded service, from submission to
result. Linux only, for the memory figures.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import polars as pl

from benchmarks.timing import best_seconds, plain_seconds
from fs_client import log_to_mlflow
from fs_engine import analyse, read_table
from fs_engine.api.analysis import warm_up
from fs_engine.report import render_report, tables_of
from tests.samples import SHAPES, frame, sample
from tests.service.stack import Stack

SEED = 1789
NO_FINDINGS = dict.fromkeys(["verdicts", "importance", "selection", "scorecard"], False)
FOREST = {"kind": "estimator", "estimator": "RandomForestRegressor", "params": {"n_estimators": 20}}
SMALL, LARGE = ("normal", 500, 5), ("normal", 10_000, 10)
BOTH = [SMALL, LARGE]
FEATURES = {
    "reading": ({}, [SMALL, ("normal", 200_000, 10)]),
    "searches": ({"findings": NO_FINDINGS}, BOTH),
    "findings": ({}, [SMALL, *((shape, 10_000, 10) for shape in SHAPES), ("normal", 10_000, 50)]),
    "neural": ({"models": [{"kind": "neural"}]}, BOTH),
    "forest": ({"models": [FOREST]}, [("normal", 300, 3), ("normal", 2_000, 3)]),
    "fan": ({"fan": True}, BOTH),
    "robust_trace": ({"robust_trace": True}, BOTH),
    "report": ({}, BOTH),
    "csv": ({}, BOTH),
    "mlflow": ({}, BOTH),
}


def in_process(pid, work):
    """Seconds, and the peak memory in kB of a process that stays up."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    seconds = best_seconds(work, budget=0.5)
    return seconds, int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def command(*arguments):
    """GNU time starts it, since a child of this process would inherit our peak memory."""
    began = time.perf_counter()
    line = ["time", "--format", "%M", sys.executable, "-m", "fs_service", *map(str, arguments)]
    done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - began, int(done.stderr.split()[-1])


@dataclass
class Case:
    """Each method times one feature through the three interfaces, with None where one lacks it."""

    stack: Stack
    file: Path
    spec: dict

    def __post_init__(self):
        self.api, self.table = self.stack.client(), read_table(self.file)
        self.request = self.spec | {"dataset": {"id": self.api.upload(self.file.read_bytes())}}
        self.here = partial(in_process, os.getpid())
        self.served = partial(in_process, self.stack.api.popen.pid)
        self.file.with_suffix(".spec").write_text(json.dumps(self.spec))
        self.run = partial(command, "run", self.file, "--spec", self.file.with_suffix(".spec"))

    def reading(self):
        upload = partial(self.api.upload, self.file.read_bytes())
        return self.here(partial(read_table, self.file)), None, self.served(upload)

    def analysis(self):
        def fetch():
            self.get(f"/searches/{self.api.run(self.request)}/result")

        return self.here(partial(analyse, self.table, self.spec)), self.run(), self.served(fetch)

    def report(self):
        result, search = analyse(self.table, self.spec), self.api.run(self.request)
        return (
            self.here(partial(render_report, result)),
            self.run("--report", self.file.with_suffix(".html")),
            self.served(partial(self.get, f"/searches/{search}/report")),
        )

    def csv(self):
        result, search = analyse(self.table, self.spec), self.api.run(self.request)
        paths = [f"/searches/{search}/tables/{key}.csv" for key in tables_of(result)]
        return (
            self.here(lambda: [table.csv() for table in tables_of(result).values()]),
            None,
            self.served(lambda: list(map(self.get, paths))),
        )

    def mlflow(self):
        result, saved = analyse(self.table, self.spec), self.file.with_suffix(".json")
        saved.write_text(result.model_dump_json(), encoding="utf-8")
        store = f"sqlite:///{self.file.parent}/mlflow.db"
        return (
            self.here(lambda: log_to_mlflow(result, str(time.time()), tracking_uri=store)),
            command("mlflow", saved, "--tracking-uri", store),
            None,
        )

    def get(self, path):
        return self.api.get(path).raise_for_status().content


def cell(measured, baseline):
    if measured is None:
        return ""
    seconds, kilobytes = measured
    return f"{seconds:.3g} s, {kilobytes / 1000:.0f} MB, {baseline / seconds:.2g}×"


def main(names):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    warm_up()
    print("| Feature | Data | Baseline | Python | Command | HTTP |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Stack(folder) as stack:
        for name in names:
            fields, inputs = FEATURES[name]
            for shape, n, k in inputs:
                X, y = sample(shape, n, k, SEED)
                frame(X, y).write_csv(file := Path(folder, "data.csv"))
                if name == "reading":
                    baseline = best_seconds(partial(pl.read_csv, file), budget=0.5)
                else:
                    baseline = baseline_of(shape, n, k)
                case = Case(stack, file, {"response": "y", **fields})
                cells = [cell(each, baseline) for each in getattr(case, name, case.analysis)()]
                data = f"{n:,} × {k}, {shape.replace('_', ' ')}"
                print(f"| {name} | {data} | {baseline:.3g} s |", " | ".join(cells), "|", flush=True)


@cache
def baseline_of(shape, n, k):
    return plain_seconds(*sample(shape, n, k, SEED))


if __name__ == "__main__":
    main(sys.argv[1:] or FEATURES)

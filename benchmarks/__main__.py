"""Times every feature through Python, the command and HTTP: `python -m benchmarks [FEATURE ...]`.

Cells are elapsed seconds, on 500 rows and on the large input. The command's time includes starting
Python and reading the file, and for the report the analysis too. HTTP is the embedded service, from
submission to the result's last byte. Memory is the command's peak on the large input, by GNU time.
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.features import FEATURES, SEED
from benchmarks.timing import best_seconds, plain_seconds
from fs_client import log_to_mlflow
from fs_engine import analyse, compare, read_table
from fs_engine.api.analysis import warm_up
from fs_engine.report import render_report
from tests.samples import sample
from tests.service.stack import Stack

SMALL = 500

timed = partial(best_seconds, budget=0.3)


class Case:
    """Each method times one kind of work by the three interfaces, with None where one lacks it."""

    def __init__(self, api, feature, rows, seed=SEED):
        self.api, self.feature, self.rows = api, feature, rows
        self.file, self.spec = Path(f"data-{seed}"), {"response": "y", **feature.spec}
        feature.write(feature.table(rows, seed), self.file)
        self.megabytes = None

    def reading(self):
        upload = partial(self.api.upload, self.file.read_bytes())
        return timed(partial(read_table, self.file)), None, timed(upload)

    def analysis(self):
        table, request = read_table(self.file), self.request()
        return (
            timed(partial(analyse, table, self.spec)),
            self.run(),
            timed(lambda: self.get(f"{self.api.run(request)}/result")),
        )

    def report(self):
        result, search = self.result(), self.api.run(self.request())
        return (
            timed(partial(render_report, result)),
            self.run("--report", "report.html"),
            timed(partial(self.get, f"{search}/report")),
        )

    def compare(self):
        cases = [self, Case(self.api, self.feature, self.rows, SEED + 1)]
        results = [case.result() for case in cases]
        earlier, later = (self.api.run(case.request()) for case in cases)
        return (
            timed(partial(compare, *results)),
            self.command("compare", *(f"{case.file}.json" for case in cases)),
            timed(partial(self.get, f"{later}/changes?since={earlier}")),
        )

    def mlflow(self):
        from mlflow import MlflowClient

        result, store = self.result(), f"sqlite:///{Path('mlflow.db').resolve()}"
        MlflowClient(store)  # Makes the store's tables.
        return (
            timed(lambda: log_to_mlflow(result, str(time.time()), tracking_uri=store)),
            self.command("mlflow", f"{self.file}.json", "--tracking-uri", store),
            None,
        )

    def result(self):
        result = analyse(read_table(self.file), self.spec)
        Path(f"{self.file}.json").write_text(result.model_dump_json(), encoding="utf-8")
        return result

    def request(self):
        return self.spec | {"dataset": {"id": self.api.upload(self.file.read_bytes())}}

    def get(self, path):
        return self.api.get(f"/searches/{path}").raise_for_status().content

    def run(self, *arguments):
        Path("spec.json").write_text(json.dumps(self.spec))
        return self.command("run", self.file, "--spec", "spec.json", *arguments)

    def command(self, *arguments):
        """GNU time starts it, since a child of this process would inherit our peak memory."""
        began = time.perf_counter()
        line = ["time", "--format", "%M", sys.executable, "-m", "fs_service", *map(str, arguments)]
        done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        self.megabytes = int(done.stderr.split()[-1]) // 1_000
        return time.perf_counter() - began


def line_of(api, name):
    feature, cells = FEATURES[name], []
    for rows in (SMALL, feature.large):
        case = Case(api, feature, rows)
        seconds = getattr(case, feature.work)()
        cells.append(
            " / ".join("-" if each is None else f"{float(f'{each:.2g}'):g}" for each in seconds)
        )
    return [name.replace("_", " "), cells[0], f"{feature.large:,}", cells[1], case.megabytes or ""]


def main(names):
    if unknown := set(names) - FEATURES.keys():
        sys.exit(f"Unknown: {', '.join(unknown)}. The features are {', '.join(FEATURES)}.")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_LOGGING_LEVEL"] = "WARNING"
    warm_up()
    for package in ("fs_client", "fs_engine", "fs_service"):  # As an installation does.
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)
    print(f"| Feature | {SMALL} rows: Python / command / HTTP, s | Large: rows | s | MB |")
    print("|---|---|--:|---|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Stack(folder) as stack:
        for name in names or FEATURES:
            print("|", " | ".join(map(str, line_of(stack.client(), name))), "|", flush=True)
    if not names:
        plain = plain_seconds(*sample("normal", 10_000, 10, SEED))
        print(f"\nOne plain NumPy search of 10,000 x 10, with no findings, takes {plain:.2g} s.")


if __name__ == "__main__":
    main(sys.argv[1:])

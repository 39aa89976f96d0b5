"""Writes a release's folder in `fixtures/`, and runs under that release's code alone.

Release 0.1.0 is commit 6e18d39, and 0.2.0 is 63099da. From outside this checkout, where RELEASE is
a checkout of the commit with `make .venv/dev` done:

    PYTHONPATH=RELEASE RELEASE/.venv/bin/python THIS_FILE

The fixtures stand for what users have stored, so never write them again to make a test pass.
"""

import json
import lzma
import re
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

from samples import prices, sales
from submitted import FINISHED, PART_WAY, PLAIN, QUEUED

import fs_client
from fs_store import audit, datasets, lifecycle, tasks
from tests.reference import ROOT as RELEASE
from tests.service.processes import Postgres, eventually, program
from tests.service.stack import Stack

VERSION = version("fwdsearch")
IS_FIRST = VERSION == "0.1.0"
FIXTURES = Path(__file__).parent / "fixtures" / VERSION

if IS_FIRST:
    from worker import job
else:
    from fs_worker import job


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


@contextmanager
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/ended"
        server.shutdown()


def add_webhook(stack):
    """In a project that is owed no message and has no search to end, so it is never called."""
    api = stack.client("notified")
    with receiver() as url:
        secret = stack.command("webhooks", "add", "notified", url).stdout.strip()
        api.run(PLAIN | {"dataset": {"id": api.upload(prices())}})
        eventually(lambda: stack.api.events("webhook delivered"))
    return {"url": url, "secret": secret}


def add_unfinished(database, dataset):
    """With the server gone. One search is as a worker that died left it. The rest are queued."""

    def submit(fields, fan_out_seconds):
        spec = job.Spec.model_validate(fields)
        plan = job.prepare(datasets.load_table(database, dataset), spec)
        work = job.tasks_of(plan, fan_out_seconds)
        caller = audit.Caller("risk", "operator")
        submission = lifecycle.Submission(dataset, spec, plan.seconds, work)
        return lifecycle.submit(database, caller, submission)[0].id, [task.name for task in work]

    begun, names = submit(PART_WAY, 0)
    for _ in names[:-3]:
        job.run_next_task(database, SimpleNamespace(send=lambda count: None), lambda: False)
    assert len(tasks.outputs(database, begun, names)) == len(names) - 3
    assert tasks.claim_next(database)
    return {"part-way": begun} | {
        name: submit(spec, 1_000)[0] for name, spec in QUEUED[VERSION].items()
    }


def add_keyed(api, dataset, search):
    """A request of each kind that takes an `Idempotency-Key`, and the id that it was given."""
    body = json.dumps(PLAIN | {"dataset": {"id": dataset}})
    requests = {
        "upload": ("/datasets?decimal=.", prices().decode()),
        "search": ("/searches", body),
        "replay": (f"/searches/{search}/replay", ""),
        "without": (f"/searches/{search}/without?set=outliers", ""),
    }
    keyed = {}
    for key, (path, content) in requests.items():
        headers = {"Idempotency-Key": key}
        sent = {"files": {"file": content}} if key == "upload" else {"content": content}
        answer = api.post(path, headers=headers, **sent)
        assert answer.is_success, answer.text
        keyed[key] = {"path": path, "sent": sent, "id": answer.json()["id"]}
        assert key == "upload" or api.wait(keyed[key]["id"])["status"] == "succeeded"
    return keyed


def fill(stack):
    """Returns the secrets, the ids and the release's own answers."""
    api = stack.client("risk")
    dataset = api.upload(prices() if IS_FIRST else sales())
    finished = {
        name: api.run(spec | {"dataset": {"id": dataset}})
        for name, spec in FINISHED[VERSION].items()
    }
    paths = [f"/datasets/{dataset}"]
    for search in finished.values():
        paths += [f"/searches/{search}{piece}" for piece in ("", "/result", "/findings")]
        for model in api.result(search)["models"]:
            paths += [f"/searches/{search}/{of}?model={model['name']}" for of in ("steps", "rows")]
        paths.append(f"/audit?subject={search}")
    answers = {path: api.get(path).raise_for_status().json() for path in paths}
    listed = {
        search: {
            kind: api.get(f"/searches/{search}/{kind}").raise_for_status().json()
            for kind in ("charts", "tables")
        }
        for search in finished.values()
    }
    both = api.run(PART_WAY | {"dataset": {"id": dataset}})
    client = fs_client.Client(stack.url, key=api.key)
    client.search(both).save_result(stack.folder / "result.json")
    client.search(both).delete()
    keyed = {} if IS_FIRST else add_keyed(api, dataset, finished["linear"])
    webhook = add_webhook(stack)
    stack.api.stop()
    return {
        "key": api.key,
        "webhook": webhook,
        "keyed": keyed,
        "finished": finished,
        "unfinished": add_unfinished(stack.database, dataset),
        "answers": answers,
        "listed": listed,
    }


def keep(name, content):
    (FIXTURES / f"{name}.xz").write_bytes(lzma.compress(content))


def write_stores(folder):
    records = {}
    with Stack(folder / "sqlite") as stack:
        records["sqlite"] = fill(stack)
    with closing(sqlite3.connect(stack.database.url.database)) as store:
        store.execute("VACUUM INTO ?", [str(folder / "backup.db")])
    keep("fwdsearch.db", (folder / "backup.db").read_bytes())
    keep("result.json", (stack.folder / "result.json").read_bytes())

    with closing(Postgres(fsync=False)) as postgres:
        url = postgres.new_database()
        with Stack(folder / "postgres", database_url=url) as stack:
            records["postgres"] = fill(stack)
        keep("fwdsearch.dump", subprocess.check_output([program("pg_dump"), "-Fc", "-Z0", url]))
    keep("records.json", json.dumps(records).encode())


def write_programs():
    """Every fenced program of the README and the docs, as written."""
    programs = []
    for page in [RELEASE / "README.md", *sorted(RELEASE.glob("docs/*.md"))]:
        blocks = re.findall(r"```(?:sh|python|toml)\n.*?```", page.read_text("utf-8"), re.DOTALL)
        programs += [f"## {page.stem}-{n}\n{block}\n" for n, block in enumerate(blocks, 1)]
    (FIXTURES / "programs.txt").write_text("\n".join(programs), "utf-8")


def write_guide():
    """From 0.2.0 on, the blocks of the README and the guide, in their order and without output."""
    (FIXTURES / "guide").mkdir(exist_ok=True)
    for page in [RELEASE / "README.md", *RELEASE.glob("docs/guide/*.md")]:
        blocks = re.findall(r"^```.*?^```\n", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
        programs = [block for block in blocks if not block.startswith("```text")]
        (FIXTURES / "guide" / f"{page.stem}.txt").write_text("\n".join(programs), "utf-8")


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    if IS_FIRST:
        write_programs()
    else:
        write_guide()
    with tempfile.TemporaryDirectory() as scratch:
        write_stores(Path(scratch))

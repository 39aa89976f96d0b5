"""The whole service as real processes, for tests and benchmarks.

with Stack(folder) as stack:                     # embedded
with Stack(folder, Postgres(), workers=2) as stack:  # with Redis and Celery workers
    search_id = stack.client().run({"dataset": ..., "response": "y"})
"""

import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import httpx

from fs_store import keys, schema
from fs_store.database import Database
from fs_store.settings import Settings
from tests.reference import ROOT
from tests.service.processes import Process, Redis, free_port


class Api(httpx.Client):
    """An HTTP client with the calls that nearly every test makes."""

    def upload(self, content):
        response = self.post("/datasets", files={"file": content})
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit(self, spec, **headers):
        response = self.post("/searches", json=spec, headers=headers)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def status(self, search_id):
        return self.get(f"/searches/{search_id}").raise_for_status().json()

    def wait(self, search_id, seconds=120):
        """The search's status, once it has ended."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            response = self.get(f"/searches/{search_id}", headers={"Prefer": "wait=10"})
            if (search := response.raise_for_status().json())["finished_at"]:
                return search
        raise TimeoutError(search)

    def run(self, spec):
        """The id of a search that has succeeded."""
        search = self.wait(self.submit(spec))
        assert search["status"] == "succeeded", search
        return search["id"]

    def result(self, search_id):
        return self.get(f"/searches/{search_id}/result").raise_for_status().json()


class Stack:
    def __init__(self, folder, postgres=None, *, workers=1, module="fs_service", **settings):
        """`settings` are named as in `Settings`. `module` is what `python -m` runs."""
        self.folder, self.postgres, self._module = Path(folder), postgres, module
        self._worker_count = workers if postgres else 0
        self._settings = {"data_dir": self.folder / "data", **settings}
        self.api = self.redis = self.database = None
        self.workers, self._clients = [], []

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for opened in filter(None, [*self._clients, self.database]):
            opened.close()
        for process in filter(None, [*self.workers, self.api, self.redis]):
            process.kill()

    def client(self, project=None):
        """With a new key: of a new project, unless one is named."""
        project = project or f"project-{secrets.token_hex(4)}"
        client = self.anonymous()
        client.project, client.key = project, keys.create(self.database, project)
        client.headers["Authorization"] = f"Bearer {client.key}"
        return client

    def anonymous(self):
        self._clients.append(Api(base_url=self.url, timeout=120, trust_env=False, verify=False))
        return self._clients[-1]

    def command(self, *arguments):
        """Runs `fwdsearch` with this stack's settings."""
        command = [sys.executable, "-m", self._module, *arguments]
        return subprocess.run(command, env=self.env, cwd=ROOT, capture_output=True, text=True)

    def add_worker(self, concurrency=1, core=None):
        """Returns before it is ready. `core` pins it to one core."""
        pinning = [] if core is None else ["taskset", "--cpu-list", core]
        name = f"worker-{len(self.workers)}"
        self.workers.append(self._spawn(name, ["worker", "--concurrency", concurrency], pinning))
        return self.workers[-1]

    def wait_until_ready(self):
        with httpx.Client(base_url=self.url, trust_env=False, verify=False) as client:
            self.api.wait_until(lambda: client.get("/readyz").is_success, [httpx.TransportError])
        for process in self.workers if self.postgres else [self.api]:
            process.wait_until(lambda process=process: process.events("worker ready"))

    def logs(self):
        return "".join(process.log.read_text() for process in [self.api, *self.workers])

    def _start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.postgres:
            self.redis = Redis(self.folder)
            self._settings |= {
                "database_url": self.postgres.new_database(),
                "broker_url": self.redis.url,
            }
        self.env = {name: value for name, value in os.environ.items() if name[:3] != "FS_"}
        self.env |= {f"FS_{name.upper()}": str(value) for name, value in self._settings.items()}
        self.database = Database(Settings(**{"database_url": None, **self._settings}))
        schema.migrate(self.database)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.api = self._spawn("api", ["serve", "--port", port])
        for _ in range(self._worker_count):
            self.add_worker()
        self.wait_until_ready()

    def _spawn(self, name, arguments, prefix=()):
        command = [*prefix, sys.executable, "-m", self._module, *arguments]
        return Process(command, self.folder / f"{name}.log", env=self.env, cwd=ROOT)

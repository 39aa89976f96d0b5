"""Addresses and databases as operators really set them up, mistakes included."""

import os
import socket
import sqlite3
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import billiard
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from fs_engine import InputError, Spec
from fs_engine.numerics.blas import usable_cores
from fs_engine.tables import as_table
from fs_service.app import create_app
from fs_service.cli.operate import app as commands
from fs_store import datasets, keys, lifecycle, schema
from fs_store.audit import Caller
from fs_store.database import Database
from fs_store.errors import QueueFull
from fs_store.lifecycle import NewTask, Submission
from fs_store.settings import Settings
from fs_worker import logs
from fs_worker.broker import broker_url, celery_app
from fs_worker.celery_worker import run_worker
from tests.service.processes import eventually, open_files
from tests.service.samples import columns, spec


def causes(caplog):
    return " ".join(getattr(record, "fields", {}).get("cause", "") for record in caplog.records)


def test_a_server_started_before_the_migration_says_so_and_works_after_it(postgres, caplog):
    # What `initdb` makes under the C locale.
    url = postgres.new_database("ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    settings = Settings(database_url=url)
    with TestClient(create_app(settings)) as api, closing(Database(settings)) as database:
        eventually(lambda: "fwdsearch migrate" in causes(caplog))
        assert "fwdsearch migrate" in api.get("/readyz").json()["detail"]
        assert api.get("/searches", headers={"Authorization": "Bearer any"}).status_code == 503

        schema.migrate(database)
        api.headers["Authorization"] = f"Bearer {keys.create(database, 'Zürich')}"
        request = spec(labels={"desk": "Zürich"})
        search = api.post("/searches", json=request, headers={"Prefer": "wait=60"}).json()
        assert (search["status"], search["labels"]) == ("succeeded", request["labels"])
        assert api.get("/searches", params={"label": "desk:Zürich"}).json()["items"] == [search]


def test_the_log_says_why_the_database_refuses_a_connection(postgres, caplog):
    url = postgres.new_database().replace("fwdsearch@", "misspelt:first-secret@")
    with TestClient(create_app(Settings(database_url=url))) as api:
        for path in ("/readyz", "/searches"):
            assert api.get(path, headers={"Authorization": "Bearer any"}).status_code == 503
    assert 'role "misspelt" does not exist' in causes(caplog)
    assert "first-secret" not in causes(caplog)


@pytest.mark.parametrize(
    "url", ["localhost/risk", "mysql://localhost/risk", "postgresql://risk:first@secret@localhost/"]
)
def test_a_bad_database_address_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="FS_DATABASE_URL") as refusal:
        Database(Settings(database_url=url))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "amqp://localhost",
        "redis://",
        "redis://:first/secret@localhost",
        "redis://localhost?db=1",
        "redis://localhost/0?socket_timeout=5",
        "redis://localhost/0?ssl_ca_certs=bank.pem",
        "redis://localhost/queue",
        "redis://:a;b@localhost",
    ],
)
def test_a_bad_broker_address_is_refused(url):
    with pytest.raises(InputError, match="FS_BROKER_URL"):
        broker_url(Settings(broker_url=url))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("FS_DATABASE_URL", "sqlite:///{folder}/absent/risk.db", "database cannot be used"),
        ("FS_BROKER_URL", "localhost:6379", "FS_BROKER_URL"),
        ("FS_BROKER_URL", "redis://localhost?db=1", "option 'db'"),
        ("FS_WEBHOOK_CA_FILE", "{folder}/absent.pem", "FS_WEBHOOK_CA_FILE"),
        ("FS_LEASE_SECONDS", "inf", "FS_LEASE_SECONDS"),
    ],
)
def test_a_server_with_a_bad_setting_stops_with_a_plain_message(
    tmp_path, monkeypatch, name, value, cause
):
    monkeypatch.setattr(logs, "configure", lambda _: None)
    environment = {"FS_DATA_DIR": str(tmp_path), "FS_LOG_LEVEL": "info"}
    environment[name] = value.format(folder=tmp_path)
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(commands, "serve --port 0", env=environment, catch_exceptions=False)


@pytest.mark.parametrize("query", ["", "?ssl_ca_certs=bank.pem"])
def test_the_certificate_of_a_broker_on_tls_is_checked(query):
    app = celery_app(Settings(broker_url=f"rediss://localhost:6380/0{query}"))
    assert app.connection_for_write().ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED


@pytest.mark.parametrize("name", ["BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"])
def test_another_applications_celery_settings_are_ignored(monkeypatch, name):
    monkeypatch.setenv(f"CELERY_{name}", "redis://localhost:1/9")
    app = celery_app(Settings(broker_url="rediss://localhost:6380/0"))
    for connection in (app.connection_for_read(), app.connection_for_write()):
        assert (connection.port, connection.ssl["ssl_cert_reqs"]) == (6380, ssl.CERT_REQUIRED)


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_the_quota_is_exact_whatever_the_databases_isolation_level(postgres, level):
    settings = Settings(database_url=postgres.new_database(), max_queued=5)
    with closing(Database(settings)) as database:
        with database.write() as connection:
            setting = f"SET default_transaction_isolation = '{level}'"
            connection.exec_driver_sql(f"ALTER DATABASE {database.url.database} {setting}")
        database.close()
        schema.migrate(database)
        packed = datasets.Packed(as_table(columns()))
        submission = Submission(packed, Spec(response="y"), 1, [NewTask("result", [], 1)])

        def is_admitted(_):
            with suppress(QueueFull):
                return bool(lifecycle.submit(database, Caller("default", "test"), submission))
            return False

        with ThreadPoolExecutor(12) as pool:
            assert sum(pool.map(is_admitted, range(24))) == 5


@pytest.mark.parametrize(
    "form", ["@{first},{second}/{name}", "@/{name}?host={first}&host={second}"]
)
def test_the_second_of_two_hosts_serves_keyed_calls(postgres, on_postgres, form):
    name = postgres.new_database().rpartition("/")[2]
    with socket.socket() as down:  # It holds a port, and refuses connections to it.
        down.bind(("127.0.0.1", 0))
        first, second = (f"127.0.0.1:{port}" for port in (down.getsockname()[1], postgres.port))
        api, _ = on_postgres(
            "postgresql://fwdsearch" + form.format(first=first, second=second, name=name)
        )
        assert api.get("/searches").json()["items"] == []
        assert api.get(f"/searches/{'0' * 32}").status_code == 404


def test_a_frozen_postgres_hangs_no_route(postgres, on_postgres):
    api, _ = on_postgres(f"{postgres.new_database()}?connect_timeout=2", database_timeout_seconds=1)
    paths = ["/readyz", "/searches", f"/searches/{'0' * 32}", "/metrics"]
    assert [api.get(path).status_code for path in paths] == [200, 200, 404, 200]
    with ThreadPoolExecutor() as pool, postgres.frozen():
        time.sleep(keys.TRUSTED_SECONDS)
        *refusals, metrics = pool.map(api.get, paths, timeout=30)
    assert [response.status_code for response in refusals] == [503] * 3
    assert "fwdsearch_database_up 0" in metrics.text
    assert [api.get(path).status_code for path in paths] == [200, 200, 404, 200]


def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    url = postgres.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    with pytest.raises(InputError, match="encoding is LATIN1"):
        schema.open_database(Settings(database_url=url))


def test_a_worker_process_keeps_one_connection(distributed):
    api = distributed.client()
    api.run(spec())
    [child] = distributed.workers[0].family()[1:]
    sockets = open_files(child)
    table = [line.split() for line in Path(f"/proc/{child}/net/tcp").read_text().splitlines()[1:]]
    to_postgres = [row for row in table if row[2].endswith(f":{distributed.postgres.port:04X}")]
    assert sum(f"socket:[{row[9]}]" in sockets for row in to_postgres) == 1


def test_a_containers_cpu_quota_limits_the_concurrency(monkeypatch, tmp_path):
    (quota := tmp_path / "cpu.max").write_text("100000 100000\n")

    def redirected(call):
        return lambda path, *rest, **options: call(
            quota if path == "/sys/fs/cgroup/cpu.max" else path, *rest, **options
        )

    monkeypatch.setattr("builtins.open", redirected(open))
    monkeypatch.setattr("os.path.exists", redirected(os.path.exists))
    assert usable_cores() == 1


def test_a_worker_refuses_a_platform_that_spawns(monkeypatch):
    monkeypatch.setattr(billiard, "get_start_method", lambda: "spawn")
    with pytest.raises(InputError, match="spawns"):
        run_worker(Settings(), 1, None)


def test_an_old_sqlite_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs 3\.35"):
        Database(Settings(data_dir=tmp_path))


def test_postgres_is_refused_on_windows(monkeypatch):
    settings = Settings(database_url="postgresql://localhost/risk")
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(InputError, match="Windows"):
        Database(settings)

"""Addresses and databases as operators really set them up, mistakes included."""

import ssl
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from fs_engine import InputError
from fs_service.app import create_app
from fs_service.cli.operate import app as commands
from fs_store import keys, schema
from fs_store.database import Database
from fs_store.settings import Settings
from fs_worker import logs
from fs_worker.broker import broker_url, celery_app
from tests.service.processes import eventually
from tests.service.samples import spec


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


@pytest.mark.parametrize("url", ["amqp://localhost", "redis://", "redis://:first/secret@localhost"])
def test_a_bad_broker_address_is_refused(url):
    with pytest.raises(InputError, match="FS_BROKER_URL"):
        broker_url(Settings(broker_url=url))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("FS_DATABASE_URL", "sqlite:///{folder}/absent/risk.db", "database cannot be used"),
        ("FS_BROKER_URL", "localhost:6379", "FS_BROKER_URL"),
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

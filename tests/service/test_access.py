"""Who may call the service."""

import base64
import json
import pickle
import re

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select
from typer.testing import CliRunner

from fs_service.app import create_app
from fs_service.authentication import is_loopback
from fs_service.cli.operate import app as commands
from fs_store import keys
from fs_store.settings import Settings
from fs_store.tables import api_keys
from fs_worker.broker import QUEUE, TASK
from tests.service import samples
from tests.service.processes import eventually
from tests.service.samples import spec

PUBLIC = {"/healthz", "/readyz", "/metrics"}


def routes(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [(method, path) for path in paths.keys() - PUBLIC for method in paths[path]]


def fill(path, **ids):
    return re.sub(r"{(\w+)}", lambda name: ids.get(name[1], "any"), path)


def test_every_route_refuses_a_missing_or_wrong_key(stack, api):
    search = api.status(api.run(spec()))
    stranger = stack.anonymous()
    assert len(routes(api)) >= 15
    for method, path in routes(api):
        url = fill(path, search_id=search["id"], dataset_id=search["dataset_id"])
        for key in (None, f"Bearer {api.key[:-1]}", f"Basic {api.key}", "Bearer"):
            response = stranger.request(method, url, headers={"Authorization": key} if key else {})
            assert response.status_code == 401, (method, path)
            assert response.headers["WWW-Authenticate"] == "Bearer"
    assert all(stranger.get(path).status_code == 200 for path in PUBLIC)


def test_no_route_shows_another_project_anything(stack, api):
    search = api.status(api.run(spec()))
    other = stack.client()
    for method, path in routes(api):
        url = fill(path, search_id=search["id"], dataset_id=search["dataset_id"])
        response = other.request(method, url, json=spec(dataset={"id": search["dataset_id"]}))
        if "_id}" in path or (method, path) == ("post", "/searches"):
            assert response.status_code == 404, (method, path)
        assert search["id"] not in response.text
        assert search["dataset_id"] not in response.text
    assert api.status(search["id"]) == search


def test_keys_are_created_and_revoked_by_command_and_stored_hashed(stack):
    def command(*arguments):
        return CliRunner().invoke(commands, ["keys", *arguments], env=stack.env)

    key = command("create", "risk", "--holder", "nightly job").stdout.strip()
    client = stack.anonymous()
    client.headers["Authorization"] = f"Bearer {key}"
    assert client.get("/searches").status_code == 200
    with stack.database.read() as connection:
        assert key.split("_")[2] not in repr(connection.execute(select(api_keys)).all())

    key_id = key.split("_")[1]
    assert f"{key_id}\trisk\tnightly job" in command("list").stdout
    assert command("revoke", key_id).exit_code == 0
    assert client.get("/searches").status_code == 401
    assert "no such key" in str(command("revoke", key_id).exception)


@pytest.fixture
def keyless(tmp_path):
    app = create_app(Settings(data_dir=tmp_path), loopback=True)
    with TestClient(app, "http://127.0.0.1:8000") as client:
        yield client


def test_a_keyless_server_on_loopback_is_open_to_its_own_pages_alone(keyless):
    for host in ("127.0.0.1:8000", "localhost:8000", "[::1]:8000"):
        own = {"Host": host, "Origin": f"http://{host}"}
        assert keyless.post("/datasets", content=b"y,x\n1,2\n3,5\n", headers=own).is_success
    for foreign in (
        {"Host": "rebound.example:8000"},
        {"Host": "127.0.0.1.example"},
        {"Host": "["},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
    ):
        assert keyless.post("/searches", json=spec(), headers=foreign).status_code == 403
        assert keyless.get("/metrics", headers=foreign).status_code == 403
    assert keyless.get("/searches").json()["items"] == []


def test_the_first_key_closes_the_server_for_good(keyless):
    keyless.post("/datasets", content=samples.csv(samples.columns()))
    database = keyless.app.state.runtime.database
    key = keys.create(database, "default")
    assert keyless.get("/datasets").status_code == 401
    proxied = {"Authorization": f"Bearer {key}", "Host": "fwdsearch.example"}
    assert len(keyless.get("/datasets", headers=proxied).json()["items"]) == 1

    keys.revoke(database, key)
    with TestClient(create_app(database.settings, loopback=True), "http://localhost") as restarted:
        assert restarted.get("/datasets").status_code == 401


def test_a_keyless_server_is_closed_off_loopback_or_with_a_broker(tmp_path, distributed):
    assert not any(map(is_loopback, ["0.0.0.0", "::", "10.1.2.3", ""]))
    with_broker = Settings(data_dir=tmp_path, broker_url=distributed.redis.url)
    for app in (create_app(Settings(data_dir=tmp_path)), create_app(with_broker, loopback=True)):
        with TestClient(app, "http://127.0.0.1") as client:
            assert client.get("/searches").status_code == 401


def test_a_worker_refuses_a_message_that_is_not_json(distributed):
    route = {"exchange": "", "routing_key": QUEUE}
    message = {
        "body": base64.b64encode(pickle.dumps(((), {}, {}))).decode(),
        "content-type": "application/x-python-serialize",
        "content-encoding": "binary",
        "headers": {"task": TASK, "id": "pickled"},
        "properties": {
            "body_encoding": "base64",
            "delivery_tag": "pickled",
            "delivery_info": route,
        },
    }
    distributed.redis.client.lpush(QUEUE, json.dumps(message))
    eventually(lambda: "ContentDisallowed" in distributed.logs())
    distributed.client().run(spec())

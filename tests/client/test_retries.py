"""The client behind a proxy, run by the test, that loses answers and turns calls away."""

import threading
import traceback
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest

from fs_client import Client, InputError, ServiceError, transport
from tests.service.processes import free_port
from tests.service.samples import columns, csv

NOW = 1_800_000_000
LOSE = "the service acts, and its answer is lost"
BUSY = b'{"detail": "The project has too many unfinished searches.", "field": null}'


class Proxy(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = f"{self.command} /{self.path.split('/')[1].partition('?')[0]}"
        self.server.seen.append((call, body))
        faults = self.server.faults.get(call)
        fault = faults.pop(0) if faults else None
        if fault in (None, LOSE):
            answer = self.server.api.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            if fault == LOSE:
                return
            fault = answer.status_code, {}, answer.content
        status, headers, content = fault
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(api):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.api, server.faults, server.seen = api, {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}", api.key) as server.client:
            yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's pauses, which pass on a clock of their own."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: sum(taken), time=lambda: NOW)
    monkeypatch.setattr(transport, "time", clock)
    return taken


def test_a_submission_whose_answer_is_lost_starts_one_search(proxy, api):
    proxy.faults["POST /searches"] = [LOSE, (502, {}, b"Bad Gateway"), LOSE]
    proxy.faults["GET /searches"] = [LOSE, LOSE]
    search = proxy.client.analyse(columns(), response="y")
    assert search.result().models[0].outliers.rows == [0, 1, 2]
    assert [each["id"] for each in api.get("/searches").json()["items"]] == [search.id]


def test_a_retried_upload_sends_the_whole_file_again(proxy):
    proxy.faults["POST /datasets"] = [(503, {}, b"")]
    assert proxy.client.upload(content := csv(columns())).rows == 60
    assert proxy.seen == [("POST /datasets", content)] * 2


def test_an_upload_whose_answer_is_lost_is_stored_once(proxy, api):
    proxy.faults["POST /datasets"] = [LOSE, LOSE]
    dataset = proxy.client.upload(csv(columns()))
    assert [each["id"] for each in api.get("/datasets").json()["items"]] == [dataset.id]


def test_a_file_is_streamed_in_pieces(client, monkeypatch, tmp_path):
    sizes, send = [], httpx.Client.send

    def measured(self, request, **options):
        sizes.extend(map(len, request.stream))
        request.stream._stream.seek(0)
        return send(self, request, **options)

    monkeypatch.setattr(httpx.Client, "send", measured)
    (path := tmp_path / "data.csv").write_bytes(csv(columns(10_000)))
    assert client.upload(path).rows == 10_000
    assert max(sizes) < sum(sizes) / 5


def test_a_deletion_whose_answer_is_lost_still_succeeds(proxy, api):
    proxy.faults["DELETE /datasets"] = [LOSE]
    proxy.client.delete_dataset(proxy.client.upload(columns()))
    assert api.get("/datasets").json()["items"] == []


def test_retry_after_is_obeyed_as_seconds_or_as_a_date(proxy, pauses):
    asked = ["7", formatdate(NOW + 30, usegmt=True), "soon"]
    proxy.faults["GET /searches"] = [(429, {"Retry-After": each}, BUSY) for each in asked]
    assert list(proxy.client.searches()) == []
    assert pauses == [7, 30, pytest.approx(0.75, abs=0.25)]


@pytest.mark.parametrize(("wait", "attempts"), [("20", 4), ("3600", 1)])
def test_retries_end_with_the_services_words_and_no_data_left(proxy, api, wait, attempts):
    proxy.faults["POST /searches"] = [(429, {"Retry-After": wait}, BUSY)] * 10
    with pytest.raises(ServiceError, match="too many unfinished") as raised:
        proxy.client.submit(columns(), response="y")
    assert not isinstance(raised.value, InputError)
    assert len(proxy.faults["POST /searches"]) == 10 - attempts
    assert api.get("/datasets").json()["items"] == []


@pytest.mark.parametrize("status", [200, 307, 404, 500])
def test_another_kind_of_server_is_named_and_neither_retried_nor_followed(proxy, status):
    proxy.faults["GET /searches"] = [(status, {"Location": "/elsewhere"}, b"<html>Sign in</html>")]
    with pytest.raises(ServiceError, match=f"answered {status} .* not as fwdsearch"):
        list(proxy.client.searches())
    assert len(proxy.seen) == 1


def test_an_address_with_no_server_fails_soon_and_shows_no_key(pauses):
    key, url = "fs_secret", f"http://127.0.0.1:{free_port()}"
    with Client(url, key) as client, pytest.raises(ServiceError, match=url) as raised:
        list(client.searches())
    assert sum(pauses) < 1
    assert key not in repr(client) + "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://127.0.0.1", "secret\nkey"),
        ("http://127.0.0.1", "secret’"),
        ("http://name:secret@127.0.0.1", None),
        ("secret", "http://127.0.0.1"),
        ("127.0.0.1:8000", None),
    ],
)
def test_a_malformed_address_or_key_is_refused_without_being_quoted(url, key):
    with pytest.raises(InputError) as raised:
        Client(url, key)
    assert "secret" not in str(raised.value)

"""Webhooks, sent to a receiver that the test runs on loopback."""

import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook
from typer.testing import CliRunner

from fs_engine import InputError, Spec
from fs_engine.tables import as_table
from fs_service.cli.operate import app as commands
from fs_store import datasets, lifecycle, schema, webhooks
from fs_store.audit import Caller
from fs_store.lifecycle import NewTask, Submission
from fs_store.settings import Settings
from fs_worker import webhooks as sending
from tests.service.processes import eventually
from tests.service.samples import columns, spec


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append((self.path, body, dict(self.headers)))
        self.send_response(self.server.answers.pop(0) if self.server.answers else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Trickling(Handler):
    def do_POST(self):
        self.server.received.append(self.path)
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 204 No Content\r\nX-Slow: ")
            while True:
                self.wfile.write(b"z")
                time.sleep(0.05)


@contextmanager
def receiving(handler=Handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.answers = [], []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/hook"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@contextmanager
def owing_a_message(url, folder, **fields):
    """A sender in this process, with one message to send."""
    settings, caller = Settings(data_dir=folder, **fields), Caller("default", "test")
    with closing(schema.open_database(settings)) as database:
        webhooks.add_endpoint(database, caller.project, url)
        packed = datasets.Packed(as_table(columns()))
        submission = Submission(packed, Spec(response="y"), 1, [NewTask("result", [], 1)])
        lifecycle.cancel(database, caller, lifecycle.submit(database, caller, submission)[0].id)
        with sending.webhook_sender(database) as sender:
            sender.wake()
            yield


def failures(caplog):
    return [each.fields["answer"] for each in caplog.records if each.msg == "webhook not delivered"]


def test_each_ending_is_sent_signed_to_its_projects_endpoint(stack, api, hold, receiver):
    adding = ["webhooks", "add", api.project, receiver.url]
    secret = CliRunner().invoke(commands, adding, env=stack.env).stdout.strip()
    stack.client().run(spec())
    cancelled = hold(api).id
    api.post(f"/searches/{cancelled}/cancel")
    succeeded, failed = (
        api.run(spec(gate={"max_outlier_share": 0})),
        api.submit(spec(labels={"break": "raise"})),
    )

    eventually(lambda: len(receiver.received) >= 3)
    messages = [Webhook(secret).verify(body, headers) for _, body, headers in receiver.received]
    assert [(message["type"], message["data"]["id"]) for message in messages] == [
        ("search.cancelled", cancelled),
        ("search.succeeded", succeeded),
        ("search.failed", failed),
    ]
    assert messages[1]["data"] == api.status(succeeded) | {"gate": {"outcome": "fail"}}


def test_a_webhook_is_retried_until_it_is_taken_and_follows_no_redirect(stack, api, receiver):
    receiver.answers += [500, 307]
    webhooks.add_endpoint(stack.database, api.project, receiver.url)
    api.run(spec())
    eventually(lambda: len(receiver.received) >= 3)
    time.sleep(0.6)  # Past the time of a fourth attempt.
    assert [path for path, _, _ in receiver.received] == ["/hook"] * 3
    assert len({headers["webhook-id"] for _, _, headers in receiver.received}) == 1


def test_a_caller_cannot_choose_where_webhooks_go(embedded, receiver):
    assert embedded.client().post("/searches", json=spec(webhook=receiver.url)).status_code == 422


@pytest.mark.parametrize("url", ["file:///hook", "hooks.example/x", "http://", "http://a:b/"])
def test_an_endpoint_must_be_a_web_address(embedded, url):
    with pytest.raises(InputError, match="URL"):
        webhooks.add_endpoint(embedded.database, "default", url)


def test_a_receiver_that_trickles_its_headers_is_cut_off(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sending, "_TIMEOUT_SECONDS", 0.3)
    with receiving(Trickling) as server, owing_a_message(server.url, tmp_path):
        assert eventually(lambda: failures(caplog), 30) == ["Timeout"]


def test_a_receiver_that_trickles_does_not_hold_up_a_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "_TIMEOUT_SECONDS", 40)
    with receiving(Trickling) as server:
        with owing_a_message(server.url, tmp_path):
            eventually(lambda: server.received)
            began = time.monotonic()
        assert time.monotonic() - began < 10


def test_an_internal_authority_is_trusted_only_when_it_is_named(tmp_path, caplog):
    certificate, key = tmp_path / "bank.pem", tmp_path / "bank.key"
    making = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bank "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*making.split(), "-out", certificate, "-keyout", key], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with receiving(tls=tls) as server:
        with owing_a_message(server.url, tmp_path / "without"):
            assert eventually(lambda: failures(caplog), 30) == ["ConnectError"]
        assert not server.received
        with owing_a_message(server.url, tmp_path / "with", webhook_ca_file=certificate):
            eventually(lambda: server.received, 30)

"""Webhooks, sent to a receiver that the test runs on loopback."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook
from typer.testing import CliRunner

from fs_engine import InputError
from fs_service.cli.operate import app as commands
from fs_store import webhooks
from tests.service.processes import eventually
from tests.service.samples import spec


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append((self.path, body, dict(self.headers)))
        self.send_response(self.server.answers.pop(0) if self.server.answers else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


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

"""`fwdsearch submit`, and the gate as a pipeline meets it."""

import inspect
import json

import pytest
from standardwebhooks import Webhook

from fs_service.cli import remote, run
from fs_store import webhooks
from tests.client.command import fwdsearch
from tests.service.processes import eventually, free_port
from tests.service.samples import columns, csv


@pytest.fixture
def data(tmp_path):
    (path := tmp_path / "data.csv").write_bytes(csv(columns()))
    return path


def test_submit_has_every_option_of_run():
    of_run, of_submit = (inspect.signature(f).parameters for f in (run.run, remote.submit))
    assert of_run.items() <= of_submit.items()


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["summary", "json"])
def test_submit_prints_what_run_prints(data, access, form):
    options = [data, "--response", "y", "--predictors", "x1", "--seed", 4, *form]
    submitted = fwdsearch("submit", *options, **access)
    assert submitted.code == 0
    assert "x1" in submitted.out
    assert submitted.out == fwdsearch("run", *options).out


@pytest.mark.parametrize(
    ("gate", "outcome", "code"),
    [
        ({"max_outlier_share": 0.1}, "pass", 0),
        ({"max_outlier_share": 0.01}, "fail", 1),
    ],
)
def test_the_exit_code_and_the_webhook_carry_the_gates_outcome(
    data, access, service, api, receiver, gate, outcome, code
):
    secret = webhooks.add_endpoint(service.database, api.project, receiver.url)
    spec, report = data.with_name("spec.json"), data.with_name("report.html")
    spec.write_text(json.dumps({"response": "y", "gate": gate, "labels": {"team": "risk"}}))
    options = ["--spec", spec, "--label", "commit=a=b", "--json", "--report", report]
    ended = fwdsearch("submit", data, *options, **access)
    assert (ended.code, json.loads(ended.out)["gate"]["outcome"]) == (code, outcome)
    assert "<html" in report.read_text("utf-8")
    _, body, headers = eventually(lambda: receiver.received)[0]
    sent = Webhook(secret).verify(body, headers)["data"]
    assert (sent["status"], sent["gate"]) == ("succeeded", {"outcome": outcome})
    assert sent["labels"] == {"team": "risk", "commit": "a=b"}


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--response", "price"], 2, "There is no column 'price'"),
        (["--response", "y", "--key", "fs_wrong"], 2, "FS_API_KEY"),
        (["--response", "y", "--label", "commit"], 2, "KEY=VALUE"),
        (["--response", "y", "--no-wait", "--json"], 2, "--no-wait"),
        (["--response", "y", "--label", "break=raise"], 3, "The search failed."),
        (["--response", "y", "--label", "pause=0.05", "--timeout", 0], 3, "after 0 seconds"),
    ],
)
def test_a_fault_is_one_plain_message_and_never_looks_like_a_failed_gate(
    data, access, options, code, words
):
    ended = fwdsearch("submit", data, *options, **access)
    assert (ended.code, ended.out) == (code, "")
    assert words in ended.err.splitlines()[-1]
    assert access["key"] not in ended.err


def test_no_server_exits_3(data):
    ended = fwdsearch("submit", data, "--response", "y", url=f"http://127.0.0.1:{free_port()}")
    assert ended.code == 3
    assert ended.err.startswith("Error: No answer from")


def test_no_wait_prints_the_id_alone(data, access, api):
    ended = fwdsearch("submit", data, "--response", "y", "--no-wait", **access)
    assert api.wait(ended.out.strip())["status"] == "succeeded"


def test_help_does_not_show_the_key(access):
    shown = fwdsearch("submit", "--help", **access).out
    assert "FS_API_KEY" in shown
    assert access["key"][:10] not in shown

"""Deletion, the audit trail, logs and metrics."""

import json
import subprocess

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from fs_store.tables import metadata
from tests.service import samples
from tests.service.processes import eventually
from tests.service.samples import spec

SECRET = "Lindqvist-8841"


def confidential():
    return samples.columns() | {"client": [f"{SECRET}-{n}" for n in range(60)]}


def tables_that_mention(stack, *texts):
    with stack.database.read() as connection:
        return {
            table.name
            for table in metadata.sorted_tables
            if any(text in repr(row) for row in connection.execute(select(table)) for text in texts)
        }


def test_deleting_a_search_removes_its_result_and_its_inline_data(stack, api):
    search = api.status(api.run(spec(confidential(), id="client", labels={"client": SECRET})))
    marks = search["id"], search["dataset_id"], SECRET
    assert {"documents", "dataset_chunks", "search_labels"} < tables_that_mention(stack, *marks)

    assert api.delete(f"/searches/{search['id']}").status_code == 204
    assert api.get(f"/searches/{search['id']}").status_code == 404
    assert tables_that_mention(stack, *marks) == {"audit_events"}
    assert not tables_that_mention(stack, SECRET)


def test_deleted_data_is_gone_from_the_files_of_an_embedded_server(embedded):
    def on_disk():
        # In another process, since closing a file here would drop this one's SQLite locks.
        return subprocess.run(["grep", "-rq", SECRET, embedded.folder / "data"]).returncode == 0

    api = embedded.client()
    search_id = api.run(spec(confidential(), id="client"))
    assert on_disk()
    api.delete(f"/searches/{search_id}").raise_for_status()
    assert not on_disk()


def test_a_dataset_is_deleted_only_with_its_searches(stack, api):
    dataset_id = api.upload(samples.csv(samples.columns()))
    first, second = (api.run(spec(dataset={"id": dataset_id})) for _ in range(2))
    api.delete(f"/searches/{first}").raise_for_status()
    assert api.delete(f"/datasets/{dataset_id}").status_code == 409
    assert api.delete(f"/datasets/{dataset_id}", params={"cascade": True}).status_code == 204
    assert tables_that_mention(stack, dataset_id, second) == {"audit_events"}


def test_deleting_a_running_search_stops_it(stack, api, hold):
    held = hold(api)
    held.reached()
    api.delete(f"/searches/{held.id}").raise_for_status()
    eventually(lambda: f'"task abandoned", "search_id": "{held.id}"' in stack.logs())
    assert tables_that_mention(stack, held.id) == {"audit_events"}


def test_the_audit_trail_says_who_submitted_cancelled_and_deleted(stack, api, hold):
    search_id = hold(api).id
    colleague = stack.client(api.project)
    colleague.post(f"/searches/{search_id}/cancel", headers={"X-Request-ID": "ticket-4471"})
    api.delete(f"/searches/{search_id}")

    events = api.get("/audit", params={"subject": search_id}).json()["items"]
    assert [(event["action"], event["key_id"]) for event in reversed(events)] == [
        ("search.submitted", api.key.split("_")[1]),
        ("search.cancelled", colleague.key.split("_")[1]),
        ("search.deleted", api.key.split("_")[1]),
    ]
    assert events[1]["request_id"] == "ticket-4471"


def test_logs_are_json_with_ids_and_hold_no_data_or_keys(stack, api):
    breaking = spec(confidential(), labels={"break": "raise", "quoting": SECRET})
    accepted = api.post("/searches", json=breaking, headers={"Prefer": "wait=30"})
    assert accepted.json()["status"] == "failed"
    assert SECRET in api.post("/searches", json=spec(response=SECRET)).text
    api.post(
        "/datasets", content=SECRET, headers={"Content-Type": "multipart/form-data; boundary=x"}
    )
    api.get(f"/searches/{api.key}", params={"label": f"client:{SECRET}"})
    api.get(f"/{SECRET}")
    api.delete(accepted.headers["Location"])

    logs = stack.logs()
    assert SECRET not in logs
    assert api.key.split("_")[2] not in logs
    entries = [json.loads(line) for line in logs.splitlines()]
    ours = {
        entry["event"]: entry
        for entry in entries
        if entry.get("search_id") == accepted.json()["id"]
    }
    assert ours["search accepted"]["request_id"] == accepted.headers["X-Request-ID"]
    assert ours["task raised"]["error_type"] == "RuntimeError"
    assert ours["task raised"]["stack"]


def test_metrics_give_the_age_of_the_oldest_queued_search(distributed, hold):
    api = distributed.client()

    def metrics():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    held = hold(api)
    held.reached()
    queued = api.submit(spec())
    assert metrics()["fwdsearch_searches", "queued"] == 1
    assert 0 < metrics()["fwdsearch_oldest_queued_age_seconds",] < 30
    assert metrics()["fwdsearch_http_request_seconds_count", "POST", "/searches", "202"] >= 2
    held.release()
    api.wait(queued)
    assert metrics()["fwdsearch_oldest_queued_age_seconds",] == 0

"""What users stored with a release opens whole. A new result need not equal an old one."""

import json
import subprocess
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from sqlalchemy import update

import fs_client
from fs_engine import Result, compare
from fs_engine.charts import charts_of
from fs_engine.release import RELEASE
from fs_engine.report import render_report, tables_of
from fs_store.tables import searches
from tests.client.command import fwdsearch
from tests.release.kept import RELEASES, losses, records, saved_results, unpacked
from tests.release.submitted import FINISHED
from tests.service.conftest import skip_without_servers
from tests.service.processes import Postgres, program
from tests.service.stack import Stack

STORES = [(release, kind) for release in RELEASES for kind in ("sqlite", "postgres")]
SAVED = saved_results()


@pytest.fixture(scope="module", params=STORES, ids="-".join)
def store(request, tmp_path_factory):
    """The backup, restored, upgraded and served."""
    release, kind = request.param
    folder = tmp_path_factory.mktemp(kind)
    with ExitStack() as running:
        if kind == "sqlite":
            (folder / "fwdsearch.db").write_bytes(unpacked("fwdsearch.db", release))
            name, place = "data_dir", folder
        else:
            skip_without_servers()
            postgres = running.enter_context(closing(Postgres(fsync=False)))
            name, place = "database_url", postgres.new_database()
            restore = [program("pg_restore"), "--exit-on-error", "--dbname", place]
            subprocess.run(restore, input=unpacked("fwdsearch.dump", release), check=True)

        def command(*arguments):
            with pytest.MonkeyPatch.context() as patch:
                patch.delenv("FS_DATABASE_URL", raising=False)
                patch.setenv(f"FS_{name.upper()}", str(place))
                done = fwdsearch(*arguments)
            assert done.code == 0, done.err
            return done.out

        command("migrate")
        stack = running.enter_context(Stack(folder, **{name: place}))
        record, api = {"keyed": {}} | records(release)[kind], stack.anonymous()
        api.headers["Authorization"] = f"Bearer {record['key']}"
        client = fs_client.Client(stack.url, key=record["key"])
        yield SimpleNamespace(
            **record, release=release, stack=stack, api=api, client=client, command=command
        )


def test_a_loss_is_seen_and_a_new_field_is_not_one():
    old = {"kept": [{"a": 1}], "changed": [1.0, 2.0], "cut": [1, 2], "gone": None}
    new = {"kept": [{"a": 1, "b": 2}], "changed": [1.0, 2.1], "cut": [1], "added": 3}
    assert losses(old, new) == [".gone", ".changed[1]", ".cut"]


def test_the_key_still_opens_its_project_alone(store):
    assert store.stack.anonymous().get("/searches").status_code == 401
    listed = {search.id for search in store.client.searches()}
    keyed = {key: request["id"] for key, request in store.keyed.items() if key != "upload"}
    assert listed == {*store.finished.values(), *store.unfinished.values(), *keyed.values()}
    labelled = {search.id for search in store.client.searches(labels={"model_id": "M-1"})}
    ids = store.finished | store.unfinished | keyed
    names = ids.keys() & {"linear", "queued", "part-way", "replay", "without"}
    assert labelled == {ids[name] for name in names}


def test_a_stored_result_is_served_upgraded_with_its_spec_as_stored(store):
    for search in store.finished.values():
        path = f"/searches/{search}"
        old, result = store.answers[f"{path}/result"], store.api.get(f"{path}/result").json()
        in_python = Result.model_validate(old).model_dump(mode="json")["findings"]
        for served in (result, store.api.get(f"{path}/findings").json()):
            assert (served["format_version"], served["findings"]) == (2, in_python)
        assert result["provenance"]["date"]
        added = result["provenance"]["spec"].keys() - old["provenance"]["spec"].keys()
        assert added <= {"distribution"}


def test_the_api_still_gives_every_value_that_it_gave(store):
    now = {path: store.api.get(path).raise_for_status().json() for path in store.answers}
    assert losses(store.answers, now) == []


def test_the_client_reads_and_saves_every_value(store, tmp_path):
    for search in map(store.client.search, store.finished.values()):
        old = store.answers[f"/searches/{search.id}/result"]
        assert losses(old, search.result().model_dump(mode="json")) == []
        search.save_result(tmp_path / "result.json")
        assert losses(old, json.loads((tmp_path / "result.json").read_bytes())) == []
        verdicts = search.table("verdicts").set_index("Predictor")["Verdict"]
        verdicts.index = verdicts.index.str.split("=").str[0]  # One of two levels is named.
        for predictor, finding in old["models"][0]["predictors"].items():
            assert verdicts[predictor] == finding["verdict"]


def test_the_report_and_every_chart_and_table_are_still_there(store):
    for search in map(store.client.search, store.finished.values()):
        path, result = f"/searches/{search.id}", search.result()
        report = store.api.get(f"{path}/report").raise_for_status().text
        assert store.answers[path]["result_sha256"] in report
        assert store.api.get(f"{path}/overview").is_success

        keys = {
            kind: [item["key"] for item in listing["items"]]
            for kind, listing in store.listed[search.id].items()
        }
        charts, tables = charts_of(result), tables_of(result)
        assert [key for key in keys["charts"] if f'id="chart-{key}"' in report] != []
        assert [key for key in keys["charts"] if key not in charts] == []
        assert [key for key in keys["tables"] if not tables[key].csv()] == []
        assert store.api.get(f"{path}/charts/model-0-deletion-t.json").json()["datasets"]
        assert "area" in store.api.get(f"{path}/tables/model-0-verdicts.csv").text


@pytest.mark.parametrize("name", ["queued", "part-way"])
def test_an_unfinished_search_ends_as_if_it_had_begun_today(store, name):
    search = store.client.search(store.unfinished[name]).wait(timeout=120)
    result = search.result()
    assert result.gate
    assert result.models[0].fan
    assert result.models[0].robust_trace
    assert len(result.models) == {"queued": 1, "part-way": 2}[name]
    again = search.replay().wait(timeout=120)
    same = again.status.replay.same
    again.delete()
    assert same, "The result mixes in parts that another release computed."


def test_a_queued_search_and_a_replay_keep_their_model_and_the_replay_names_both_releases(store):
    if "queued logistic" in store.unfinished:
        queued = store.client.search(store.unfinished["queued logistic"]).wait(timeout=120)
        assert queued.result().data.event == "paid"
    original = store.client.search(store.finished.get("logistic") or store.finished["estimator"])
    replay = original.replay().wait(timeout=120)
    old, new, note = original.result().data, replay.result().data, replay.status.replay.note
    replay.delete()
    assert (new.distribution, new.event) == (old.distribution, old.event)
    assert f"Release {RELEASE} computed this replay, and release {store.release} the" in note


def test_a_request_that_is_sent_again_under_its_key_makes_nothing_new(store):
    requests = dict(store.keyed)
    if not requests:  # Release 0.1.0's fixture has none, but it hashed every search's request.
        search = store.answers[f"/searches/{store.finished['estimator']}"]
        body = FINISHED["0.1.0"]["estimator"] | {"dataset": {"id": search["dataset_id"]}}
        requests["search"] = {"path": "/searches", "sent": {"json": body}, "id": search["id"]}
        with store.stack.database.write() as connection:
            keying = update(searches).where(searches.c.id == search["id"])
            connection.execute(keying.values(idempotency_key="search"))
    for key, request in requests.items():
        again = store.api.post(request["path"], headers={"Idempotency-Key": key}, **request["sent"])
        assert again.raise_for_status().json()["id"] == request["id"]
    other = f"/searches/{store.finished['linear']}/replay"
    assert store.api.post(other, headers={"Idempotency-Key": "search"}).status_code == 422


def test_the_webhook_is_kept_and_is_not_told_again(store):
    assert store.command("webhooks", "list").split()[1:] == ["notified", store.webhook["url"]]
    with store.stack.database.read() as connection:  # No command shows a secret a second time.
        secrets = connection.exec_driver_sql("SELECT secret FROM webhook_endpoints").scalars().all()
    assert secrets == [store.webhook["secret"]]
    assert '"event": "webhook' not in store.stack.logs()


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_result_opens_whole(name, tmp_path):
    file = tmp_path / "result.json"
    file.write_bytes(SAVED[name])
    fs_client.Analysis(file).save_result(tmp_path / "again.json")
    assert losses(json.loads(SAVED[name]), json.loads((tmp_path / "again.json").read_bytes())) == []


def judgements(result):
    verdicts = [
        {name: finding["verdict"] for name, finding in model["predictors"].items()}
        for model in result["models"]
    ]
    gate = result["gate"] or {"outcome": None, "rules": []}
    outcomes = [gate["outcome"], *(rule["outcome"] for rule in gate["rules"])]
    hashes = [result["provenance"][name] for name in ("data_sha256", "result_sha256")]
    return verdicts, outcomes, hashes


@pytest.mark.parametrize("name", SAVED)
def test_loading_changes_no_verdict_gate_or_hash(name):
    loaded = Result.model_validate_json(SAVED[name])
    twice = Result.model_validate_json(loaded.model_dump_json())
    assert judgements(twice.model_dump(mode="json")) == judgements(json.loads(SAVED[name]))


def test_a_comparison_across_releases_says_so():
    first, second = (json.loads(SAVED[f"{release} linear"]) for release in RELEASES[:2])
    notes = {note.code: note.text for note in compare(first, second).notes}
    assert "0.1.0" in notes["release_differs"]
    assert "0.2.0" in notes["release_differs"]
    assert "release_differs" not in [note.code for note in compare(second, second).notes]


@pytest.mark.parametrize("release", RELEASES)
def test_a_saved_result_renders(release):
    content = unpacked("result.json", release)
    old = json.loads(content)
    result = Result.model_validate_json(content)
    assert old["provenance"]["result_sha256"] in render_report(result)
    assert all(chart.vega_lite()["datasets"] for chart in charts_of(result).values())
    assert charts_of(result)["model-0-deletion-t"].png().startswith(b"\x89PNG")
    assert "Å-0" in tables_of(result)["model-0-outliers"].csv()

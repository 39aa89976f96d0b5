"""A search that one release accepted or ran asks the next for the same model."""

import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import update

from fs_engine import InputError, Result, Spec
from fs_engine.result.data import ReadingOptions
from fs_engine.spec.models import EstimatorSpec
from fs_service.intake import Intake
from fs_store import old_specs, results, schema, searches, tables
from fs_store.audit import Caller
from fs_store.settings import Settings
from fs_worker.job import run_next_task
from tests.release.kept import RELEASES, records, saved_results, unpacked
from tests.release.submitted import FINISHED, PLAIN

CALLER = Caller("default", "test")
SAVED = saved_results()
ROWS = 60
RANDOM = np.random.default_rng(0)
HOUSES = {name: RANDOM.uniform(1, 9, ROWS).round(1).tolist() for name in ("area", "age")}
AMOUNTS = (np.array(HOUSES["area"]) * 10 + RANDOM.normal(0, 5, ROWS) - 25).clip(0).round(2).tolist()


def stored_spec(release, name, folder):
    (folder / "old.db").write_bytes(unpacked("fwdsearch.db", release))
    search = records(release)["sqlite"]["finished"][name]
    with closing(sqlite3.connect(folder / "old.db")) as store:
        return store.execute("SELECT spec FROM searches WHERE id = ?", [search]).fetchone()[0]


class Service:
    def __init__(self, database):
        self.database = database

    def submit(self, columns, key=None, **spec):
        body = json.dumps(spec | {"dataset": {"columns": HOUSES | columns}}).encode()
        return Intake(self.database, CALLER, key).search(body)[0]

    def rewrite(self, table, *conditions, **fields):
        with self.database.write() as connection:
            connection.execute(update(table).where(*conditions).values(**fields))

    def run(self, search):
        run_next_task(self.database, SimpleNamespace(send=lambda _: None), lambda: False)
        with self.database.read() as connection:
            ended = searches.by_id(connection, search.id)
        assert ended.status == "succeeded", ended.error
        return ended, results.load(self.database, search.id)


@pytest.fixture
def service(tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=None, fan_out_seconds=1_000)
    with closing(schema.open_database(settings)) as database:
        yield Service(database)


def test_the_first_releases_ridge_on_amounts_piled_at_zero_stays_normal(service, tmp_path):
    ridge = FINISHED["0.1.0"]["estimator"]
    with pytest.raises(InputError, match=r"(?i)tweedie"):
        service.submit({"price": AMOUNTS}, **ridge)
    queued = service.submit({"price": AMOUNTS}, key="kept", **PLAIN)
    spec = stored_spec("0.1.0", "estimator", tmp_path)
    service.rewrite(tables.searches, spec=spec, release=None, planned_spec=None, request_sha256="")
    assert service.submit({"price": AMOUNTS}, key="kept", **ridge).id == queued.id

    original, result = service.run(queued)
    assert (result.data.distribution, result.provenance.spec.models[0].folds) == ("normal", 5)
    assert original.spec["distribution"] == "normal"

    findings = results.pack(SAVED["0.1.0 estimator"])
    service.rewrite(tables.documents, tables.documents.c.name == "findings", content=findings)
    replay, result = service.run(Intake(service.database, CALLER).replay(original)[0])
    assert result.data.distribution == "normal"
    assert "release 0.1.0 the original" in replay.replay.note


@pytest.mark.parametrize("name", [name for name in SAVED if name.startswith("0.1.0")])
def test_the_spec_in_a_first_release_result_asks_for_the_normal_distribution(name):
    assert Result.model_validate_json(SAVED[name]).provenance.spec.distribution == "normal"


@pytest.mark.parametrize(
    ("value", "rows", "other", "fields", "event"),
    [
        ("good", 27, "bad", {"models": [{"kind": "fixed", "prediction": "pd"}]}, "good"),
        ("good", 27, "bad", {"holdout": {"column": "sample", "value": "test"}}, "good"),
        ("a", 27, "b", {"formula": "outcome ~ area", "response": None, "predictors": None}, "a"),
        ("a", 30, "b", {}, "b"),
        (10, 30, 2, {}, "10"),
        (0, 20, 1, {}, "1"),
    ],
)
def test_the_second_releases_queued_search_keeps_its_event(
    service, tmp_path, value, rows, other, fields, event
):
    """Today the predictions, and the rows that are not held out, would each choose `other`."""
    columns = {
        "outcome": [value] * rows + [other] * (ROWS - rows),
        "pd": (np.linspace(0.2, 0.8, ROWS) + np.tile([-0.1, 0.1], ROWS // 2)).tolist(),
        "sample": ["train"] * 20 + ["test"] * 2 + ["train"] * 23 + ["test"] * 15,
    }
    queued = service.submit(columns, response="outcome", predictors=["area"], event=other)
    spec = json.loads(stored_spec("0.2.0", "logistic", tmp_path)) | {"gate": None} | fields
    service.rewrite(tables.searches, spec=json.dumps(spec), release=None, planned_spec=None)
    data = service.run(queued)[1].data
    assert data.event == event
    assert ("predictions_inverted" in [note.code for note in data.notes]) == ("models" in fields)


def test_a_fixed_model_is_named_after_its_column_but_keeps_a_queued_name(service, tmp_path):
    columns = {"price": AMOUNTS, "valuation": np.add(AMOUNTS, HOUSES["age"]).tolist()}
    models = [{"kind": "fixed", "prediction": "valuation"}] * 2
    result = service.run(service.submit(columns, **PLAIN, models=models))[1]
    assert [model.name for model in result.models] == ["valuation", "valuation 2"]

    queued = service.submit(columns, **PLAIN, models=models)
    spec = json.loads(stored_spec("0.2.0", "fixed", tmp_path))
    spec |= {"models": spec["models"] * 2, "holdout": None}
    spec["gate"]["models"] = ["fixed 2"]
    service.rewrite(tables.searches, spec=json.dumps(spec), release=None, planned_spec=None)
    original, result = service.run(queued)
    replayed = service.run(Intake(service.database, CALLER).replay(original)[0])[1]
    for run in (result, replayed):
        assert [model.name for model in run.models] == ["fixed", "fixed 2"]


def test_a_later_release_runs_what_this_one_chose_from_the_data(service):
    queued = service.submit({"price": AMOUNTS}, **PLAIN)
    # As if the later release's default had become least squares.
    asked = Spec(**PLAIN, distribution="normal").model_dump_json()
    service.rewrite(tables.searches, spec=asked, release="0.0.1")
    original, result = service.run(queued)
    assert result.data.distribution == "tweedie"
    replay, _ = service.run(Intake(service.database, CALLER).replay(original)[0])
    assert (replay.replay.same, replay.replay.note) == (True, None)


@pytest.mark.parametrize("release", RELEASES)
def test_a_request_is_known_by_what_each_release_stored_of_it(release, tmp_path):
    """When a default changes, this fails until `old_specs` knows the old one."""
    stored = {name: stored_spec(release, name, tmp_path) for name in FINISHED[release]}
    for name, fields in FINISHED[release].items():
        spec = Spec(**fields)
        assert [key for key in stored if old_specs.was_stored_as(spec, stored[key])] == [name]


def test_a_key_outlasts_a_change_of_defaults_and_still_tells_requests_apart(service):
    ridge = {"kind": "estimator", "estimator": "Ridge"}
    asked = PLAIN | {"distribution": "normal", "models": [ridge]}
    first = service.submit({"price": AMOUNTS}, key="k", **asked)
    spelt_out = asked | {"models": [EstimatorSpec(**ridge).model_dump()], "seed": 0}
    assert service.submit({"price": AMOUNTS}, key="k", **spelt_out).id == first.id

    service.rewrite(tables.searches, spec=Spec(**asked, level=0.9).model_dump_json())
    assert service.submit({"price": AMOUNTS}, key="k", **asked).id == first.id
    for prices, change in [(AMOUNTS, {"seed": 1}), (AMOUNTS[::-1], {"level": 0.9})]:
        with pytest.raises(InputError, match="another request"):
            service.submit({"price": prices}, key="k", **asked | change)


def test_an_uploads_key_outlasts_a_new_reading_option(service):
    class LaterOptions(ReadingOptions):
        encoding: str | None = None

    content, intake = b"y,x\n1,2\n3,5\n4,4\n", Intake(service.database, CALLER, "k")
    first = intake.upload(content, ReadingOptions(decimal="."))
    assert intake.upload(content, LaterOptions(decimal=".")).id == first.id
    for other, options in [(content + b"5,6\n", {"decimal": "."}), (content, {})]:
        with pytest.raises(InputError, match="another request"):
            intake.upload(other, ReadingOptions(**options))

"""What the export wrote, read back from a real SQLite store."""

import json
import sys
from hashlib import sha256
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fs_client import Analysis, InputError, log_to_mlflow
from fs_client.mlflow_entries import curves_of, params_of, safe_names, tags_of
from fs_engine import Result, analyse
from tests.client.command import fwdsearch
from tests.release.kept import RELEASES, unpacked
from tests.service.samples import columns


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    from mlflow import MlflowClient

    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # A local store keeps its artifacts under the working folder.
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        yield MlflowClient()


@pytest.fixture(scope="module")
def small():
    return analyse(columns(30, 1), {"response": "y"})


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(Analysis, "_report", lambda _: b"")


def history(store, run_id, key):
    return sorted((each.step, each.value) for each in store.get_metric_history(run_id, key))


def runs_in(store, experiment):
    return store.search_runs([store.get_experiment_by_name(experiment).experiment_id])


def test_a_run_holds_the_spec_long_series_findings_and_files(store, client, api, tmp_path):
    spec = {"response": "y", "gate": {"max_outlier_share": 0}, "labels": {"model_id": "M-104"}}
    search = client.analyse(columns(1_100, 1), spec)
    run_id, model = log_to_mlflow(search, "whole"), search.result().models[0]
    thinned = history(store, run_id, "linear/mdr")
    assert 100 < len(thinned) < 400
    assert store.get_run(run_id).data.tags["fwdsearch.key_steps_only"] == "true"
    saved = search.save_result(tmp_path / "saved.json")
    assert fwdsearch("mlflow", saved, "--experiment", "whole", "--all-steps").out == f"{run_id}\n"
    assert set(thinned) < set(history(store, run_id, "linear/mdr"))

    run, curve = store.get_run(run_id), model.deletion_t["x0"]
    assert run.info.status == "FINISHED"
    assert "fwdsearch.key_steps_only" not in run.data.tags
    params = {"response": "y", "predictors": '["x0"]', "level": "0.99", "models.0.kind": "linear"}
    assert params.items() <= run.data.params.items()
    tags = {"gate": "fail", "linear/verdict/x0": "stable", "linear/outliers": "[0, 1, 2]"}
    tags |= {"label.model_id": "M-104", "fwdsearch.search_id": search.id}
    assert tags.items() <= run.data.tags.items()
    for key, steps, values in [
        ("linear/deletion_t/x0", curve.m, curve.t),
        ("linear/mdr", model.steps.m, model.steps.mdr),
        ("linear/coefficient/x0", model.steps.m, model.steps.coefficients["x0"]),
    ]:
        defined = [pair for pair in zip(steps, values, strict=True) if pair[1] is not None]
        assert len(defined) > 1_000
        assert history(store, run_id, key) == defined
    assert run.data.metrics["linear/deletion_t/x0"] == curve.t[-1]
    assert run.data.metrics["linear/outlier_count"] == 3
    store.download_artifacts(run_id, "", str(tmp_path))
    assert Analysis(tmp_path / "result.json").result() == search.result()
    assert (tmp_path / "report.html").read_bytes() == api.get(
        f"/searches/{search.id}/report"
    ).content


def test_a_long_curve_keeps_its_ends_signal_extremes_and_crossings():
    data = columns(1_500, 2)
    data["noise"] = np.random.default_rng(3).normal(size=1_500)
    result = analyse(data, {"response": "y", "level": 0.9})
    whole, kept = (
        {
            key: dict(zip(steps, values, strict=True))
            for key, steps, values in curves_of(result, all)
        }
        for all in (True, False)
    )
    outliers = result.models[0].outliers
    assert kept.keys() == whole.keys()
    assert sum(map(len, kept.values())) < sum(map(len, whole.values())) / 4
    for key, curve in whole.items():
        assert kept[key].items() <= curve.items()
        if len(curve) > 1:
            marks = {min(curve), outliers.signal_step, 1_500 - len(outliers.rows)}
            assert marks | set(range(1_401, 1_501)) <= kept[key].keys()
    for key in ("linear/mdr", "linear/coefficient/x0", "linear/deletion_t/noise"):
        defined = [value for value in whole[key].values() if value is not None]
        assert {min(defined), max(defined)} <= set(kept[key].values())

    def crossings(curves, key, envelope):
        steps = [m for m, value in curves[key].items() if value is not None]
        beyond = {m: abs(curves[key][m]) > curves[envelope][m] for m in steps}
        return [(one, next) for one, next in pairwise(steps) if beyond[one] != beyond[next]]

    for pair in [
        ("linear/mdr", "linear/mdr_envelope/0.99"),
        ("linear/deletion_t/noise", "linear/deletion_envelope/noise"),
        ("linear/deletion_f/noise", "linear/deletion_f_envelope/noise"),
    ]:
        assert crossings(kept, *pair) == crossings(whole, *pair) != []


def test_a_second_export_by_call_or_command_adds_nothing(
    store, client, access, no_report, tmp_path
):
    search = client.analyse(columns(30, 1), response="y")
    saved = search.save_result(tmp_path / "result.json")
    run_id = log_to_mlflow(search.result(), "twice")
    before = history(store, run_id, "linear/s2")
    assert log_to_mlflow(saved, "twice") == run_id
    assert fwdsearch("mlflow", saved, "--experiment", "twice").out == f"{run_id}\n"
    by_id = fwdsearch("mlflow", "--search", search.id, "--experiment", "twice", **access)
    assert by_id.out == f"{run_id}\n"
    assert len(runs_in(store, "twice")) == 1
    assert history(store, run_id, "linear/s2") == before
    relabelled = client.analyse(columns(30, 1), response="y", labels={"model_id": "M-2"})
    assert log_to_mlflow(relabelled.result(), "twice") != run_id


def test_the_same_analysis_on_another_day_makes_no_second_run(store, small, no_report):
    later = small.model_copy(deep=True)
    later.provenance.date = "2099-01-01"
    assert log_to_mlflow(later, "days") == log_to_mlflow(small, "days")
    assert len(runs_in(store, "days")) == 1


@pytest.mark.parametrize("release", RELEASES)
def test_a_run_that_an_earlier_release_exported_is_found_again(store, release):
    content = unpacked("result.json", release)
    provenance = json.loads(content)["provenance"]
    del provenance["versions"]
    identity = sha256(json.dumps(provenance, sort_keys=True).encode()).hexdigest()
    tags = {"fwdsearch.export_sha256": identity, "fwdsearch.export_complete": "true"}
    run = store.create_run(store.create_experiment(release), tags=tags)
    assert log_to_mlflow(Result.model_validate_json(content), release) == run.info.run_id


def test_an_interrupted_export_is_completed_in_the_same_run(store, small, monkeypatch, no_report):
    log_batch, batches = type(store).log_batch, []

    def failing(self, run_id, **batch):
        batches.extend(key for key in batch if key == "metrics")
        if len(batches) == 2 and "metrics" in batch:
            raise ConnectionError
        return log_batch(self, run_id, **batch)

    monkeypatch.setattr("fs_client.mlflow_export._METRICS_A_BATCH", 40)
    monkeypatch.setattr(type(store), "log_batch", failing)
    with pytest.raises(ConnectionError):
        log_to_mlflow(small, "resumed")
    assert [run.info.status for run in runs_in(store, "resumed")] == ["FAILED"]
    run_id = log_to_mlflow(small, "resumed")
    assert [run.info.status for run in runs_in(store, "resumed")] == ["FINISHED"]
    for key, steps, values in curves_of(small, all_steps=True):
        defined = [pair for pair in zip(steps, values, strict=False) if pair[1] is not None]
        assert history(store, run_id, key) == defined


def test_any_names_and_over_a_hundred_tags_are_accepted(store, no_report):
    names = ["price ($)", "price (€)", "../up", "金利" * 80]
    data = dict(zip(["y", *names], columns(30, 4).values(), strict=True))
    labels = {f"key {at}?": "é" * 250 for at in range(50)}
    models = [{"kind": "linear", "name": name} for name in ("a/../b", "M" * 100, "m" * 100)]
    result = analyse(data, {"response": "y", "labels": labels, "models": models})
    tags = store.get_run(log_to_mlflow(result, "names")).data.tags
    assert len(tags) > 100
    assert [tags[f"a_.._b/name/{key}"] for key in ("price _", "price __2")] == [*names[:2]]


@given(st.lists(st.text() | st.text("aA_2./ $", max_size=3), unique=True))
def test_safe_names_differ_and_pass_mlflows_own_checks(names):
    from mlflow.utils.validation import _validate_metric

    safe = safe_names(names).values()
    assert len({key.casefold() for key in safe}) == len(names)
    for key in safe:
        _validate_metric(f"{key}/deletion_f_envelope/{key}", 0.0, 0, 0)


def test_a_long_value_is_cut_and_marked(small):
    result = small.model_copy(deep=True)
    result.models[0].outliers.rows = list(range(5_000))
    result.provenance.spec = result.provenance.spec.model_copy(update={"response": "é" * 9_000})
    for text in (tags_of(result)["linear/outliers"], params_of(result)["response"]):
        assert text.endswith("…")
        assert 4_990 < len(text.encode()) <= 5_000


def test_a_deleted_experiment_and_a_missing_extra_are_explained(store, small, monkeypatch):
    store.delete_experiment(store.create_experiment("gone"))
    with pytest.raises(InputError, match="was deleted"):
        log_to_mlflow(small, "gone")
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(InputError, match=r"fwdsearch\[mlflow\]"):
        log_to_mlflow(small)


def test_a_store_that_cannot_be_used_exits_3_and_hides_its_password(small, tmp_path):
    saved = Analysis(small).save_result(tmp_path / "result.json")
    ended = fwdsearch("mlflow", saved, "--tracking-uri", "unknown://name:secret@127.0.0.1/runs")
    assert (ended.code, ended.out) == (3, "")
    assert "unknown://127.0.0.1/runs" in ended.err
    assert "secret" not in ended.err
    assert fwdsearch("mlflow").code == fwdsearch("mlflow", tmp_path / "absent.json").code == 2

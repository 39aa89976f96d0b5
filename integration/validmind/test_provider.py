"""The provider's tests, run by the real ValidMind library with nothing logged to its platform."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import validmind as vm
from validmind.errors import LoadTestError

import fs_engine
from fs_client import Analysis, InputError, ValidMindProvider

vm.tests.register_test_provider("fwdsearch", ValidMindProvider())

NETWORK = {"kind": "neural", "hidden": [4], "restarts": 1}


def clean(rows=120):
    x, w, noise = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"y": 2 * x + noise, "x": x, "w": w})


def misleading():
    """Eight rows make `w` look significant."""
    frame = clean()
    frame.loc[:7, "w"] += 5
    frame.loc[:7, "y"] += 12
    return frame


def dataset(frame, **options):
    options = {"target_column": "y", "input_id": "data", "__log": False} | options
    return vm.init_dataset(frame, **options)


def run(name, data=None, **params):
    inputs = {} if data is None else {"dataset": data}
    return vm.tests.run_test(
        f"fwdsearch.{name}", inputs=inputs, params=params, show=False, generate_description=False
    )


def table(outcome, title):
    return next(each.data for each in outcome.tables if each.title.startswith(title))


def test_validmind_lists_and_describes_the_tests():
    for name in ValidMindProvider().list_tests():
        described = vm.tests.describe_test(f"fwdsearch.{name}", raw=True)
        assert "passes when" in " ".join(described["Description"].split())
        assert list(described["Required Inputs"]) == ([] if "saved" in name else ["dataset"])
    assert len(vm.tests.list_tests(tags=["forward_search"], pretty=False)) == 6
    with pytest.raises(LoadTestError):
        vm.tests.load_test("fwdsearch.Absent")


def test_the_deletion_t_fails_when_a_few_rows_drive_a_predictor():
    assert run("DeletionT", dataset(clean())).passed is True
    outcome = run("DeletionT", dataset(misleading()))
    assert outcome.passed is False
    verdicts = table(outcome, "Predictors").set_index("Predictor")["Verdict"]
    assert verdicts["w"] == "outlier_driven"
    assert outcome.figures[0].title == "Deletion t (linear)"
    assert outcome.figures[0].figure.startswith(b"\x89PNG")


def test_the_gates_rules_on_predictors_count_too():
    gate = {"signs": {"x": "negative"}}
    assert run("DeletionT", dataset(clean()), spec={"gate": gate}).passed is False


def test_the_outliers_are_judged_against_the_limit_in_force():
    data = dataset(misleading())
    outcome = run("Outliers", data)
    assert outcome.passed is False
    assert sorted(table(outcome, "Outliers")["Row"]) == list(range(8))
    assert run("Outliers", data, max_outlier_share=0.1).passed is True
    assert run("Outliers", data, spec={"gate": {"max_outlier_share": 0.1}}).passed is True
    assert run("Outliers", dataset(clean())).passed is True
    with pytest.raises(InputError, match="max_outlier_share"):
        run("Outliers", data, max_outlier_share=5)


@pytest.mark.parametrize("bend", [0, 2])
def test_the_comparison_passes_the_model_whose_complexity_the_data_support(bend):
    frame = clean(200)
    data = dataset(frame.assign(y=frame["y"] + bend * np.sin(2.5 * frame["x"])))
    models = [{"kind": "linear"}, NETWORK]
    outcome = run("Comparison", data, model_specs=models)
    assert outcome.passed is (not bend)
    assert list(table(outcome, "Accuracy")["Model"]) == ["linear", "neural"]
    assert outcome.figures
    assert run("Comparison", data, model_specs=models, chosen="neural").passed is bool(bend)
    with pytest.raises(InputError, match="two or more models"):
        run("Comparison", data)


def test_only_the_features_are_predictors():
    frame = clean().assign(day=pd.date_range("2024-01-01", periods=120), leak=lambda f: f["y"] ** 3)
    data = dataset(frame, feature_columns=["x"], extra_columns={"day": "day", "leak": "leak"})
    outcome = run("DeletionT", data, time="day")
    assert list(table(outcome, "Predictors")["Predictor"]) == ["x"]


def test_each_finished_result_is_judged_afresh(tmp_path):
    good, bad = (fs_engine.analyse(frame, {"response": "y"}) for frame in (clean(), misleading()))
    path = Analysis(bad).save_result(tmp_path / "result.json")
    assert run("saved.DeletionT", result=good).passed is True
    assert run("saved.DeletionT", result=str(path)).passed is False
    assert run("saved.Outliers", result=Analysis(bad)).passed is False


def test_tables_keep_small_numbers_and_users_text_and_can_be_uploaded():
    frame = misleading().rename(columns={"w": "<b>w</b>"})
    outcome = run("DeletionT", dataset(frame.assign(y=frame["y"] * 1e-6)))
    importance = table(outcome, "Predictors").set_index("Predictor")["Importance"]
    assert 1e-7 < float(importance["x"]) < 1e-5
    assert importance["x"] in outcome.to_html()
    assert "<b>w" not in outcome.to_html()
    json.dumps([each.serialize() for each in outcome.tables], allow_nan=False)


def test_the_provider_never_imports_validmind():
    code = (
        "import sys, fs_client; provider = fs_client.ValidMindProvider();"
        "[provider.load_test(name) for name in provider.list_tests()];"
        "assert 'validmind' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

"""Other models, the report, the command, the API and the client."""

import json

import numpy as np
import pytest

from fs_client import Client, Refused
from fs_engine import analyse
from fs_engine.charts import charts_of
from fs_engine.report.tables import tables_of
from tests.client.command import fwdsearch
from tests.design.formula.samples import houses
from tests.service.stack import Stack

FORMULA = "log(y) ~ x * z + bs(w, df=3) + x:g + drive"


def test_the_network_and_an_estimator_take_a_formula():
    models = [
        {"kind": "neural", "hidden": [3], "restarts": 1},
        {"kind": "estimator", "estimator": "Ridge"},
    ]
    result = analyse(houses(200), {"formula": "y ~ x * z + poly(w, 2) + drive", "models": models})
    for model in result.models:
        assert model.predictors["x"].all_rows.sign == "positive"
        assert model.predictors["poly(w, 2)"].verdict == "not_significant"
        assert {"x", "z"} <= set(model.selected)


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "neural", "hidden": [4], "restarts": 1},
        {"kind": "estimator", "estimator": "KNeighborsRegressor", "steps": 5},
    ],
)
def test_a_product_does_not_stand_in_for_its_factor_in_a_learner(model):
    random = np.random.default_rng(0)
    (a, idle, errors), g = random.normal(size=(3, 400)), random.choice(["u", "v"], 400)
    table = {"y": a + (g == "u") + errors, "a": a, "idle": idle, "g": g.tolist()}
    found = analyse(table, {"formula": "y ~ (a + idle) * g", "models": [model]}).models[0]
    assert found.predictors["a"].verdict == "stable"
    assert found.predictors["a"].all_rows.t > 12
    assert found.deletion_t["a"].t[-1] > 12
    assert "tested without 'a:g'" in found.predictors["a"].sentence
    assert found.predictors["idle"].verdict == "not_significant"


def test_points_summaries_tables_and_charts_show_the_values_as_written():
    frame = houses()
    result = analyse(frame, {"formula": FORMULA, "robust_trace": True, "fan": True})
    assert list(result.points.values) == ["log(y)", "x", "z", "x:z", "w"]
    assert result.points.values["x:z"] == pytest.approx(list(frame.x * frame.z))
    assert result.points.levels == {"drive": list(frame.drive), "g": list(frame.g)}
    assert result.data.summary["x:z"].mean == pytest.approx((frame.x * frame.z).mean())
    names = tables_of(result)["model-0-regression"].contents[0].values
    assert names[:3] == ["intercept", "x", "x (average effect)"]
    assert all(chart.vega_lite() for chart in charts_of(result).values())


def test_the_command_and_the_service_agree_with_python(tmp_path):
    houses().to_csv(path := tmp_path / "houses.csv", index=False)
    report = tmp_path / "report.html"
    ended = fwdsearch("run", path, "--formula", FORMULA, "--json", "--report", report)
    local = json.loads(ended.out)
    assert "x (average effect)" in report.read_text("utf-8")
    with Stack(tmp_path) as stack:
        api = stack.client()
        with Client(stack.url, api.key) as client:
            dataset = client.upload(path)
            search = client.submit(dataset, formula=FORMULA)
            served = search.wait().result()
            assert served.provenance.result_sha256 == local["provenance"]["result_sha256"]
            entries = api.get(f"/searches/{search.id}/entries", params={"first": 1, "last": 300})
            assert entries.status_code == 200
            for formula in ("y ~ x.real", "y ~ print(x)", "y ~ (x + z + w + g + drive)**9"):
                with pytest.raises(Refused) as caught:
                    client.submit(dataset, formula=formula)
                assert caught.value.status == 422

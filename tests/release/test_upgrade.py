"""A result of format 1 gets its findings as it is loaded, and nothing that it said changes."""

import json
from types import SimpleNamespace

import pytest

from fs_engine import Result
from fs_engine.report import render_report
from fs_engine.result import FORMAT_VERSION
from fs_engine.result.display import FRAGILE
from tests.release.kept import losses, saved_results

SAVED = saved_results()


@pytest.mark.parametrize("name", SAVED)
def test_an_upgrade_only_adds_and_is_made_once(name):
    old, result = json.loads(SAVED[name]), Result.model_validate_json(SAVED[name])
    assert (old["format_version"], result.format_version) == (1, FORMAT_VERSION)
    assert losses(old, result.model_dump(mode="json")) == []
    assert Result.model_validate(old) == Result(**old) == result
    assert Result.model_validate_json(result.model_dump_json()) == result
    for model in result.models:
        findings = [finding for finding in result.findings if finding.model == model.name]
        assert {note.code for note in model.notes} < {finding.code for finding in findings}
        assert {
            (finding.predictor, finding.code) for finding in findings if finding.code in FRAGILE
        } == {
            (key, term.verdict) for key, term in model.predictors.items() if term.verdict in FRAGILE
        }


def test_the_first_release_gets_what_it_did_not_store():
    old = json.loads(SAVED["0.1.0 saved"])
    result = Result.model_validate(old)
    model = result.models[0]
    assert (model.straight, result.provenance.spec.distribution) == (True, "normal")
    assert result.population.from_points
    at = [model.rows.row.index(row) for row in model.named_rows.row]
    assert set(model.outliers.rows) <= set(model.named_rows.row)
    assert model.named_rows.entry_step == [model.rows.entry_step[place] for place in at]
    pairs = zip(model.named_rows.actual, model.named_rows.fitted, strict=True)
    assert [y - fit for y, fit in pairs] == pytest.approx([model.rows.residual[i] for i in at])


def test_a_large_result_of_the_first_release_gets_its_entry_steps_from_the_store():
    old = json.loads(SAVED["0.1.0 saved"])
    whole, model, points = Result.model_validate(old).models[0], old["models"][0], old["points"]
    model["rows"], model["steps"]["entering"] = None, [[] for _ in model["steps"]["m"]]
    plotted = [model["point_rows"] for model in old["models"]]
    for table in (*plotted, points, points["values"], points["levels"]):
        table.update({key: cells[-20:] for key, cells in table.items() if type(cells) is list})
    archive = SimpleNamespace(date=lambda: "2025-04-01", rows=lambda *_: whole.rows)
    stored, alone = Result.model_validate(old, context=archive), Result.model_validate(old)
    assert stored.models[0].named_rows.entry_step == whole.named_rows.entry_step
    assert stored.provenance.date == "2025-04-01"
    assert None in alone.models[0].named_rows.entry_step
    assert alone.provenance.result_sha256 in render_report(alone)


def test_a_stored_note_that_todays_rules_would_not_give_is_still_a_finding():
    old = json.loads(SAVED["0.1.0 saved"])
    old["models"][0]["notes"].append({"code": "bygone", "text": "Take care."})
    findings = Result.model_validate(old).findings
    assert [finding.sentence for finding in findings if finding.code == "bygone"] == ["Take care."]
    assert findings[-1].severity == "low"

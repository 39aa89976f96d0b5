"""What reads a later release's answer ignores the fields that it does not know."""

import json

import pytest
from pydantic import BaseModel

from fs_client import Analysis
from fs_client.records import Dataset, Status
from fs_engine import InputError, Result, compare
from fs_engine.result.changes import Changes
from fs_engine.spec import parse_spec
from tests.release.kept import records, saved_results

SAVED = saved_results()


def with_a_field_in_every_record(value, dumped):
    if isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            key = name if name in dumped else field.alias
            with_a_field_in_every_record(getattr(value, name), dumped.get(key))
        dumped["of_a_later_release"] = {"rows": [1]}
    elif isinstance(value, dict):
        for key in value:
            with_a_field_in_every_record(value[key], dumped[key])
    elif isinstance(value, list):
        for item, dumped_item in zip(value, dumped, strict=True):
            with_a_field_in_every_record(item, dumped_item)
    return dumped


def from_a_later_release(record):
    return json.dumps(with_a_field_in_every_record(record, record.model_dump(mode="json")))


@pytest.mark.parametrize("name", ["0.2.0 saved", "0.2.0 fixed", "0.2.0 logistic"])
def test_a_result_reads_the_same_and_its_spec_is_refused_as_a_request(name, tmp_path):
    result = Result.model_validate_json(SAVED[name])
    later = from_a_later_release(result)
    (tmp_path / "later.json").write_text(later, "utf-8")
    assert Analysis(tmp_path / "later.json").result().model_dump() == result.model_dump()
    with pytest.raises(InputError, match="of_a_later_release"):
        parse_spec(json.loads(later)["provenance"]["spec"])


@pytest.mark.parametrize(
    "section",
    [
        {"gate": {"a_later_rule": 1}},
        {"holdout": {"a_later_way": 0.3}},
        {"models": [{"kind": "fixed", "a_later_source": "points"}]},
    ],
)
def test_a_section_may_hold_nothing_but_a_later_field(section):
    later = json.loads(SAVED["0.2.0 fixed"])
    later["provenance"]["spec"] |= section
    assert Result.model_validate(later).gate.outcome == later["gate"]["outcome"]
    with pytest.raises(InputError):
        parse_spec(later["provenance"]["spec"])


def test_a_comparison_a_status_and_a_dataset_read_the_same():
    result, store = Result.model_validate_json(SAVED["0.2.0 linear"]), records("0.2.0")["sqlite"]
    status = store["answers"][f"/searches/{store['finished']['linear']}"]
    status = Status(**status | {"replay": {"of": status["id"], "same": True}})
    dataset = Dataset(**store["answers"][f"/datasets/{status.dataset_id}"])
    changes = compare(result, result, {"max_drift": 0.25})
    for kind, record in [(Changes, changes), (Status, status), (Dataset, dataset)]:
        later = kind.model_validate_json(from_a_later_release(record))
        assert later.model_dump() == record.model_dump()

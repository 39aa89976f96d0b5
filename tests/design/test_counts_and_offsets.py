"""Rows that stand for several, and columns that were given the wrong part."""

import numpy as np
import pandas as pd
import pytest

from fs_engine import InputError, Spec, analyse
from fs_engine.design import build_design
from fs_engine.findings.offset_scale import offset_notes
from fs_engine.tables import as_table


def grouped(groups=40):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, groups))
    frame = pd.DataFrame({"x": x, "y": x / 5 + noise, "n": random.integers(0, 9, groups)})
    frame.loc[3, ["y", "n"]] = 12, 3
    return frame.assign(bad=(frame.y > 0).astype(int), kind=random.choice(["a", "b"], groups))


def design_of(frame, **spec):
    return build_design(as_table(frame), Spec(**spec))


def note_codes(frame, **spec):
    return [note.code for note in design_of(frame, **spec).notes]


@pytest.mark.parametrize("formula", ["y ~ scale(x) + kind", "bad ~ x"])
def test_counts_give_the_analysis_of_the_expanded_rows_under_the_files_row_numbers(formula):
    frame = grouped()
    file_row = np.repeat(frame.index, frame.n)
    counted = analyse(frame, {"formula": formula, "counts": "n"})
    expanded = analyse(frame.loc[file_row], {"formula": formula})
    assert counted.data.rows_used == frame.n.sum()
    assert counted.scorecard == expanded.scorecard
    (model,), (expected,) = counted.models, expanded.models
    remote_rows = list(file_row[expected.regression.remote_rows])
    assert model.regression == expected.regression.model_copy(update={"remote_rows": remote_rows})
    assert model.outliers.rows == list(file_row[expected.outliers.rows])
    for name, finding in expected.predictors.items():
        assert model.predictors[name].verdict == finding.verdict
        for kind, rows in finding.overturn.sets().items():
            assert model.predictors[name].overturn.sets()[kind].rows == list(file_row[rows.rows])


def test_a_sentence_names_a_counted_row_once_and_takes_no_copies_for_a_time_series():
    frame = grouped().assign(label=[f"group {row}" for row in range(40)])
    spec = {"formula": "y ~ x", "counts": "n", "errors": "normal"}
    for named_by, name in (({}, "row 3 ×3"), ({"id": "label"}, "group 3 at row 3 ×3")):
        sentences = {told.code: told.sentence for told in analyse(frame, spec | named_by).findings}
        assert name in sentences["outliers"]
        assert "autocorrelated_without_time" not in sentences


def test_leaving_out_a_counted_row_removes_every_copy():
    frame = grouped()
    design = design_of(frame, formula="y ~ x", counts="n", leave_out=[3])
    assert len(design.y) == frame.n.sum() - 3
    assert 3 not in design.rows


def test_a_row_named_again_is_its_next_copy():
    design = design_of(grouped(), formula="y ~ x", counts="n")
    first, second, third = np.flatnonzero(design.rows == 3)
    assert design.positions_at([3, design.rows[0], 3, 3]).tolist() == [first, 0, second, third]


def test_an_id_that_only_labels_counted_rows_makes_no_clusters():
    frame = grouped().assign(label=np.arange(40), branch=np.arange(40) // 2)
    assert design_of(frame, formula="y ~ x", counts="n", id="label").sample.clusters is None
    assert design_of(frame, formula="y ~ x", counts="n", id="branch").sample.clusters is not None


@pytest.mark.parametrize(
    ("count", "words"),
    [(-1, "whole numbers"), (2.5, "Row 5 has the count 2.5"), (1e15, "limit of 5,000,000")],
)
def test_counts_that_cannot_be_rows_are_refused(count, words):
    frame = grouped().astype({"n": float})
    frame.loc[5, "n"] = count
    with pytest.raises(InputError, match=words) as refusal:
        design_of(frame, response="y", counts="n")
    assert refusal.value.field == "counts"


def test_whole_weights_raise_the_question_whether_they_are_counts():
    frame = grouped()
    assert note_codes(frame, formula="y ~ x", weights="n") == ["weights_may_be_counts"]
    assert note_codes(frame.assign(n=frame.n / 7), formula="y ~ x", weights="n") == []


@pytest.mark.parametrize("unit", [1e-170, 1e-320, 1e170, 1e308])
@pytest.mark.parametrize("response", ["y", "bad"])
def test_equal_weights_of_any_size_change_nothing(response, unit):
    frame, spec = grouped(), {"formula": f"{response} ~ x", "weights": "n"}
    assert analyse(frame.assign(n=unit), spec).models == analyse(frame.assign(n=1.0), spec).models


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("low", "high"), [(0.05, 1), (1, 6), (2, 30)])
def test_an_offset_that_was_not_logged_is_named_and_a_logged_one_is_not(low, high, seed):
    random = np.random.default_rng(seed)
    years = random.uniform(low, high, 1500)
    young = 1 * (random.uniform(low, high, 1500) > years)  # They have been insured for less long.
    frame = pd.DataFrame({"young": young, "claims": random.poisson(years * np.exp(young / 2 - 1))})
    spec = {"formula": "claims ~ young", "distribution": "poisson", "offset": "years"}
    (note,) = offset_notes(design_of(frame.assign(years=years), **spec))
    assert "`exposure`" in note.text
    assert not list(offset_notes(design_of(frame.assign(years=np.log(years)), **spec)))
    if seed == 0 and high == 1:
        codes = [finding.code for finding in analyse(frame.assign(years=years), spec).findings]
        assert "offset_not_logged" in codes

"""What sets of rows share."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from benchmarks.segments import (
    is_recovered,
    loans,
    rules_by_chance,
    rules_of_clean_overturning_sets,
)
from fs_engine import analyse
from fs_engine.design import build_design
from fs_engine.findings.segments.describer import Describer
from fs_engine.report.wording.segments import rule_in_words
from fs_engine.spec import parse_spec
from fs_engine.tables import as_table

N = 600
RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2, N))
ROW = np.arange(N)
SOME = RANDOM.permutation(N) < 30


def rule_of(rows, columns, **spec):
    table = as_table({"y": X + NOISE, "x": X} | columns)
    design = build_design(table, parse_spec({"response": "y", "predictors": ["x"]} | spec))
    positions = design.positions_at(np.flatnonzero(rows))
    found = Describer(table, design, 0, list(columns)).segments("outliers", positions, None)
    return rule_in_words(found[0].conditions) if found else None


def test_a_planted_segment_of_two_conditions_is_recovered():
    assert np.mean([is_recovered(seed, 30) for seed in range(20)]) >= 0.9


def test_random_sets_seldom_get_a_rule():
    assert sum(rules_by_chance(seed, 20) for seed in range(5)) <= 5


@pytest.mark.parametrize("n", [2_000, 12_000])
def test_the_outliers_rule_uses_columns_outside_the_model_and_is_counted_on_every_row(n):
    frame = pl.DataFrame(loans(n, np.random.default_rng(1)))
    met = ((frame["region"] == "North") & (frame["opened"] >= date(2024, 3, 1))).to_numpy()
    frame = frame.with_columns(y=frame["y"] + 15 * (met & (np.arange(n) % 5 > 0)))
    spec = {"response": "y", "predictors": ["x0"], "time": "opened", "describe_by": ["region"]}
    model = analyse(frame, spec).models[0]
    [found] = [own for own in model.segments if own.of == "outliers"]
    flagged = np.isin(np.arange(n), model.outliers.rows)
    assert "'opened' on or after 2024-03-01 and 'region' = 'North'" in found.sentence
    assert (found.matching, found.row_count) == ((met & flagged).sum(), flagged.sum())
    assert (found.others_matching, found.others) == ((met & ~flagged).sum(), (~flagged).sum())


def test_a_difference_beyond_chance_must_also_matter():
    rows = ROW < 300
    assert rule_of(rows, {"kind": np.where(ROW < 300 + 210, "usual", "rare")}) is None
    assert rule_of(rows, {"kind": np.where(ROW < 300 + 90, "usual", "rare")}) == "'kind' = 'usual'"


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (np.where(SOME, np.nan, NOISE**2), "no value of 'c'"),
        (np.where(SOME, 4_100, 0) + ROW % 97 * 40.5, "'c' at least 4000"),
        (SOME, "'c' = 'true'"),
        (SOME.astype(int), "'c' = 1"),
        (np.where(SOME, np.where(ROW % 3, "North", "NORTH"), "South"), "'c' = 'North'"),
        (np.where(SOME, "2019-12-31", "2020-01-15"), "'c' = '2019-12-31'"),
        (np.datetime64("2020-01-01") + np.where(SOME, -1 - ROW, ROW), "'c' before 2020-01-01"),
    ],
)
def test_each_kind_of_column_is_read_as_a_person_would(values, rule):
    assert rule_of(SOME, {"c": values}) == rule


def test_a_rule_may_have_three_conditions():
    a, b, c = ROW % 2, ROW // 2 % 3, ROW // 6 % 4
    found = rule_of((a == 1) & (b == 0) & (c == 3), {"a": a, "b": b, "c": c})
    assert found == "'a' = 1 and 'b' below 1 and 'c' at least 3"


def test_the_response_its_copies_predictions_ids_and_free_text_are_never_used():
    y = X + NOISE
    rows, rank = y > np.quantile(y, 0.95), y.argsort().argsort()
    columns = {
        "in_cents": np.exp(y),
        "loan_id": rank * 7,
        "label": rank + 0.5 * NOISE * 200,
        "predicted": y + 0.3 * X[::-1],
        "remark": [f"{'bad' if own else 'fine'} {'word ' * 20}" for own in rows],
    }
    models = [{"kind": "fixed", "prediction": "predicted"}]
    found = rule_of(rows, columns, id="label", models=models) or ""
    assert not [name for name in (*columns, "y") if repr(name) in found]


def test_one_clusters_rows_share_the_cluster_and_not_its_traits():
    branch = ROW // 20
    columns = {"branch": branch, "staff": RANDOM.permutation(30)[branch]}
    assert rule_of(branch == 7, columns, cluster="branch") == "'branch' = '7'"
    assert rule_of(branch == 7, columns, id="branch") is None


def test_the_rows_that_gain_from_a_challenger_are_described():
    y = X + 0.2 * NOISE + 6 * np.maximum(X - 1.2, 0)
    models = [{"kind": "linear"}, {"kind": "neural", "hidden": [4], "restarts": 1}]
    spec = {"response": "y", "models": models, "findings": {"selection": False}}
    [comparison] = analyse({"y": y, "x": X}, spec).comparisons
    assert "gain clearly from the challenger have 'x' at least" in comparison.segments[0].sentence


def test_the_rows_that_end_a_challengers_win_are_described():
    x, noise, draw = np.random.default_rng(0).normal(size=(3, 1_000))
    is_rates = draw > 1.4
    columns = {"x": x, "desk": np.where(is_rates, "rates", "credit"), "y": x + noise + 2 * is_rates}
    columns |= {"old": x, "new": x + 2 * is_rates + 0.05 * draw}
    models = [{"kind": "fixed", "name": own, "prediction": own} for own in ("old", "new")]
    spec = {"response": "y", "predictors": ["x"], "models": models, "describe_by": ["desk"]}
    result = analyse(columns, spec)
    [comparison] = result.comparisons
    [found] = [own for own in comparison.segments if own.of == "significance"]
    rows = comparison.overturn.significance.rows
    assert rule_in_words(found.conditions) in ("'desk' = 'rates'", "'desk' other than 'credit'")
    assert (found.row_count, found.matching) == (len(rows), is_rates[rows].sum())
    assert "the significance of the challenger's gain rests on" in found.sentence


def test_an_overturning_set_is_not_described_by_what_makes_it_one():
    ruled, sets = np.sum([rules_of_clean_overturning_sets(s, s % 2) for s in range(6)], axis=0)
    assert sets >= 15
    assert ruled == 0


def test_an_effect_that_one_segment_makes_is_traced_to_it():
    columns = {"y": NOISE + 5 * X * SOME, "x": X, "desk": np.where(SOME, "rates", "credit")}
    spec = {"response": "y", "predictors": ["x"], "describe_by": ["desk"]}
    model = analyse(columns, spec).models[0]
    [found] = [own for own in model.segments if own.of == "sign"] or [
        own for own in model.segments if own.of == "responsible"
    ]
    assert (found.predictor, rule_in_words(found.conditions)) == ("x", "'desk' = 'rates'")


def test_it_can_be_switched_off():
    columns = {"y": X + NOISE + 20 * SOME, "x": X, "secret": SOME}
    spec = {"response": "y", "predictors": ["x"]}
    assert "secret" in analyse(columns, spec).model_dump_json()
    off = analyse(columns, spec | {"findings": {"segments": False}})
    assert "secret" not in off.model_dump_json()

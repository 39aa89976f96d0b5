"""`analyse` for the linear model: the result's numbers, its rows, and its replicability."""

import json

import numpy as np
import pytest
import statsmodels.api as sm

from fs_engine import InputError, Result, analyse, deletion_t, forward_search, read_table
from fs_engine.api.analysis import result_of
from fs_engine.numerics.progress import no_progress
from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import prepare
from fs_engine.pipeline.running import run_part
from fs_engine.tables import as_table
from tests.plain import with_constant
from tests.samples import sample

SPEC = {"response": "y"}


def columns_of(X, y):
    return {"y": y, **{f"x{j}": column for j, column in enumerate(X.T)}}


@pytest.fixture(scope="module")
def data():
    X, y = sample("normal", 150, 3)
    y[[5, 50, 100]] += 15
    return X * [1, 100, 0.01] + [0, 1e4, 3], y


@pytest.fixture(scope="module")
def result(data):
    return analyse(columns_of(*data), SPEC)


@pytest.fixture(scope="module")
def large():
    X, y = sample("normal", 12_000, 2)
    y[:3_000] += 12
    return analyse(columns_of(X, y), SPEC)


@pytest.mark.parametrize("table", ["all_rows", "without_outliers"])
def test_regression_tables_agree_with_statsmodels(data, result, table):
    rows = np.delete(np.arange(150), [] if table == "all_rows" else [5, 50, 100])
    X, y = data[0][rows], data[1][rows]
    raw = sm.OLS(y, with_constant(X)).fit()
    unit = [(v - v.mean(axis=0)) / v.std(axis=0, ddof=1) for v in (X, y)]
    standard = sm.OLS(unit[1], with_constant(unit[0])).fit()
    ours = getattr(result.models[0].regression, table)
    assert list(ours.terms) == ["intercept", "x0", "x1", "x2"]
    for field, theirs in [
        ("coefficient", raw.params),
        ("standard_error", raw.bse),
        ("t", raw.tvalues),
        ("p", raw.pvalues),
        ("standardised", standard.params),
        ("standardised_error", standard.bse),
    ]:
        values = [getattr(term, field) for term in ours.terms.values()]
        np.testing.assert_allclose(values, theirs, rtol=1e-7, atol=1e-12)
    assert (ours.scale, ours.r2) == pytest.approx((np.sqrt(raw.scale), raw.rsquared))


def test_the_deletion_f_is_the_f_test_of_the_spline_columns(data):
    from fs_engine.numerics.splines import spline_basis

    X, y = data
    small = sm.OLS(y, with_constant(X[:, 1:])).fit()
    full = sm.OLS(y, with_constant(np.column_stack([X[:, 1:], spline_basis(X[:, 0])]))).fit()
    curve = deletion_t(X, y, 0)
    f, _, columns = full.compare_f_test(small)
    assert (curve.f[-1], curve.f_columns[-1]) == pytest.approx((f, columns))


def test_moves_replay_to_every_row_and_give_the_entry_steps(result):
    model = result.models[0]
    subset, entered = set(model.start), dict.fromkeys(model.start, len(model.start))
    for m, gained, lost in zip(
        model.steps.m, model.steps.entering, model.steps.leaving, strict=True
    ):
        subset = (subset | set(gained)) - set(lost)
        entered |= dict.fromkeys(gained, m)
        assert len(subset) == m
    assert model.rows.entry_step == [entered[row] for row in model.rows.row]
    assert sorted(row for row, m in entered.items() if m > 147) == model.outliers.rows


def test_trajectories_end_at_the_residuals_of_all_rows(data, result):
    model = result.models[0]
    residuals = sm.OLS(data[1], with_constant(data[0])).fit().resid / model.outliers.scale
    ends = [trajectory[-1] for trajectory in model.trajectories.residuals]
    np.testing.assert_allclose(ends, residuals, atol=6e-4)


def test_rows_keep_their_place_in_the_file_past_gaps_and_time_order(data):
    columns = columns_of(*data) | {
        "day": np.arange(150)[::-1],
        "key": [f"k{i}" for i in range(150)],
    }
    columns["x0"] = np.where(np.arange(150) == 2, np.nan, columns["x0"])
    spec = SPEC | {"time": "day", "id": "key", "start": {"rows": [10, 20, 30, 40]}}
    model = analyse(columns, spec).models[0]
    assert model.start == [10, 20, 30, 40]
    assert (model.outliers.rows, model.outliers.ids) == ([5, 50, 100], ["k5", "k50", "k100"])
    assert model.outliers.times == ["144", "99", "49"]
    assert model.rows.row[:3] == [0, 1, 3]


def test_a_long_search_keeps_its_end_and_its_signal(large):
    model = large.models[0]
    signal = model.outliers.signal_step
    assert model.outliers.rows == list(range(3_000))
    assert len(model.steps.m) < 3_000
    assert {*range(11_001, 12_001), *range(signal - 100, signal + 101)} <= set(model.steps.m)
    assert len(model.trajectories.rows) == 200
    assert set(model.trajectories.rows) <= set(range(3_000))
    assert model.trajectories.bands["0.99"][30] > 10


def test_rows_of_a_large_table_stay_out_of_the_served_result(large):
    assert len(large.models[0].rows.row) == 12_000
    assert large.brief().models[0].rows is None
    assert large.brief().models[0].point_rows.row == large.points.row


def test_the_json_is_strict_and_reads_back(result):
    text = result.model_dump_json()
    assert json.loads(text, parse_constant=pytest.fail)["models"][0]["steps"]["mdr"][-1] is None
    assert Result.model_validate_json(text) == result


def test_the_hash_covers_statistics_and_not_labels(data, result):
    def hash_of(columns, spec):
        return analyse(columns, spec).provenance.result_sha256

    named = columns_of(*data) | {"key": [f"k{i}" for i in range(150)]}
    assert hash_of(named, SPEC | {"id": "key", "labels": {"a": "b"}}) == (
        result.provenance.result_sha256
    )
    assert hash_of(columns_of(data[0], data[1] + 1e-6), SPEC) != result.provenance.result_sha256


def test_threads_and_stored_parts_give_the_same_result():
    table = as_table(columns_of(*sample("leverage", 6_000, 4)))
    plan, outputs = prepare(table, SPEC), Outputs()
    for part in plan.parts:
        stored = run_part(part, outputs, no_progress).model_dump_json()
        outputs[part.key] = part.output.model_validate_json(stored)
    assert result_of(plan, outputs) == analyse(table, SPEC, threads=2)


def test_progress_rises_to_one_and_can_stop_the_work():
    columns, seen = columns_of(*sample("normal", 6_000, 4)), []
    analyse(columns, SPEC, progress=seen.append, threads=2)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)

    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analyse(columns, SPEC, progress=stop, threads=2)


def test_the_bitcoin_data_ends_at_the_papers_t(reference):
    table = read_table(reference / "bitcoin" / "bitcoin.csv")
    curves = analyse(table, {"response": "bitcoin", "time": "date"}).models[0].deletion_t
    ends = {name: round(curve.t[-1], 2) for name, curve in curves.items()}
    assert ends == {"sp500": 23.95, "gold": -5.03, "oil": -7.02, "usd_eur": 3.29, "usd_yuan": -9.77}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [0, 1]}, "at least 4 rows"),
        ({"start": [0, 1, 2, 2]}, "a row twice"),
        ({"start": [0, 1, 2, 150]}, "from 0 to 149"),
        ({"start": [0, 1, 2, -1]}, "greater than or equal to 0"),
        ({"start": range(149)}, "at most 146 rows"),
        ({"test_from": 149}, "from 5 to 146"),
        ({"model": {"kind": "cubic"}}, "cubic"),
    ],
)
def test_an_impossible_search_names_the_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        forward_search(*data, **options)


def test_a_singular_start_is_refused_before_any_search(data):
    columns = columns_of(*data) | {"flag": np.arange(150) % 2 * 1.0}
    with pytest.raises(InputError, match="do not determine the coefficients"):
        prepare(as_table(columns), SPEC | {"start": {"rows": [0, 2, 4, 6, 8]}})

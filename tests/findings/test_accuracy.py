import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks import findings_samples as samples
from fs_engine import analyse
from fs_engine.api.analysis import result_of
from fs_engine.design.sample import Sample, Term
from fs_engine.families.linear.family import LinearFamily
from fs_engine.findings.accuracy import Validation
from fs_engine.findings.measures import rank_graduation_accuracy
from fs_engine.fits.base import Fit
from fs_engine.inference.folds import Folds
from fs_engine.numerics.progress import no_progress
from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import prepare
from fs_engine.pipeline.running import run_part
from fs_engine.tables import as_table

NETWORK = {"kind": "neural", "hidden": [4], "restarts": 1}
N = 200
A, B, W, NOISE = np.random.default_rng(0).normal(size=(4, N))
GROUP = np.arange(N) < 10
COLUMNS = {"y": 2 * A + B + NOISE + 12 * GROUP, "a": A, "b": B, "w": W}


@given(st.integers(0, 999), st.sets(st.integers(0, 3), min_size=1))
def test_shared_factors_equal_refits_from_the_rows(seed, chosen):
    random, family, columns = np.random.default_rng(seed), LinearFamily(), tuple(sorted(chosen))
    X = random.normal(size=(60, 4)) * [1, 1e6, 1e-6, 1] + [0, 0, 0, 1e4]
    y, training = X[:, 0] + random.normal(size=60), random.random(60) < 0.9
    sample, term = Sample(X, y), Term("chosen", columns)
    fit = family.fitted(sample).on(training).in_folds(Folds(np.arange(60) % 5, [0] * 5))
    plain = Fit.out_of_fold(fit, no_progress, [term])
    np.testing.assert_allclose(fit.out_of_fold(no_progress, [term]), plain, atol=1e-8)
    quick, plain = fit.partial(term, fit.added(term)), Fit.partial(fit, term, fit.added(term))
    assert quick.df == plain.df
    unit = plain.residuals.std(axis=0)
    np.testing.assert_allclose(quick.residuals / unit, plain.residuals / unit, atol=1e-8)


def test_importance_and_accuracy_are_those_of_cross_validation():
    plan = prepare(as_table(COLUMNS), {"response": "y"})
    result, X, y = analyse(COLUMNS, {"response": "y"}), plan.design.X, plan.design.y
    found, (score,) = result.models[0].predictors["b"], result.scorecard
    for rows, importance, accuracy in (
        (~GROUP, found.importance, score.accuracy),
        (np.ones(N, bool), found.importance_all_rows, score.accuracy_all_rows),
    ):
        split = PredefinedSplit(
            Validation(plan.design, 0).held_out(LinearFamily(), rows).folds.of_row[rows]
        )
        full, without = (
            cross_val_predict(LinearRegression(), own[rows], y[rows], cv=split)
            for own in (X, X[:, [0, 2]])
        )
        errors = [np.sqrt(np.mean((y[rows] - own) ** 2)) for own in (full, without)]
        assert (accuracy.rmse, accuracy.r2) == pytest.approx((errors[0], r2_score(y[rows], full)))
        assert importance == pytest.approx(errors[1] - errors[0])
    assert (score.outliers, score.stable, score.fragile, score.selected) == (10, 2, 0, 2)


@given(st.integers(0, 999))
def test_rank_graduation_accuracy_is_the_auc_of_a_two_valued_response(seed):
    random = np.random.default_rng(seed)
    y = np.arange(40) % 2.0
    predicted = (y + random.normal(size=40)).round()
    assert rank_graduation_accuracy(y, predicted) == pytest.approx(roc_auc_score(y, predicted))
    assert rank_graduation_accuracy(A, np.exp(A)) == pytest.approx(1)


def test_folds_are_blocks_of_time_and_keep_copies_together():
    def folds(columns, **spec):
        design = prepare(as_table(columns), {"response": "y", **spec}).design
        return (
            Validation(design, 0)
            .held_out(LinearFamily(), np.ones(len(design.y), bool))
            .folds.of_row
        )

    assert np.count_nonzero(np.diff(folds({**COLUMNS, "day": np.arange(N)}, time="day"))) == 9
    twice = folds({name: np.tile(values, 2) for name, values in COLUMNS.items()})
    assert np.array_equal(twice[:N], twice[N:])


@pytest.mark.parametrize("kind", ["shift", "leverage"])
def test_the_real_predictors_are_selected_with_one_of_two_copies(kind):
    model = analyse(samples.three_of_ten(0, kind, True).columns, {"response": "y"}).models[0]
    assert model.selected in (["x0", "x1", "x2"], ["x1", "x2", "x3"])
    reduction = model.reduction
    assert len(reduction.dropped) == 7
    assert reduction.reduced.rmse <= 1.01 * reduction.full.rmse
    assert reduction.outliers_shared >= 0.9 * reduction.outliers_full


@pytest.mark.parametrize("tolerance", [0.0, 0.01, 0.2, 10.0])
def test_many_small_effects_are_dropped_only_within_the_tolerance(tolerance):
    X = np.random.default_rng(1).normal(size=(15, N))
    spec = {"response": "y", "findings": {"tolerance": tolerance}}
    model = analyse({"y": 0.25 * X.sum(axis=0) + NOISE, **samples.named(X)}, spec).models[0]
    assert model.reduction.reduced.rmse <= (1 + tolerance + 1e-12) * model.reduction.full.rmse
    assert (model.selected == []) == (tolerance == 10)


def test_the_reduced_search_finds_an_outlier_in_a_wide_table():
    X = np.random.default_rng(2).normal(size=(16, 40))
    y = 5 * X[0] + NOISE[:40] + 50 * (np.arange(40) == 7)
    model = analyse({"y": y, **samples.named(X)}, {"response": "y"}).models[0]
    assert 7 in model.outliers.rows
    assert model.reduction.dropped
    assert model.reduction.outliers_shared >= 1


def test_an_exact_fit_selects_what_it_needs():
    assert analyse({**COLUMNS, "y": 2 * A + B}, {"response": "y"}).models[0].selected == ["a", "b"]


def test_the_rows_that_gain_are_those_where_the_line_is_wrong():
    y = A + 4 * np.maximum(W - 0.5, 0) ** 2 + 0.3 * NOISE
    # The normal test sets the bend aside, so that the line is right everywhere else.
    spec = {"response": "y", "errors": "normal", "models": [{"kind": "linear"}, NETWORK]}
    (comparison,) = analyse({"y": y, "a": A, "w": W}, spec).comparisons
    assert (comparison.better, comparison.periods) == ("challenger", [])
    assert comparison.row_count >= 10
    bend = 4 * np.maximum(W - 0.5, 0) ** 2
    missed = np.abs(bend - np.polyval(np.polyfit(W, bend, 1), W))
    assert np.mean(missed[comparison.rows] > np.median(missed)) > 0.9
    assert comparison.gains == sorted(comparison.gains, reverse=True)
    assert analyse(COLUMNS, spec).comparisons[0].better != "challenger"


def test_parts_give_one_result_on_threads_and_through_json():
    columns = {**COLUMNS, "day": np.arange(N)}
    spec = {"response": "y", "time": "day", "models": [{"kind": "linear"}, NETWORK]}
    plan, stored = prepare(as_table(columns), spec), Outputs()
    for part in plan.parts:
        needed = Outputs((need.key, stored[need.key]) for need in part.needs)
        output = run_part(part, needed, no_progress)
        stored[part.key] = part.output.model_validate_json(output.model_dump_json())
    assert result_of(plan, stored) == analyse(columns, spec, threads=2)


@pytest.mark.parametrize(
    "switch", ["verdicts", "importance", "selection", "scorecard", "comparisons", "time_order"]
)
@pytest.mark.parametrize("alone", [False, True])
def test_each_analysis_has_its_own_switch(switch, alone):
    def present(result):
        model = result.models[0]
        found = model.predictors.get("a")
        return {
            "verdicts": found and found.verdict,
            "importance": found and found.importance,
            "selection": model.selected,
            "scorecard": result.scorecard and result.scorecard[0].accuracy,
            "comparisons": result.comparisons,
            "time_order": model.time_order,
        }

    spec = {"response": "y", "models": [{"kind": "linear"}] * 2}
    everything = present(analyse(COLUMNS, spec))
    wanted = {name: (name == switch) == alone for name in everything}
    found = present(analyse(COLUMNS, {**spec, "findings": wanted}))
    assert all(everything.values())
    assert {name: own for name, own in found.items() if own} == {
        name: own for name, own in everything.items() if wanted[name]
    }

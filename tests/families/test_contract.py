"""What every family owes the rest of the engine."""

from types import SimpleNamespace

import numpy as np
import pytest

from fs_engine import analyse
from fs_engine.charts import charts_of
from fs_engine.design.sample import Sample, Term
from fs_engine.families import family_of, listing
from fs_engine.families.searching import run_search
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.inference.covariance import Covariance
from fs_engine.numerics.progress import no_progress
from fs_engine.report import render_report
from fs_engine.spec import Start
from tests.families.toy import QUADRATIC
from tests.samples import LINEAR_SVR

TOY = {"kind": "estimator", "estimator": "Quadratic", "steps": 6}
MODELS = {
    "linear": {"kind": "linear"},
    "neural": {"kind": "neural", "hidden": [3], "restarts": 1},
    "estimator": LINEAR_SVR | {"steps": 6},
    "straight estimator": {"kind": "estimator", "estimator": "Ridge", "steps": 6},
    "toy": TOY,
}
N, PLANTED = 150, np.arange(6)
A, B, W, NOISE = np.random.default_rng(1).normal(size=(4, N))
SAMPLE = Sample(np.column_stack([A, B, W]), 2 * A - B + 0.5 * NOISE + 12 * (np.arange(N) < 6))
CLEAN = SAMPLE.take(slice(6, None))
TERMS = [Term(name, (j,)) for j, name in enumerate("abw")]


@pytest.fixture(autouse=True)
def installed_toy(monkeypatch):
    monkeypatch.setattr(
        listing, "entry_points", lambda group: [SimpleNamespace(load=lambda: QUADRATIC)]
    )
    listing._entries.cache_clear()
    yield
    listing._entries.cache_clear()


@pytest.fixture(params=MODELS)
def family(request):
    return family_of(MODELS[request.param])


def test_a_fit_predicts_new_rows_and_needs_no_predictor(family):
    fit = family.fit(CLEAN.take(slice(100)), 0, no_progress)
    assert np.std(CLEAN.y[100:] - fit.predict(CLEAN.X[100:])) < 0.8
    constant = family.fit(CLEAN.only([]), 0, no_progress).predict(CLEAN.X[:3, :0])
    assert constant == pytest.approx([CLEAN.y.mean()] * 3, abs=1e-3)


def test_a_search_grows_to_all_rows_and_takes_the_outliers_last(family):
    shares = []
    trace = family.search(SAMPLE, Start(), 0, shares.append)
    assert trace.m[-1] == N
    assert (np.diff(trace.m) > 0).all()
    assert [trace.moves.subset(m, N).sum() for m in trace.m] == trace.m.tolist()
    assert not trace.moves.subset(trace.m[trace.m <= N - 6][-1], N)[PLANTED].any()
    assert len(trace.s2) == len(trace.r2) == len(trace.mdr) == len(trace.m)
    assert (trace.coefficients is not None) == family.has_coefficients
    assert 0 <= min(shares) <= max(shares) == pytest.approx(1)
    np.testing.assert_array_equal(trace.s2, family.search(SAMPLE, Start(), 0, no_progress).s2)


def test_the_screening_names_the_planted_rows(family):
    found = run_search(family, SAMPLE, [Start()], None, 0, no_progress).screening
    assert found.outliers.tolist() == PLANTED.tolist()
    assert found.residual[PLANTED].min() > 8
    assert 0.4 < found.scale < 0.7


@pytest.mark.parametrize(("term", "low", "high"), [(0, 15, np.inf), (1, -np.inf, -8), (2, -3, 3)])
def test_a_curve_and_a_test_without_a_search_both_see_a_terms_effect(family, term, low, high):
    added = Added.of(CLEAN.X[:, [term]])
    curve = family.deletion_search(CLEAN.without(TERMS[term]), added, Start(), 0, no_progress)
    assert curve.m[-1] == len(CLEAN)
    assert low < curve.t[-1] < high
    left = family.partials(CLEAN, Covariance(), 0)(TERMS[term], added, no_progress)
    cross = left.residuals.T @ left.residuals
    assert (
        low < deletion_tests(cross, cross.diagonal().copy(), float(len(CLEAN) - left.df))[0] < high
    )


def test_a_row_has_no_say_in_its_own_prediction_out_of_fold(family):
    def predicted(y):
        setting = np.arange(N) % 3, [0, 1, 2], np.ones(N, bool)
        return family.held_out(Sample(SAMPLE.X, y), *setting).predict(no_progress)[::3]

    moved = SAMPLE.y + 5 * (np.arange(N) % 3 == 0)
    np.testing.assert_allclose(predicted(SAMPLE.y), predicted(moved), atol=1e-8)


def test_progress_stops_a_search_by_raising(family):
    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        family.search(SAMPLE, Start(), 0, stop)


def test_a_family_that_can_only_fit_gets_findings_charts_and_a_report():
    columns = {"y": SAMPLE.y + 2 * B * B, "a": A, "b": B, "w": W}
    result = analyse(columns, {"response": "y", "models": [{"kind": "linear"}, TOY]})
    toy = result.models[1]
    assert toy.outliers.rows == PLANTED.tolist()
    assert [own.verdict for own in toy.predictors.values()] == [
        "stable",
        "stable",
        "not_significant",
    ]
    assert toy.selected == ["a", "b"]
    assert result.comparisons[0].better == "challenger"
    assert charts_of(result)["model-1-deletion-t"].png().startswith(b"\x89PNG")
    assert "Quadratic" in render_report(result)

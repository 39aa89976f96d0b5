"""LTS, S and MM estimates at each level, where they switch, and whose outliers they find."""

import csv
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from fs_engine import analyse
from fs_engine.monitors.robust.biweight import breakdown_point, efficiency, tuning
from fs_engine.monitors.robust.estimates import s_estimates
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.numerics.progress import no_progress
from tests.monitors.samples import linear_result, plane, rho, table_of
from tests.plain import with_constant
from tests.reference import load_fsda

FEW_LEVELS = {"breakdown_points": [0.5, 0.25, 0.02], "efficiencies": [0.5, 0.95]}


def trace_of(X, y, options=True):
    return linear_result(X, y, robust_trace=options).robust_trace


def coefficients(fit):
    return np.array(list(fit.coefficients.values()))


def every_fit(trace):
    return trace.lts + trace.s + trace.mm


@pytest.mark.parametrize(
    "name", ["stars", "hbk", "stack_loss", "multiple_regression", "salinity", "wood"]
)
def test_s_and_mm_estimates_agree_with_robustbase(reference, name):
    X, y, _ = load_fsda(name)
    trace, A = trace_of(X, y), with_constant(X)
    ours = {"S": {fit.level: fit for fit in trace.s}, "MM": {fit.level: fit for fit in trace.mm}}
    lines = (reference / "robustbase" / "s_and_mm.csv").read_text().splitlines()
    theirs = [row for row in csv.DictReader(lines) if row["data"] == name]
    assert len(theirs) == 11
    for row in theirs:
        fit = ours[row["estimator"]][float(row["level"])]
        if row["estimator"] == "S":
            loss = rho(y - A @ coefficients(fit), float(row["tuning"]) * fit.scale).sum()
            assert loss / (len(y) - A.shape[1]) == pytest.approx(fit.level, rel=1e-6)
            assert fit.scale <= 1.001 * float(row["scale"])
        else:
            expected = np.array(row["coefficients"].split(), float)
            np.testing.assert_allclose(coefficients(fit), expected, rtol=0, atol=1e-4)


def test_the_stars_switch_to_least_squares_when_the_giants_count(reference):
    trace = trace_of(*load_fsda("stars")[:2])
    for fits, switch in [(trace.lts, trace.switches.lts), (trace.s, trace.switches.s)]:
        assert [fit.coefficients["x0"] < 1 for fit in fits] == [f.level <= switch for f in fits]
    assert 0.1 < trace.switches.s < 0.2
    assert trace.switches.mm > 0.95
    assert (trace.agreement.agree, trace.agreement.shared_count) == (True, 4)
    assert f"breakdown point of {trace.switches.s}" in trace.sentence


def test_clean_data_has_no_switch_and_no_outliers():
    trace = trace_of(*plane(10))
    assert [fit.level for fit in trace.s] == pytest.approx(np.linspace(0.5, 0.01, 50))
    assert [fit.level for fit in trace.mm] == pytest.approx(np.linspace(0.5, 0.99, 50))
    assert dict(trace.switches) == {"lts": None, "s": None, "mm": None}
    assert (trace.agreement.agree, trace.agreement.robust_count) == (True, 0)


def test_lts_switches_where_its_trimming_falls_short_of_the_outliers():
    X, y = plane(1, n=400)
    y[:80] += 30
    trace = trace_of(X, y)
    assert trace.switches.s < 0.2
    assert trace.switches.lts < 0.2
    assert [fit.outlier_count for fit in trace.lts if 0.2 <= fit.level <= 0.3] == [80] * 11
    assert trace.switches.mm is None
    assert set(range(80)) < set(trace.rows)
    assert len(trace.rows) <= 200
    residuals = (y - with_constant(X) @ coefficients(trace.s[7])) / trace.s[7].scale
    np.testing.assert_allclose(trace.s[7].residuals, residuals[trace.rows], atol=1e-3)


def test_outliers_that_only_the_forward_search_finds_are_a_disagreement():
    X, y = plane(2, n=400)
    y[:170] += 1.2
    agreement = trace_of(X, y, FEW_LEVELS).agreement
    assert not agreement.agree
    assert agreement.robust_count < 20 < agreement.forward_search_count


def test_a_sentence_blames_no_outliers_where_none_are_flagged():
    assert "S estimate flags" not in trace_of(*plane(5, noise=0), FEW_LEVELS).sentence
    trace = trace_of(*plane(7, n=20))
    assert trace.switches.s
    assert trace.sentence.endswith("only borderline, so this may be chance.")


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_without_a_leverage_cluster_is_found_wherever_it_is_best(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(500, 10))
    X[:100] += 5
    errors = random.normal(size=500) - 40 * (np.arange(500) < 100)
    trace = trace_of(X, X.sum(axis=1) + errors, {"efficiencies": [0.95]})
    assert any(fit.outlier_count == 100 for fit in trace.s)
    for fit, c in zip(trace.s, tuning(breakdown_point, [f.level for f in trace.s]), strict=True):
        assert rho(errors, c * fit.scale).sum() > fit.level * 489  # The true plane is no better.


def test_lts_is_the_best_of_all_subsets():
    X, y = plane(3, n=14, k=1)
    y[:3] += 2
    A = with_constant(X)
    for fit, h in zip(trace_of(X, y, FEW_LEVELS).lts, [8, 11, 14], strict=True):
        subsets = map(list, combinations(range(14), h))
        best = min((np.linalg.lstsq(A[s], y[s], rcond=None) for s in subsets), key=lambda f: f[1])
        np.testing.assert_allclose(coefficients(fit), best[0], atol=1e-9)


def test_on_large_normal_data_scales_and_errors_are_the_theoretical_ones():
    X, y = plane(4, n=12_000, k=2)
    model = linear_result(X, y, robust_trace=FEW_LEVELS)
    trace, least_squares = model.robust_trace, model.regression.all_rows.terms["x0"]
    efficiencies = [0.0713, 0.2763, 0.856, 0.287, 0.759, 0.999, 0.5, 0.95]
    for fit, expected in zip(every_fit(trace), efficiencies, strict=True):
        assert fit.scale == pytest.approx(0.2, rel=0.03)
        error = fit.coefficients["x0"] / fit.t["x0"]
        assert error == pytest.approx(least_squares.standard_error / expected**0.5, rel=0.06)


def test_an_exact_fit_has_no_scale_and_no_t():
    X, y = plane(5, noise=0)
    y[:15] += np.arange(1, 16)
    trace = trace_of(X, y, FEW_LEVELS)
    for fit in trace.lts[:2] + trace.s[:2] + trace.mm:
        np.testing.assert_allclose(coefficients(fit), [0, 1, 1, 1], atol=1e-9)
        assert (fit.scale, fit.outlier_count, set(fit.t.values())) == (0, 15, {None})
    assert trace.s[2].scale > 0
    assert "fit exactly" in trace.sentence
    assert (trace.agreement.agree, trace.agreement.shared_count) == (True, 15)


@pytest.mark.parametrize("n", [300, 8_000])
@pytest.mark.parametrize("weights", [None, "w"])
def test_rare_levels_are_fitted_and_not_condemned(n, weights):
    X, y = plane(6, n=n)
    groups = np.concatenate([np.repeat(np.arange(1, 9), 4), np.zeros(n - 32, int)])
    table = {**table_of(X, y + 10 * groups), "group": [f"g{group}" for group in groups]}
    table |= {"w": np.random.default_rng(0).uniform(0.5, 2, n)} if weights else {}
    spec = {"response": "y", "weights": weights, "robust_trace": FEW_LEVELS}
    for fit in every_fit(analyse(table, spec).models[0].robust_trace):
        np.testing.assert_allclose(coefficients(fit)[4:], 10 * np.arange(1, 9), atol=1)


@pytest.mark.parametrize("column", [0, 3])
def test_a_wild_cell_has_no_weight(column):
    cells = np.column_stack(plane(7))
    cells[9, column] = 1e14
    for fit in every_fit(trace_of(cells[:, :3], cells[:, 3], FEW_LEVELS)):
        np.testing.assert_allclose(coefficients(fit), [0, 1, 1, 1], atol=0.3)
        assert 5 < fit.t["x0"] < 50


def test_nearly_collinear_predictors_give_the_same_fit():
    X, y = plane(8)
    close = np.column_stack([X[:, 0], X[:, 0] + 5e-7 * X[:, 1], X[:, 2]])
    plain, ill = trace_of(X, y, FEW_LEVELS), trace_of(close, y, FEW_LEVELS)
    for one, other in zip(plain.s + plain.mm, ill.s + ill.mm, strict=True):
        assert other.scale == pytest.approx(one.scale, rel=1e-6)
        assert other.t["x1"] == pytest.approx(one.t["x1"], rel=1e-4)


def test_levels_come_in_order_and_mm_still_starts_from_the_most_robust_fit():
    X, y = plane(9)
    trace = trace_of(X, y, {"breakdown_points": [0.1, 0.3], "efficiencies": [0.95]})
    assert [fit.level for fit in trace.s] == [fit.level for fit in trace.lts] == [0.3, 0.1]
    assert trace.mm[0].scale == pytest.approx(trace_of(X, y, FEW_LEVELS).s[0].scale)


@given(st.integers(0, 10_000), st.floats(0.01, 0.5), st.integers(-40, 40))
def test_an_s_estimate_solves_its_equations_in_any_units(seed, level, exponent):
    X, y = plane(seed, n=40, k=2)
    y[: seed % 10] += 5
    problem, A = RobustProblem.of(X, y * 10.0**exponent), with_constant(X)
    found = s_estimates(problem, [level], seed, no_progress)
    residuals = y - A @ problem.coefficients(found.fits[0]) / 10.0**exponent
    reach = tuning(breakdown_point, [level])[0] * found.scales[0] * problem.columns.scales[-1]
    reach /= 10.0**exponent
    assert rho(residuals, reach).sum() == pytest.approx(level * 37)
    psi = residuals / reach * np.maximum(1 - (residuals / reach) ** 2, 0) ** 2
    np.testing.assert_allclose(A.T @ psi, 0, atol=1e-5)


def test_tuning_constants_match_numerical_integrals():
    def mean(function, c):
        return integrate.quad(lambda e: function(e) * stats.norm.pdf(e), -c, c)[0]

    (c,) = tuning(breakdown_point, [0.23])
    assert 1 - mean(lambda e: 1 - rho(e, c), c) == pytest.approx(0.23)
    (c,) = tuning(efficiency, [0.81])
    slope = mean(lambda e: e * e * (1 - (e / c) ** 2) ** 2, c)
    assert slope**2 / mean(lambda e: e * e * (1 - (e / c) ** 2) ** 4, c) == pytest.approx(0.81)

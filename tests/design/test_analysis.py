import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from fs_engine import analyse, deletion_t, forward_search
from tests.design.degenerate import ordinary

# NIST's Statistical Reference Datasets, linear regression, Longley: the certified estimates.
LONGLEY = {
    "intercept": -3482258.63459582,
    "GNPDEFL": 15.0618722713733,
    "GNP": -0.358191792925910e-01,
    "UNEMP": -2.02022980381683,
    "ARMED": -1.03322686717359,
    "POP": -0.511041056535807e-01,
    "YEAR": 1829.15146461355,
}


def test_the_last_step_on_longley_has_nine_certified_digits():
    model = analyse(sm.datasets.longley.load_pandas().data, {"response": "TOTEMP"}).models[0]
    last = {name: series[-1] for name, series in model.steps.coefficients.items()}
    assert last == pytest.approx(LONGLEY, rel=1e-9, abs=0)


scales = st.builds(
    lambda sign, power: sign * 10.0**power, st.sampled_from([-1, 1]), st.integers(-9, 9)
)


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([40, 150, 1_500]),
    scale=st.lists(scales, min_size=4, max_size=4),
    shift=st.lists(st.floats(-1e5, 1e5), min_size=4, max_size=4),
)
def test_findings_do_not_depend_on_units_origins_or_order(seed, n, scale, shift):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    y = X @ [2, -1, 0] + random.normal(size=n)
    y[: n // 10] += 12
    start = random.choice(np.arange(n // 10, n), 8, replace=False)
    rows, columns = random.permutation(n), random.permutation(3)
    moved = ((np.column_stack([X, y]) + shift) * scale)[rows]
    moved_X, moved_y, moved_start = moved[:, columns], moved[:, 3], np.argsort(rows)[start]

    outliers = forward_search(X, y, start=start).outliers
    moved_outliers = forward_search(moved_X, moved_y, start=moved_start).outliers
    assert set(range(n // 10)) <= set(outliers)
    assert sorted(rows[moved_outliers]) == list(outliers)
    for moved_column, column in enumerate(columns):
        curve = deletion_t(X, y, column, start=start)
        moved_curve = deletion_t(moved_X, moved_y, moved_column, start=moved_start)
        assert np.array_equal(moved_curve.m, curve.m)
        sign = np.sign(scale[column] * scale[3])
        np.testing.assert_allclose(sign * moved_curve.t, curve.t, rtol=1e-5, atol=1e-5)


def test_a_category_has_one_test_which_ends_at_the_usual_f():
    frame = pd.DataFrame(ordinary() | {"grade": [*"pqrs"] * 25, "noise": [*"uvwxy"] * 20})
    frame["y"] += 2 * (frame["grade"] == "r")
    model = analyse(frame, {"response": "y"}).models[0]
    table = sm.stats.anova_lm(smf.ols("y ~ a + b + grade + noise", frame).fit(), typ=2)
    assert list(model.deletion_t) == list(model.predictors) == ["a", "b", "grade", "noise"]
    for name in ("grade", "noise"):
        assert model.deletion_t[name].f[-1] == pytest.approx(table["F"][name])
    assert model.predictors["grade"].verdict == "stable"
    assert model.predictors["noise"].verdict == "not_significant"


def test_the_result_says_when_the_outliers_are_mostly_one_level():
    columns = ordinary() | {"desk": ["rates"] * 25 + ["credit"] * 75}
    columns["y"][:6] += [15, -15] * 3
    model = analyse(columns, {"response": "y"}).models[0]
    assert model.outliers.rows == list(range(6))
    assert "All 6 outliers have 'desk' = 'rates', against 20% of" in model.segments[0].sentence


def test_rows_keep_their_numbers_through_gaps_and_time_order():
    frame = pd.DataFrame(
        ordinary(), index=pd.date_range("2024-01-01", periods=100, name="day")[::-1]
    )
    frame.iloc[[2, 5], 0] = np.nan, np.inf
    frame.iloc[40, 2] += 20
    result = analyse(frame, {"response": "y", "time": "day"})
    assert [dropped.row for dropped in result.data.rows_dropped] == [2, 5]
    assert result.models[0].outliers.rows == [40]
    assert result.models[0].outliers.times == [str(frame.index[40].date())]

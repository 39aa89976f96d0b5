"""The fan plot: its curves, its recommendation and the rows that change it."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from fs_engine import InputError, analyse, read_table
from fs_engine.api.analysis import result_of
from fs_engine.monitors.transformations.powers import Powers
from fs_engine.numerics.progress import no_progress
from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import prepare
from fs_engine.pipeline.running import run_part
from fs_engine.tables import as_table
from tests.monitors.samples import linear_result, plane, table_of
from tests.plain import plain_subsets, with_constant
from tests.reference import ROOT, load_fsda


def fan_of(X, y, **options):
    return linear_result(X, y, fan=options or True).fan


def inverse_yeo_johnson(z, power):
    return np.where(
        z >= 0, special.inv_boxcox1p(abs(z), power), -special.inv_boxcox1p(abs(z), 2 - power)
    )


@pytest.mark.parametrize("name", ["wool", "loyalty", "poison"])
def test_score_curves_agree_with_fsda(reference, name):
    X, y, stored = load_fsda(name, transformed=False)
    theirs = stored["fan"]
    fan = fan_of(X, y, lambdas=theirs["lambdas"], starts=theirs["starts"])
    assert fan.m == theirs["m"]
    untied = np.array(fan.m)[:, None] >= stored["numpy_agrees_from"]["fan"]
    ours, expected = np.array(fan.score, float), np.array(theirs["score"], float)
    np.testing.assert_allclose(ours[untied], expected[untied], rtol=1e-6, atol=1e-6)


def test_wool_needs_the_logarithm(reference):
    fan = fan_of(*load_fsda("wool", transformed=False)[:2])
    assert (fan.recommended, fan.supported, fan.influential_rows) == (0, [0], [])
    assert [m is None for m in fan.rejected_from] == [False, False, True, False, False]
    assert "logarithm" in fan.sentence


@pytest.mark.parametrize("small", [(0.13, 0.14), (0.05, 0.05), (0.001, 0.002)])
def test_two_tiny_responses_do_not_move_the_recommendation_for_poison(reference, small):
    X, y, _ = load_fsda("poison", transformed=False)
    assert fan_of(X, y).recommended in (-1, -0.5)
    y[[7, 37]] = small
    fan = fan_of(X, y)
    assert fan.recommended in (-1, -0.5)
    assert fan.best_on_all_rows >= 0
    assert set(fan.influential_rows) == set(fan.last_rows[0][-2:]) == {7, 37}
    assert "change the choice" in fan.sentence


def test_outliers_that_happen_to_fit_another_scale_are_named():
    table = read_table(ROOT / "examples" / "simulated_masked_outliers.csv")
    model = analyse(table, {"response": "loss", "id": "loan", "fan": True}).models[0]
    assert (model.fan.recommended, model.fan.alternative) == (0, 1)
    assert sorted(model.fan.influential_rows) == model.outliers.rows
    assert "without them, the response as it is" in model.fan.sentence


def test_a_grid_that_misses_the_power_says_which_way_it_lies():
    X, z = plane(0, n=400, noise=0.05)
    fan = fan_of(X, special.inv_boxcox(z, 0.15))
    assert (fan.recommended, fan.supported) == (0, [])
    assert "a larger lambda" in fan.sentence


@pytest.mark.parametrize("shift", [-1.0, 1.0])
@pytest.mark.parametrize("power", [0.0, 0.5, 2.0])
def test_yeo_johnson_scores_match_a_plain_added_variable_regression(power, shift):
    X, z = plane(1, n=40)
    y, start = 3 * (z + shift), [0, 1, 2, 3]

    def normalised(values, power):
        mean_log = np.mean(np.sign(values) * np.log1p(abs(values)))
        return stats.yeojohnson(values, power) / np.exp((power - 1) * mean_log)

    expected = []
    for rows in list(plain_subsets(X, stats.yeojohnson(y, power), start))[1:]:
        w = (normalised(y[rows], power + 1e-5) - normalised(y[rows], power - 1e-5)) / 2e-5
        fit = sm.OLS(normalised(y[rows], power), np.column_stack([with_constant(X[rows]), w])).fit()
        expected.append(-fit.tvalues[-1])
    fan = fan_of(X, y, lambdas=[power], starts=[start])
    assert fan.family == "yeo_johnson"
    np.testing.assert_allclose(np.ravel(fan.score), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("power", [-1, -0.5, 0, 0.5, 1])
@pytest.mark.parametrize("inverse", [special.inv_boxcox, inverse_yeo_johnson])
def test_a_known_power_is_found_despite_outliers(inverse, power):
    X, z = plane(2, n=200)
    z[:10] -= 2.0
    fan = fan_of(
        X, inverse(z / 5 * (1 if power < 1 or inverse is special.inv_boxcox else 4), power)
    )
    assert fan.recommended == power
    assert fan.outlier_count == 10


@pytest.mark.parametrize("unit", [1e-60, 1e9, 1e60])
def test_the_units_of_the_response_do_not_matter(unit):
    X, z = plane(3, n=60)
    plain, scaled = (fan_of(X, k * np.exp(z), starts=[[0, 1, 2, 3]] * 5) for k in (1, unit))
    assert scaled.recommended == plain.recommended == 0
    np.testing.assert_allclose(scaled.score, plain.score, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("wild", [1e-90, 1e-12, 1e12, 1e90])
def test_one_wild_response_is_named_and_changes_nothing(wild):
    X, z = plane(4)
    y = np.exp(z)
    y[17] = wild
    fan = fan_of(X, y)
    assert (fan.recommended, fan.influential_rows) == (0, [17])


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-12), (0, 1e80)])
def test_a_linear_response_is_left_alone_wherever_it_lies(offset, unit):
    X, z = plane(4)
    fan = fan_of(X, offset + unit * z)
    assert (fan.recommended, fan.best_on_all_rows) == (1, 1)
    assert 1 in fan.supported


def test_an_exact_fit_on_one_scale_is_recommended():
    X, z = plane(5, noise=0)
    fan = fan_of(X, np.exp(z))
    assert (fan.recommended, fan.supported) == (0, [0])


def test_groups_without_spread_cannot_choose_a_power():
    groups = np.arange(60) % 3
    table = {"group": [f"g{group}" for group in groups], "y": 2.0**groups}
    fan = analyse(table, {"response": "y", "fan": True}).models[0].fan
    assert fan.recommended is None
    assert "cannot choose" in fan.sentence


def test_rows_keep_their_numbers_and_ids_past_gaps_and_a_time_order():
    X, z = plane(6)
    y = np.exp(z)
    y[3], y[40] = np.nan, 1e-5
    table = {**table_of(X, y), "day": np.arange(150.0)[::-1], "name": [f"r{i}" for i in range(150)]}
    spec = {"response": "y", "time": "day", "id": "name", "fan": True}
    fan = analyse(table, spec).models[0].fan
    assert (fan.influential_rows, fan.influential_ids, fan.last_rows[2][-1]) == ([40], ["r40"], 40)
    assert "Row 'r40' changes the choice" in fan.sentence
    assert "does not allow for time order" in fan.sentence


def test_parts_give_the_same_result_through_json():
    X, z = plane(7)
    spec = {"response": "y", "fan": True, "robust_trace": True}
    table, outputs = as_table(table_of(X, np.exp(z))), Outputs()
    plan = prepare(table, spec)
    for part in plan.parts:
        needed = Outputs({need.key: outputs[need.key] for need in part.needs})
        stored = run_part(part, needed, no_progress).model_dump_json()
        outputs[part.key] = part.output.model_validate_json(stored)
    result = result_of(plan, outputs)
    replayed = analyse(table, result.model_dump(mode="json")["provenance"]["spec"])
    assert replayed.provenance.result_sha256 == result.provenance.result_sha256


@given(
    st.sampled_from(["box_cox", "yeo_johnson"]),
    st.floats(-3, 3).map(lambda power: round(power, 4)),
    st.floats(-3, 3),
)
def test_powers_are_the_textbook_ones_but_for_shift_and_units(family, power, middle):
    y = np.linspace(-2, 2, 9) + middle
    y, textbook = (np.exp(y / 2), stats.boxcox) if family == "box_cox" else (y, stats.yeojohnson)
    powers, expected = Powers.of(y, family), textbook(y, power)
    values = powers.values(power)
    np.testing.assert_allclose(
        values / values[-1], (expected - expected[4]) / np.ptp(expected[4:]), atol=1e-9
    )
    slope = (powers.values(power + 1e-6) - powers.values(power - 1e-6)) / 2e-6
    np.testing.assert_allclose(powers.derivatives(power), slope, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"fan": {"family": "box_cox"}}, "needs a positive response"),
        ({"fan": {"lambdas": [0, 0]}}, "listed twice"),
        ({"fan": {"lambdas": [9]}}, "fan.lambdas"),
        ({"fan": {"starts": [[0, 1, 2, 3]]}}, "one start for each lambda"),
        ({"fan": {"lambdas": [1], "starts": [[0, 1]]}}, "at least 4 rows"),
        ({"fan": {"lambdas": [1], "starts": [[0, 1, 2, 999]]}}, "row 999"),
        ({"fan": True, "models": [{"kind": "neural"}]}, "`fan` is for the linear model"),
        ({"robust_trace": True, "models": [{"kind": "neural"}]}, "`robust_trace` is for the"),
        ({"robust_trace": {"breakdown_points": [0.6]}}, "robust_trace.breakdown_points"),
        ({"transform": {"lambda": 0, "family": "box_cox"}}, "needs a positive response"),
        ({"transform": "log"}, "needs a positive response"),
        ({"transform": True}, "transform"),
    ],
)
def test_an_impossible_request_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        linear_result(*plane(8), **spec)

"""What the searches of the nonlinear families find."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from fs_engine import analyse, deletion_t, forward_search
from fs_engine.design.sample import Sample
from fs_engine.families import family_of
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.numerics.progress import no_progress
from fs_engine.search.steps import trajectory_steps
from fs_engine.spec import Start
from tests.families.surfaces import FOREST, MODELS, NETWORK, NOISE, curved
from tests.samples import sample

NO_HIDDEN_LAYER = {"kind": "neural", "hidden": []}
LARGE = {"kind": "neural", "hidden": [24, 12], "restarts": 1}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@pytest.mark.parametrize("shape", ["normal", "heavy_tails", "leverage", "contaminated"])
@pytest.mark.parametrize("start", [None, [50, 60, 70, 80], list(range(100, 130))])
def test_without_a_hidden_layer_the_deletion_tests_are_the_linear_ones(shape, start):
    X, y = sample(shape, 200, 4)
    linear, neural = (deletion_t(X, y, 1, model, start) for model in (None, NO_HIDDEN_LAYER))
    assert neural.m.tolist() == linear.m.tolist()
    assert neural.t == pytest.approx(linear.t, rel=1e-6, abs=1e-6)
    assert neural.f[5:] == pytest.approx(linear.f[5:], rel=1e-6)


def test_without_a_hidden_layer_the_main_search_and_the_hac_t_are_the_linear_ones():
    X, y = sample("contaminated", 150, 3)
    start, rows = [50, 60, 70, 80], np.arange(150)
    linear, neural = (forward_search(X, y, model, start) for model in (None, NO_HIDDEN_LAYER))
    for name in ("m", "s2", "r2", "mdr", "entry_step", "outliers"):
        assert getattr(neural, name) == pytest.approx(getattr(linear, name), rel=1e-6, nan_ok=True)
    assert neural.residual_at(40, rows) == pytest.approx(linear.residual_at(40, rows), abs=1e-8)

    arguments = (
        Sample(X[:, 1:], y),
        Added.of(X[:, :1], Covariance("hac", periods=rows, is_serial=True)),
        Start(rows=start),
        0,
        no_progress,
    )
    linear, neural = (family_of(m).deletion_search(*arguments) for m in (None, NO_HIDDEN_LAYER))
    assert np.isfinite(linear.t_hac).sum() >= 10
    assert neural.t_hac == pytest.approx(linear.t_hac, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    "model",
    [
        NETWORK,
        {**NETWORK, "hidden": [6, 4], "activation": "logistic"},
        {**NETWORK, "activation": "relu", "weight_decay": 0},
        LARGE,
        FOREST,
        make_pipeline(PolynomialFeatures(4), LinearRegression()),
    ],
    ids=["network", "deep", "relu", "large", "forest", "pipeline"],
)
def test_shifted_rows_are_flagged_and_the_steps_describe_their_subsets(model):
    X, y = curved(160)
    y[:8] += 12 * NOISE
    search = forward_search(X, y, model)
    assert search.outliers.tolist() == list(range(8))
    assert search.m[0] <= 80
    assert search.m[-1] == 160
    for step in trajectory_steps(search.m)[:-1]:
        residual, subset = search.residual_at(step, np.arange(160)), search.subset(search.m[step])
        losses = search.other_series["loss_subset"], search.other_series["loss_outside"]
        assert losses[0][step] == pytest.approx(np.mean(residual[subset] ** 2))
        assert losses[1][step] == pytest.approx(np.mean(np.delete(residual, subset) ** 2))
        following = np.argsort(np.abs(residual), kind="stable")[: search.m[step + 1]]
        assert search.subset(search.m[step + 1]).tolist() == sorted(following)


def test_a_network_keeps_its_level_for_noise_and_for_a_proxy():
    rejected = []
    for seed in range(25):
        X, y = curved(seed=seed)
        noise = np.random.default_rng([seed, 1]).normal(size=len(y))
        for w in (noise, X[:, 1] ** 2 + 0.4 * noise):
            curve = deletion_t(np.column_stack([w, X]), y, 0, NETWORK, seed=seed)
            steps = np.searchsorted(curve.m, [100, 150, 200])
            rejected.append(np.abs(curve.t[steps]) > stats.t.isf(0.025, curve.t_df[steps]))
    assert np.mean(rejected) < 0.1


def test_among_many_rows_a_remote_one_is_flagged_only_if_it_is_far_off():
    random = np.random.default_rng(0)
    X = random.normal(size=(1_500, 3))
    X[0, 0], X[1, 0] = 4.2, -4.2
    y = np.cos(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * random.normal(size=1_500)
    y[1] += 12
    assert forward_search(X, y, NETWORK).outliers.tolist() == [1]


def test_a_network_seldom_flags_clean_data():
    assert sum(len(forward_search(*curved(seed=s), NETWORK).outliers) for s in range(12)) <= 1


@each_model
def test_an_effect_is_found_a_proxy_is_not_and_the_f_sees_a_square(model):
    X, y = curved(300)
    effect, square, noise = np.random.default_rng(1).normal(size=(3, 300))

    def last_step(w, response):
        curve = deletion_t(np.column_stack([w, X]), response, 0, model)
        return curve.t[-1], curve.f[-1]

    assert last_step(effect, y - 0.15 * effect)[0] < -5
    assert abs(last_step(X[:, 1] ** 2 + 0.3 * noise, y)[0]) < 2.6
    assert last_step(square, y + square**2)[1] > 100


@each_model
def test_a_search_gives_the_same_numbers_on_any_thread(model):
    X, y = curved(120)
    with ThreadPoolExecutor(3) as threads:
        first, second, other = threads.map(lambda s: deletion_t(X, y, 2, model, seed=s), [1, 1, 2])
    assert first.t.tolist() == second.t.tolist() != other.t.tolist()


@each_model
def test_a_given_start_is_in_the_first_subset(model):
    assert {3, 5, 8, 13} <= set(forward_search(*curved(100), model, [3, 5, 8, 13]).start)


@pytest.mark.parametrize("rows", [600, 2000, 2001, 12_000])
def test_a_network_takes_every_step_with_refits_that_do_not_grow_with_the_rows(rows):
    X, y = curved(rows)
    y[:20] += 12 * NOISE
    search = forward_search(X, y, NETWORK)
    assert search.m.tolist() == list(range(search.m[0], rows + 1))
    assert len(set(search.other_series["df"])) < 40
    assert search.outliers.tolist() == list(range(20))


def test_the_order_of_a_deletion_search_owes_nothing_to_its_predictor():
    X, y = curved(300)
    noise, family = np.random.default_rng(1).normal(size=300), family_of(NETWORK)
    first, *others = (
        family.deletion_search(Sample(X, y), Added.of(w[:, None]), Start(), 0, no_progress)
        for w in (noise, y + noise, np.where(np.arange(300) == 7, 1e12, X[:, 1] ** 2))
    )
    for other in others:
        assert other.entered_row.tolist() == first.entered_row.tolist()
        assert other.entered_m.tolist() == first.entered_m.tolist()


def test_an_analysis_reports_the_restarts_range_and_the_networks_series():
    X, y = curved(120)
    table = {"day": np.arange(120), "a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "y": y}
    spec = {"response": "y", "time": "day", "models": [{"kind": "neural"}]}
    result = analyse(table, spec).models[0]
    curve, steps = result.deletion_t["c"], result.steps
    assert all(a <= b <= c for a, b, c in zip(curve.t_low, curve.t, curve.t_high, strict=True))
    assert curve.t_low != curve.t_high
    assert curve.t_hac[-1] > 10
    assert 4 < steps.df[-1] < 44
    assert np.mean(steps.converged) > 0.5
    assert steps.loss_outside[-1] is None
    assert steps.loss_subset[-1] == pytest.approx(NOISE**2, rel=0.5)


class StopError(Exception):
    pass


@pytest.mark.parametrize(
    "model", [NETWORK, LARGE, {**FOREST, "params": {"n_estimators": 500}}], ids=str
)
def test_a_long_search_reports_rising_progress_often_and_stops_when_told(model):
    X, y = curved(30_000)
    shares, times = [], []

    def progress(done):
        shares.append(done)
        times.append(time.thread_time())
        if times[-1] > times[0] + 0.4 or done > 0.9:
            raise StopError

    family_of(NETWORK).search(Sample(*curved(50)), Start(), 0, no_progress)  # Compiles.
    with pytest.raises(StopError):
        family_of(model).search(Sample(X, y), Start(), 0, progress)
    assert np.diff(shares).min() > -1e-12
    assert np.diff(times).max() < 1.5


def test_sp500_leads_the_networks_last_third_on_the_bitcoin_data(reference):
    data = np.genfromtxt(reference / "bitcoin" / "bitcoin.csv", delimiter=",", skip_header=1)
    curves = [deletion_t(data[:, 2:], data[:, 1], column, NETWORK) for column in range(5)]
    assert np.argmax([abs(curve.t[-len(curve.t) // 3 :].mean()) for curve in curves]) == 0


def test_a_gain_from_refitting_the_network_is_not_put_down_to_the_next_row():
    changes, restated_changes = [], []
    for seed in range(6):
        X, y = curved(seed=seed)
        curve = deletion_t(X, y + np.sin(2 * X[:, 0] * X[:, 1]), 2, NETWORK, seed=seed)
        renewed = np.flatnonzero(curve.t_restated != curve.t)
        assert 1 <= len(renewed) < len(curve.m) / 3
        changes.extend(curve.t[renewed + 1] - curve.t[renewed])
        restated_changes.extend(curve.t[renewed + 1] - curve.t_restated[renewed])
    assert np.mean(np.abs(restated_changes)) < np.mean(np.abs(changes))

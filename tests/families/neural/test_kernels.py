"""The compiled network against plain NumPy and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fs_engine.families.neural.search import NetworkSearch
from fs_engine.inference.added_variable import Added
from fs_engine.inference.partials import RobustSteps
from fs_engine.numerics.network.layers import BLOCK, add_gradient, fill_jacobian, forward
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.progress import no_progress
from fs_engine.numerics.vectors import smallest
from tests.families.surfaces import curved

ACTIVATIONS = {
    "tanh": np.tanh,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "relu": lambda z: np.maximum(z, 0),
}
ARCHITECTURES = [
    Architecture(3, hidden, activation)
    for hidden in [(), (1,), (6,), (5, 3), (4, 7, 2)]
    for activation in ACTIVATIONS
]


def plain_output(architecture, weights, X):
    below, at = X, 0
    for units in architecture.hidden:
        size = units * (below.shape[1] + 1)
        layer = weights[at : at + size].reshape(units, -1)
        below = ACTIVATIONS[architecture.activation](layer[:, 0] + below @ layer[:, 1:].T)
        at += size
    last = [below] if architecture.hidden else []
    return np.column_stack([*last, np.ones(len(X)), X]) @ weights[at:]


def plain_jacobian(architecture, weights, X):
    def slope(step):
        above, below = (plain_output(architecture, weights + s, X) for s in (step, -step))
        return (above - below) / 2e-6

    return np.column_stack([slope(step) for step in 1e-6 * np.eye(len(weights))])


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_output_gradient_and_jacobian_match_finite_differences(architecture):
    X, y = curved(BLOCK + 45)
    weights, rows = np.random.default_rng(1).normal(size=architecture.weights), np.arange(len(y))
    residual = y - plain_output(architecture, weights, X)
    expected = plain_jacobian(architecture, weights, X)
    assert architecture.residual(weights, X, y, rows) == pytest.approx(residual, abs=1e-10)

    layers, gradient = architecture.layers(weights), np.zeros(len(weights))
    assert add_gradient(layers, X, y, np.empty(0), rows, gradient) == pytest.approx(
        residual @ residual
    )
    assert gradient == pytest.approx(-2 * residual @ expected, rel=1e-6, abs=1e-4)

    jacobian = np.full((len(weights), BLOCK), np.nan)
    width = forward(layers, X, rows[:45])
    fill_jacobian(layers, jacobian, width)
    assert pytest.approx(expected[:45], abs=1e-6) == jacobian[:, :45].T
    assert not jacobian[:, 45:width].any()


def test_tanh_is_accurate_over_its_whole_range():
    x = np.concatenate([np.linspace(-25, 25, 5001), [1e-300, 1e15, -1e30]])
    weights, zeros = np.array([0.0, 1, 1, 0, 0]), np.zeros(len(x))
    residual = Architecture(1, (1,)).residual(weights, x[:, None], zeros, np.arange(len(x)))
    assert -residual == pytest.approx(np.tanh(x), rel=1e-13, abs=0)


def textbook_step(network, weights, w, guard, subset):
    """The df, the t and the partial residuals under the Jacobian at these weights."""
    X, y = network.data[:2]
    J = np.hstack([plain_jacobian(network.architecture, weights, X), guard])[subset]
    decay = np.append(network.tangent.decay, 0)
    inverse = np.linalg.inv(J.T @ J + np.diag(decay))
    hat = J @ inverse @ J.T
    e = (y - plain_output(network.architecture, weights, X))[subset]
    e -= J @ inverse @ (J.T @ e - decay * np.append(weights - network.tangent.anchor, 0))
    added = w[subset, 0] - hat @ w[subset, 0]
    slope = added @ e / (added @ added)
    s2 = np.sum((e - slope * added) ** 2) / (len(e) - np.trace(hat) - 1)
    return np.trace(hat), slope / np.sqrt(s2 / (added @ added)), np.c_[e, added]


def test_every_step_gives_the_textbook_statistics_of_the_last_refits_jacobian(monkeypatch):
    X, y = curved(120)
    random = np.random.default_rng(2)
    w, guard = random.normal(size=(2, 120, 1))
    network = Network(Architecture(3, (3,)), 0.05, X, y, random, added=w, guards=guard)
    network.fit(np.arange(120), 20, no_progress)
    search, fits, refit = (
        NetworkSearch(network, smallest(network.residual(), 50)),
        {},
        NetworkSearch._refit,
    )

    def watched(self, progress):
        found = refit(self, progress)
        fits[self._size] = network.weights.copy(), network.tangent.anchor.copy()
        return found

    monkeypatch.setattr(NetworkSearch, "_refit", watched)
    series = search.tests(RobustSteps(Added(w, True), search.m, search.m, True), no_progress)
    assert 8 < len(fits) < len(search.m) / 2
    for step, m in enumerate(search.m):
        weights, network.tangent.anchor[:] = fits[max([50, *(own for own in fits if own < m)])]
        df, t, _ = textbook_step(network, weights, w, guard, search.moves.subset(m, 120))
        assert (series["df"][step], series["t"][step]) == pytest.approx((df, t), abs=1e-5)


def test_a_projection_gives_the_textbook_leverage_and_partial_residuals():
    X, y = curved(120)
    random, rows = np.random.default_rng(2), np.arange(90)
    w, guard = random.normal(size=(2, 120, 1))
    network = Network(Architecture(3, (3,)), 0.05, X, y, random, added=w, guards=guard)
    network.fit(np.arange(120), 20, no_progress)
    df, _, left = textbook_step(network, network.weights, w, guard, rows)
    J = np.hstack([plain_jacobian(network.architecture, network.weights, X), guard])
    inverse = np.linalg.inv(J[rows].T @ J[rows] + np.diag(np.append(network.tangent.decay, 0)))
    assert network.project(rows) == pytest.approx(df, rel=1e-6)
    assert network.leverage(no_progress) == pytest.approx(np.sum(J @ inverse * J, axis=1), rel=1e-5)
    assert network.residuals(no_progress, rows) == pytest.approx(left, abs=1e-6)


@pytest.mark.parametrize("architecture", ARCHITECTURES[::4], ids=str)
def test_a_descent_returns_the_penalised_loss_of_the_weights_that_it_leaves(architecture):
    X, y = curved(150)
    network = Network(architecture, 0.05, X, y, np.random.default_rng(3))
    losses = [network.descend(np.arange(150), count, no_progress) for count in (1, 2, 20)]
    shift = network.weights - network.tangent.anchor
    squares = np.sum((y - plain_output(architecture, network.weights, X)) ** 2)
    assert losses[2] == pytest.approx(squares + network.tangent.decay @ shift**2, rel=1e-3)
    assert np.diff(losses).max() < 1e-6


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=40), st.data())
def test_the_smallest_residuals_are_chosen_and_the_lower_row_wins_a_tie(values, data):
    residual = np.array(values, float)
    m = data.draw(st.integers(1, len(values)))
    expected = np.sort(np.argsort(np.abs(residual), kind="stable")[:m])
    assert np.flatnonzero(smallest(residual, m)).tolist() == expected.tolist()

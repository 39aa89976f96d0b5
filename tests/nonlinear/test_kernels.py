"""The compiled network against plain NumPy and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fs_engine.families.neural.search import Search
from fs_engine.families.neural.stepping import Walk, choose
from fs_engine.numerics.network.layers import BLOCK, add_gradient, fill_jacobian, forward
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.progress import no_progress
from fs_engine.numerics.vectors import smallest
from tests.nonlinear.surfaces import curved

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


def test_a_step_gives_the_textbook_statistics_of_its_jacobian():
    X, y = curved(120)
    random = np.random.default_rng(2)
    w, guard = random.normal(size=(2, 120, 1))
    network = Network(Architecture(3, (3,)), 0.05, X, y, random, added=w, guards=guard)
    network.fit(np.arange(120), 60, no_progress)
    network.data.residual[:] = network.residual()
    search = Search(network, np.array([89, 90]))
    search.run(no_progress)
    subset, series = search.members[1], search.series_from(1)

    weights = network.weights
    J = np.hstack([plain_jacobian(network.architecture, weights, X), guard])
    decay = np.append(network.tangent.decay, 0)
    inverse = np.linalg.inv(J[subset].T @ J[subset] + np.diag(decay))
    hat = J[subset] @ inverse @ J[subset].T
    e = (y - plain_output(network.architecture, weights, X))[subset]
    pull = decay * np.append(weights - network.tangent.anchor, 0)
    e -= J[subset] @ inverse @ (J[subset].T @ e - pull)
    added = w[subset, 0] - hat @ w[subset, 0]
    slope = added @ e / (added @ added)
    s2 = np.sum((e - slope * added) ** 2) / (90 - np.trace(hat) - 1)
    assert series["df"][0] == pytest.approx(np.trace(hat), rel=1e-6)
    assert series["t"][0] == pytest.approx(slope / np.sqrt(s2 / (added @ added)), rel=1e-5)
    assert network.leverage(no_progress) == pytest.approx(np.sum(J @ inverse * J, axis=1), rel=1e-5)
    assert network.residuals(no_progress)[subset] == pytest.approx(np.c_[e, added], abs=1e-6)


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=40), st.data())
def test_the_smallest_residuals_are_chosen_and_the_lower_row_wins_a_tie(values, data):
    residual, n = np.array(values, float), len(values)
    m = data.draw(st.integers(1, n))
    expected = np.sort(np.argsort(np.abs(residual), kind="stable")[:m])
    members, rows, unused = np.zeros((1, n), bool), np.zeros((3, n), np.int64), np.zeros((1, 1))
    choose(Walk(np.array([m]), members, rows, np.zeros(n), unused, unused), residual, 0)
    assert rows[0, :m].tolist() == expected.tolist()
    assert sorted(rows[0]) == list(range(n))
    assert np.flatnonzero(smallest(residual, m)).tolist() == expected.tolist()

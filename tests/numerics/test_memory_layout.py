"""A result's hash must not depend on where its arrays happened to lie."""

import numpy as np
import pytest

from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.network.tangent import linearise, project
from fs_engine.numerics.progress import no_progress


@pytest.mark.parametrize("seed", range(3))
def test_a_projection_has_the_same_digits_wherever_its_output_lies(seed):
    random, rows = np.random.default_rng(seed), np.arange(200)
    X, added = random.normal(size=(200, 9)), random.normal(size=(200, 3))
    y = np.sin(X[:, 0]) + random.normal(size=200)
    network = Network(Architecture(9, (8,)), 0.01, X, y, random, added)
    network.fit(rows, 5, no_progress)
    tangent, found = network.tangent, set()
    linearise(network.layers, tangent, network.data, rows)
    for name in ("decay", "anchor", "solutions", "vectors"):
        given = getattr(tangent, name)
        for gap in range(-60, 60):
            memory = np.zeros(given.size + 400)
            moved = memory[200:-200].reshape(given.shape)
            moved[...] = given
            first = 184 + gap if gap < 0 else 200 + given.size + gap
            cross = memory[first : first + 16].reshape(4, 4)
            project(network.weights, tangent._replace(cross=cross, **{name: moved}), 0)
            found.add(cross.tobytes())
    assert len(found) == 1

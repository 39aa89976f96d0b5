"""The linear search against the FSDA toolbox's results on 15 published data sets."""

import numpy as np
import pytest

from fs_engine import deletion_t, forward_search
from fs_engine.families.linear.start import half
from tests.plain import plain_step, with_constant
from tests.reference import FSDA_SETS, load_fsda

pytestmark = pytest.mark.usefixtures("reference")


def assert_agrees(ours, theirs, steps):
    ours, theirs = np.asarray(ours)[steps], np.array(theirs, float)[steps]
    assert len(ours) > 0
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)


def stored_search(name):
    X, y, stored = load_fsda(name)
    return forward_search(X, y, start=stored["start"], test_from=stored["fsr"]["init"]), stored


@pytest.mark.parametrize("name", FSDA_SETS)
def test_monitored_series_agree(name):
    search, stored = stored_search(name)
    theirs, agrees_from = stored["search"], stored["numpy_agrees_from"]
    assert search.m.tolist() == theirs["m"]
    for key, ours in [
        ("beta", search.coefficients),
        ("s2", search.s2),
        ("r2", search.r2),
        ("t", search.t),
        ("mdr", search.mdr),
        ("msr", search.msr),
    ]:
        undefined = stored["fragile_steps"]["unit_leverage"] if key == "msr" else []
        steps = (search.m >= agrees_from[key]) & ~np.isin(search.m, undefined)
        assert_agrees(ours, theirs[key], steps)
    assert_agrees(search.s2_rescaled, theirs["s2_rescaled"], search.m >= agrees_from["s2"])


@pytest.mark.parametrize("name", FSDA_SETS)
def test_moves_and_cook_distances_agree(name):
    search, stored = stored_search(name)
    theirs, moves = stored["search"], search.moves
    for step in np.flatnonzero(search.m >= stored["numpy_agrees_from"]["all"]):
        here = moves.m == search.m[step]
        assert set(moves.row[here & moves.entered]) == set(theirs["entering"][step])
        assert set(moves.row[here & ~moves.entered]) == set(theirs["leaving"][step])
        cook = dict(zip(moves.row[here], search.cook_modified[here], strict=True))
        for row, value in zip(
            theirs["entering"][step], theirs["cook_modified"][step], strict=False
        ):
            if value is not None:
                assert cook[row] == pytest.approx(value, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("name", FSDA_SETS)
def test_envelopes_agree(name):
    search, stored = stored_search(name)
    theirs = stored["envelopes"]
    ours = np.column_stack([search.envelopes[level] for level in theirs["levels"]])
    assert_agrees(ours[np.isin(search.m, theirs["m"])], theirs["values"], slice(None))


@pytest.mark.parametrize("name", FSDA_SETS)
def test_outliers_and_signal_agree(name):
    search, stored = stored_search(name)
    theirs = stored["fsr"]["result_before_2026_07"]
    assert search.outliers.tolist() == sorted(theirs["outliers"])
    assert search.signal_step == theirs["signal_step"]


def past_the_tie(X, y, start):
    """Five rows lie on this start's plane, and several tie at 0.1. Rounding gave FSDA row 60."""
    size = plain_step(with_constant(X), y, np.array(start))["size"].round(12)
    tied = np.flatnonzero(size == 0.1)
    assert 60 in tied[1:]
    return [*np.flatnonzero(size == 0), 60]


@pytest.mark.parametrize("name", FSDA_SETS)
def test_deletion_t_agrees(name):
    X, y, stored = load_fsda(name)
    theirs = stored["added_t"]
    for column, start in enumerate(theirs["starts"]):
        if (name, column) == ("hbk", 2):
            start = past_the_tie(np.delete(X, column, axis=1), y, start)
        curve = deletion_t(X, y, column, start=start)
        assert curve.m.tolist() == theirs["m"][-len(curve.m) :]
        steps = curve.m >= stored["numpy_agrees_from"]["added_t"][column]
        assert_agrees(curve.t, [row[column] for row in theirs["t"][-len(curve.m) :]], steps)


@pytest.mark.parametrize("name", ["forbes", "hawkins", "stars", "hbk", "wood", "loyalty"])
def test_the_default_start_finds_the_published_outliers(name):
    X, y, stored = load_fsda(name)
    for seed in range(10):
        found = forward_search(X, y, seed=seed).outliers
        assert found.tolist() == sorted(stored["fsr"]["result"]["outliers"]), seed


@pytest.mark.parametrize("method", ["lms", "lts"])
@pytest.mark.parametrize("name", ["forbes", "stars", "stack_loss", "wool", "wood", "salinity"])
def test_a_small_start_is_the_best_of_all_subsets(name, method):
    X, y, stored = load_fsda(name)
    rows, A = forward_search(X, y, start={"method": method}).start, with_constant(X)
    squares = np.sort((y - A @ np.linalg.solve(A[rows], y[rows])) ** 2)[: half(*A.shape)]
    objective = squares[-1] if method == "lms" else squares.sum()
    assert objective == pytest.approx(stored["exhaustive"][method]["objective"], rel=1e-8)

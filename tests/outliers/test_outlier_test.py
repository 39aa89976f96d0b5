"""The sequential outlier test: against its rule written out in loops, and on planted outliers."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from fs_engine import forward_search
from fs_engine.outliers.envelopes import MDR_LEVELS, exceedance, mdr_envelopes, mdr_quantile
from fs_engine.outliers.sequential import sequential_test
from tests.samples import sample

N, P, FIRST = 45, 3, 10


@cache
def envelopes(rows):
    m = np.arange(P + 1, rows)
    a = stats.norm.ppf((rows + m) / (2 * rows))
    factor = 1 - 2 * rows / m * a * stats.norm.pdf(a)
    return {
        level: dict(zip(m, t / np.sqrt(factor), strict=True))
        for level in MDR_LEVELS
        for t in [stats.t.isf(stats.beta.ppf(1 - level, rows - m, m + 1) / 2, m - P)]
    }


def plain_rule(r):
    """The signal step and the rows kept, with every envelope drawn."""

    def above(m, level, rows=N):
        return m in r and m < rows and r[m] > envelopes(rows)[level][m]

    def below(m, rows=N):
        return m in r and r[m] < envelopes(rows)[0.01][m]

    bound, final = envelopes(N)[0.99][N - 1], N - int(13 * np.sqrt(N / 200))

    def signals(m):
        if m >= N - 2:
            return above(m, 0.99) if m == N - 1 else above(m, 0.999) or r[m] > bound
        if m < final:
            run = all(above(k, 0.9999) for k in (m - 1, m, m + 1))
        else:
            sides = [(m - 1, m + 1), (m + 1, m - 1)]
            run = above(m, 0.999) and any(above(a, 0.999) and above(b, 0.99) for a, b in sides)
        return run or above(m, 0.99999) or r[m] > bound

    def accepted(m):
        return (
            sum(above(k, 0.9999) for k in r) >= 10
            or m >= N - 2
            or (r[m] > bound if m < final else signals(m))
            or all(above(k, 0.99999) for k in (m - 1, m, m + 1))
            or sum(below(k) for k in range(m + 1, m + 32)) >= 2
            or not below(m, m + 1)
        )

    tentative = next((m for m in range(FIRST + 2, N) if signals(m)), None)
    if tentative is None:
        return None
    signal = next(m for m in range(tentative, N) if accepted(m))
    stops = (
        (rows, m)
        for rows in range(signal, N + 1)
        for m in range(signal - 1, rows)
        if above(m, 0.99 if m >= rows - 3 else 0.999, rows)
    )
    rows, stop = next(stops, (N, N - 1))
    dips = [m for m in range(stop + 1, rows) if below(m, rows)]
    if len(dips) < 2:
        return signal, dips[0] if dips else rows - 1
    if dips[0] <= signal:
        return signal, signal
    return signal, max(range(signal, dips[0]), key=lambda m: (r[m], m))


def test_the_published_rule_agrees_with_its_plain_form_on_rough_curves():
    random, m = np.random.default_rng(0), np.arange(FIRST, N)
    median, outcomes = np.array([envelopes(N)[0.5][step] for step in m]), set()
    for _ in range(1_000):
        wander = np.cumsum(random.normal(0, 0.06, len(m))) + random.normal(0, 0.15, len(m))
        peak = random.integers(10, len(m) - 2)
        wander[peak : peak + random.integers(1, 4)] += random.uniform(0, 0.8)
        wander[peak + random.integers(1, 4) :] -= random.uniform(0, 0.8) * random.integers(2)
        curve = median * np.exp(wander)
        signal = sequential_test(m, curve, N, P, FIRST, as_published=True)
        expected = plain_rule(dict(zip(m, curve, strict=True)))
        assert (signal and (signal.step, signal.kept)) == expected
        outcomes.add(expected)
    gaps = {kept - signal for signal, kept in outcomes - {None}}
    assert None in outcomes
    assert {0, 1, 2, 5} <= gaps, "the curves must reach the rule's rarer branches"


@pytest.mark.parametrize(("n", "p"), [(200, 3), (5_000, 40), (50_000, 10)])
def test_interpolated_envelopes_are_the_exact_ones(n, p):
    m = np.unique(np.r_[p + np.geomspace(1, n - p - 1, 400), n - np.arange(1, 50)].astype(int))
    for level, envelope in zip(MDR_LEVELS, mdr_envelopes(m, n, p), strict=True):
        np.testing.assert_allclose(envelope, mdr_quantile(level, m, n, p), rtol=1e-7)


@pytest.mark.parametrize("n", [200, 1_000_000])
def test_the_chance_of_passing_an_envelope_is_its_level(n):
    m = np.unique(np.linspace(n // 2, n - 1, 300).astype(int))
    for level, envelope in zip(MDR_LEVELS, mdr_envelopes(m, n, 10), strict=True):
        np.testing.assert_allclose(exceedance(envelope, m, n, 10), 1 - level, rtol=1e-3)


@pytest.mark.parametrize(("shape", "planted"), [("contaminated", 600), ("leverage", 400)])
def test_a_large_group_is_found_among_twenty_predictors(shape, planted):
    for seed in range(3):
        found = forward_search(*sample(shape, 2_000, 20, seed), seed=seed).outliers
        assert set(range(planted)) <= set(found)
        assert len(found) <= planted + 2


def test_wide_clean_data_is_not_condemned():
    counts = [len(forward_search(*sample("normal", 400, 40, seed)).outliers) for seed in range(10)]
    assert max(counts) <= 1


def test_an_exact_fit_has_no_scale_and_flags_just_the_rows_off_it():
    X, _ = sample("normal", 5_000, 3)
    y = 0.1 + X @ [0.3, -2.0, 7.0]
    y[[3, 4_000]] += [1e-4, -50]
    search = forward_search(X, y)
    assert search.outliers.tolist() == [3, 4_000]
    assert search.screening.scale == 0


def test_a_wild_cell_in_a_useless_predictor_is_flagged_and_hides_no_other_outlier():
    X, y = sample("normal", 200, 2)
    X = np.column_stack([X, np.random.default_rng(1).normal(size=200)])
    X[7, 2], y[30] = 1e9, y[30] + 12
    assert forward_search(X, y).outliers.tolist() == [7, 30]


def test_a_rare_level_is_not_fitted_to_its_one_outlier():
    for seed in range(10):
        X, y = sample("normal", 3_000, 3, seed)
        X[:, 2] = np.arange(3_000) < 6
        y = X[:, 0] + 20 * X[:, 2] + np.random.default_rng(seed + 50).normal(size=3_000)
        y[0] -= 20
        found = forward_search(X, y, seed=seed).outliers
        assert found[found < 6].tolist() == [0]

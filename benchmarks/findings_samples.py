"""Seeded samples with a known truth. Each draws its own size, correlations and strengths."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

Floats = NDArray[np.float64]

KINDS_OF_GROUP = {
    "stable": ("shift", "leverage", "scatter"),
    "not_significant": ("shift", "leverage", "scatter"),
    "outlier_driven": ("leverage", "remote", "level"),
    "masked": ("shift", "leverage", "remote"),
    "sign_change": ("leverage", "remote"),
}


@dataclass(frozen=True)
class Sample:
    columns: dict[str, Any]
    planted: NDArray[np.int64]


def correlated(random: np.random.Generator, n: int, k: int) -> Floats:
    shared = random.uniform(0, 0.5)
    return np.sqrt(1 - shared) * random.normal(size=(k, n)) + shared**0.5 * random.normal(size=n)


def named(X: Floats) -> dict[str, Any]:
    return {f"x{j}": column for j, column in enumerate(X)}


def least_squares_t(X: Floats, y: Floats) -> Floats:
    """Of each predictor, a row of `X`."""
    design = np.column_stack([np.ones(len(y)), *X])
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ design.T @ y
    variance = np.sum((y - design @ coefficients) ** 2) / (len(y) - len(inverse))
    return np.asarray(coefficients / np.sqrt(variance * inverse.diagonal()))[1:]


def deserving(verdict: str, kind: str, seed: int) -> Sample:
    """A sample in which a planted 5% of the rows earn `w` this verdict.

    The parameters are chosen so that t is 0 or at least 6 in expectation, with and without the
    group. No sample is discarded.
    """
    random = np.random.default_rng([seed, *f"{verdict} {kind}".encode()])
    n, k = int(random.choice([200, 400, 1_000])), int(random.integers(2, 6))
    w, *others = correlated(random, n, k + 1)
    if verdict == "not_significant":  # Or it would stand in for a predictor that the group spoils.
        w = random.normal(size=n)
    X, error = np.array(others), random.normal(size=n)
    group = random.choice(n, n // 20, replace=False)
    side, sign = random.choice([-1, 1], 2)
    weak = random.uniform(8, 10) / np.sqrt(n)
    slope = {"stable": random.uniform(1.5, 3), "masked": weak, "sign_change": weak}.get(verdict, 0)
    base = random.uniform(0.5, 2, k) @ X + error
    y = base + slope * w
    far = random.uniform(15, 40) if kind == "remote" else random.uniform(4, 8)
    if kind == "scatter":
        y[group] += random.choice([-1, 1], len(group)) * random.uniform(6, 10, len(group))
    elif kind == "shift":
        y[group] += side * (random.uniform(6, 10) if verdict != "masked" else 150)
    elif kind == "level":
        w = np.where(np.isin(np.arange(n), group), "rare", random.choice(["a", "b", "c"], n))
        y[group] += random.uniform(30, 60) + 30 * random.normal(size=len(group))
    elif verdict in ("stable", "not_significant"):
        X[0, group] += side * far  # Leverage in another predictor, with y left behind.
    else:
        w[group] += side * far
        # For `masked`, the group's pull cancels the slope.
        height = {
            "outlier_driven": random.uniform(6, 12),
            "masked": -slope * _unexplained(X, w, group) / (0.05 * far),
            "sign_change": -(random.uniform(12, 20) + slope * far),
        }[verdict]
        y[group] += side * height
    return Sample({"y": sign * y, "w": w, **named(X)}, np.sort(group))


def _unexplained(X: Floats, w: Floats, group: NDArray[np.int64]) -> float:
    """The variance of w outside the group, given the other predictors."""
    rest = np.delete(np.vstack([w, X]), group, axis=1)
    return float(1 / np.linalg.inv(np.cov(rest))[0, 0])


def wild_cell(seed: int) -> Sample:
    random = np.random.default_rng([seed, 1])
    n = int(random.choice([100, 300, 1_000]))
    X = correlated(random, n, 3)
    y, row = X.sum(axis=0) + random.normal(size=n), random.integers(n, size=1)
    X[0, row] = random.choice([-1, 1]) * 10.0 ** random.choice([1.5, 2, 3, 6, 12])
    return Sample({"y": y, "w": X[0], **named(X[1:])}, row)


def square(seed: int) -> Sample:
    random = np.random.default_rng([seed, 2])
    w, *others = correlated(random, 200, 2)
    y = w**2 + others[0] + random.uniform(0.3, 1) * random.normal(size=200)
    return Sample({"y": y, "w": w, "x0": others[0]}, np.empty(0, np.int64))


def three_of_ten(seed: int, kind: str, near_copy: bool = False) -> Sample:
    """x0, x1 and x2 are real, and 10% of the rows are outliers. x3 may be a near-copy of x0."""
    random = np.random.default_rng([seed, *kind.encode()])
    n = int(random.choice([200, 400, 1_000]))
    X, group = correlated(random, n, 10), random.choice(n, n // 10, replace=False)
    y = (random.uniform(0.5, 2, 3) * random.choice([-1, 1], 3)) @ X[:3] + random.normal(size=n)
    y[group] += random.uniform(6, 15)
    if kind == "leverage":
        X[np.ix_(random.choice(10, 2, replace=False), group)] += random.uniform(3, 6)
    if near_copy:
        X[3] = X[0] + random.choice([0.001, 0.01, 0.1]) * random.normal(size=n)
    return Sample({"y": y, **named(X)}, np.sort(group))


def autoregressive(random: np.random.Generator, coefficient: float, *shape: int) -> Floats:
    shocks = random.normal(size=shape)
    if coefficient < 1:
        shocks[..., 0] /= np.sqrt(1 - coefficient**2)
    return np.asarray(lfilter([1], [1, -coefficient], shocks))


def persistent(seed: int, coefficient: float, n: int = 500, slope: float = 1.0) -> Sample:
    """The errors, `real` and `noise` are all AR(1), with shocks of one size."""
    random = np.random.default_rng([seed, round(100 * coefficient)])
    real, noise, error = autoregressive(random, coefficient, 3, n)
    columns = {"y": slope * real + error, "real": real, "noise": noise, "day": np.arange(n)}
    return Sample(columns, np.empty(0, np.int64))


def panel(seed: int, people: int, years: int, year_effect: float = 0.5) -> Sample:
    """Errors with a part for each person and each year, and noise at each of those levels."""
    random = np.random.default_rng([seed, people, years])
    person, year = np.divmod(np.arange(people * years), years)

    def draw(of_person: float, of_year: float, of_row: float) -> Floats:
        own = of_person * random.normal(size=people)[person] + of_row * random.normal(
            size=len(year)
        )
        return np.asarray(own + of_year * random.normal(size=years)[year])

    real = draw(1, 0, 1)
    columns = {
        "y": 0.4 * real + draw(1, year_effect, 1),
        "real": real,
        "person": person,
        "year": year,
    }
    columns |= {"of_person": draw(1, 0, 0), "of_year": draw(0, 1, 0)}
    return Sample(columns, np.empty(0, np.int64))


def stretch(seed: int, kind: str, n: int = 500) -> Sample:
    """A linear series in which something else happens for 15 to 30% of the time."""
    random = np.random.default_rng([seed, *kind.encode()])
    memory = random.choice([0.0, 0.5])
    X = autoregressive(random, memory, 3, n) * np.sqrt(1 - memory**2)
    error = random.uniform(0.3, 0.6) * autoregressive(random, random.choice([0.0, 0.5]), n)
    length = int(n * random.uniform(0.15, 0.3))
    during = np.arange(length) + random.integers(n - length + 1)
    if kind == "range":  # One curve throughout, whose bend the predictor reaches only then.
        X[0, during] = random.uniform(3, 7, length)
    x, z = X[:2, during]
    y = X.sum(axis=0) + error
    y[during] += {
        "square": 2 * (x**2 - 1),
        "product": 3 * x * z,
        "wave": 3 * np.sin(2.5 * x),
        "range": 1.5 * (x - 3) ** 2,
        "none": 0.0,
        "noisy": 3 * error[during],
        "shifted": 3.0,
        "steeper": 2 * x,
    }[kind]
    return Sample({"y": y, **named(X), "day": np.arange(n)}, during)

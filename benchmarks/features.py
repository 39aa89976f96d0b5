"""An input and a spec for each feature, at any number of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from openpyxl import Workbook
from scipy.special import expit

from tests.families.glm.samples import response
from tests.samples import ERROR_LAWS, frame, sample

SEED = 1789
FOREST = {"kind": "estimator", "estimator": "RandomForestRegressor", "params": {"n_estimators": 20}}


def shaped(shape, k=10):
    return lambda n, seed: frame(*sample(shape, n, k, seed))


def drawn(outcome):
    """Ten predictors. `outcome` makes the other columns from their effect and the first of them."""

    def table(n, seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n, 10))
        return frame(X, np.zeros(n)).with_columns(
            **outcome(X @ np.linspace(0.5, 0, 10), X[:, 0], random)
        )

    return table


def with_errors(law):
    return drawn(lambda effect, x, random: {"y": effect + ERROR_LAWS[law](random, x)})


def distributed(name, intercept=0.0):
    return drawn(lambda effect, _, random: {"y": response(name, effect + intercept, random)})


@drawn
def series(effect, x, random):
    days = np.datetime64("1990-01-01") + np.arange(len(x))
    return {"y": effect + ERROR_LAWS["ar_0.9"](random, x), "day": days}


@drawn
def panel(effect, x, random):
    firm, year = np.divmod(np.arange(len(x)), 10)
    errors = random.normal(size=len(x))[firm] + random.normal(size=len(x))
    return {"y": effect + errors, "firm": firm, "year": 2010 + year}


@drawn
def scored(effect, x, random):
    months = np.datetime64("2020-01-01") + random.integers(1_500, size=len(x))
    y = response("binomial", effect - 2, random)
    return {"y": y, "score": expit(0.9 * effect - 2), "day": months}


@drawn
def branches(effect, x, random):
    """One branch's rows lie apart, which the columns outside the model can tell."""
    branch, channel = random.integers(40, size=len(x)), random.integers(4, size=len(x))
    y = effect + random.normal(size=len(x)) + 8 * (branch == 7)
    return {"y": y, "branch": np.char.add("B", branch.astype(str)), "channel": channel}


def write_csv(table, path):
    table.write_csv(path)


def write_messy_csv(table, path):
    """As a European spreadsheet saves it: a title, semicolons, units and day-first dates."""
    written = table.with_columns(
        pl.col("day").dt.strftime("%d.%m.%Y"),
        x0=pl.format("{} €", pl.col("x0").round(2)).str.replace(".", ",", literal=True),
        x1=pl.format("{}%", pl.col("x1").round(1)).str.replace(".", ",", literal=True),
    ).write_csv(separator=";", decimal_comma=True, float_precision=4)
    path.write_bytes(f"Quarterly extract\n\n{written}".encode("cp1252"))


def write_excel(table, path):
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [table.columns, *table.iter_rows()]:
        sheet.append(row)
    book.save(path)


@dataclass
class Feature:
    table: Callable[[int, int], pl.DataFrame]
    spec: dict = field(default_factory=dict)
    work: str = "analysis"
    """The method of `Case` that times it."""
    large: int = 10_000
    write: Callable = write_csv


NORMAL, PREDICTORS = shaped("normal"), [f"x{j}" for j in range(10)]
FORMULA = "y ~ x0 * x1 + bs(x2, df=4) + I(x3**2) + x4 + x5 + C(channel)"
DEPLOYED = {
    "models": [{"kind": "fixed", "prediction": "score"}],
    "time": "day",
    "holdout": {"from": "2023-01-01"},
}
FEATURES = {
    "csv": Feature(NORMAL, work="reading", large=200_000),
    "messy_csv": Feature(series, work="reading", large=200_000, write=write_messy_csv),
    "excel": Feature(series, work="reading", large=20_000, write=write_excel),
    "parquet": Feature(NORMAL, work="reading", large=200_000, write=pl.DataFrame.write_parquet),
    "linear": Feature(NORMAL),
    "long": Feature(NORMAL, large=50_000),
    "wide": Feature(shaped("normal", 50), large=5_000),
    "skewed": Feature(with_errors("lognormal")),
    "heteroskedastic": Feature(with_errors("spread")),
    "time_series": Feature(series, {"time": "day"}),
    "panel": Feature(panel, {"time": "year", "id": "firm"}),
    "logistic": Feature(distributed("binomial", -2)),
    "counts": Feature(distributed("negative_binomial")),
    "amounts": Feature(distributed("tweedie"), {"distribution": "tweedie"}),
    "formula": Feature(branches, {"response": None, "formula": FORMULA}),
    "fixed_with_holdout": Feature(scored, DEPLOYED),
    "overturn_and_segments": Feature(branches, {"predictors": PREDICTORS}),
    "fan_and_robust_trace": Feature(NORMAL, {"fan": True, "robust_trace": True}),
    "neural": Feature(shaped("normal", 5), {"models": [{"kind": "neural"}]}, large=3_000),
    "forest": Feature(shaped("normal", 3), {"models": [FOREST]}, large=1_000),
    "compare": Feature(shaped("contaminated"), work="compare"),
    "report": Feature(shaped("contaminated"), work="report"),
    "mlflow": Feature(NORMAL, work="mlflow"),
}

"""How often a planted segment is recovered, how often chance gets a rule, and the time taken."""

import time
from datetime import date, timedelta

import numpy as np

from fs_engine import analyse
from fs_engine.design import build_design
from fs_engine.findings.segments.describer import Describer
from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import prepare
from fs_engine.pipeline.running import run_part
from fs_engine.spec import parse_spec
from fs_engine.tables import as_table

SPEC = {"response": "y", "predictors": ["x0", "x1", "x2"], "time": "opened"}
QUICK = {"findings": {"importance": False, "selection": False, "scorecard": False}}


def loans(n, random):
    """Twelve columns beside the response: correlated numbers, categories, dates and gaps."""
    shared = random.normal(size=n)
    columns = {f"x{j}": shared + random.normal(size=n) for j in range(6)}
    columns["income"] = np.exp(10 + 0.4 * shared + 0.4 * random.normal(size=n)).round()
    columns["score"] = np.where(random.random(n) < 0.2, np.nan, random.normal(600, 50, n).round())
    columns["region"] = random.choice(["North", "South", "East", "West"], n)
    columns["product"] = random.choice(list("ABCDEFGH"), n, p=np.arange(8, 0, -1) / 36)
    columns["secured"] = (random.random(n) < 0.3).astype(int)
    columns["opened"] = np.datetime64("2020-01-01") + random.integers(0, 1_800, n)
    return columns | {"y": columns["x0"] + random.normal(size=n)}


def planted_rule(columns, random):
    """Two conditions on different columns, as {(column, relation)}, and the rows that meet them."""
    share = random.uniform(0.15, 0.35)
    day = date(2020, 1, 1) + timedelta(int(1_800 * (1 - share)))
    conditions = {
        ("region", "="): columns["region"] == "North",
        ("product", "="): columns["product"] == "B",
        ("secured", "="): columns["secured"] == 1,
        ("opened", ">="): columns["opened"] >= np.datetime64(day),
        ("income", "<"): columns["income"] < np.quantile(columns["income"], share),
        ("x1", ">="): columns["x1"] >= np.quantile(columns["x1"], 1 - share),
        ("score", "missing"): np.isnan(columns["score"]),
    }
    chosen = [list(conditions)[i] for i in random.choice(len(conditions), 2, replace=False)]
    return set(chosen), conditions[chosen[0]] & conditions[chosen[1]]


def describer_of(columns):
    table = as_table(columns)
    return Describer(table, build_design(table, parse_spec(SPEC)), 0)


def is_recovered(seed, size):
    """A tenth of the set lies outside the segment. The rule must have just its two conditions."""
    random, inside = np.random.default_rng(seed), []
    while len(inside) < size:
        columns = loans(int(random.integers(1_000, 5_000)), random)
        rule, met = planted_rule(columns, random)
        inside = np.flatnonzero(met)
    strays = random.choice(np.flatnonzero(~met), size // 10, replace=False)
    rows = [*random.choice(inside, size - len(strays), replace=False), *strays]
    describer = describer_of(columns)
    found = describer.segments("outliers", describer.design.positions_at(rows), None)
    return [{(own.column, own.relation) for own in each.conditions} for each in found] == [rule]


def rules_by_chance(seed, sets):
    random = np.random.default_rng(seed)
    describer = describer_of(loans(n := int(random.integers(200, 5_000)), random))
    sizes = np.geomspace(3, n / 10, sets).astype(int)
    drawn = (random.choice(n, size, replace=False) for size in sizes)
    return sum(len(describer.segments("outliers", own, None)) for own in drawn)


def rules_of_clean_overturning_sets(seed, is_binary):
    """How many sets got a rule, and how many there were, where the model is right."""
    random = np.random.default_rng(seed)
    columns = loans(n := int(random.integers(500, 3_000)), random)
    mean = (columns["x0"] + columns["x1"] - columns["x2"]) * random.uniform(4, 9) / np.sqrt(n)
    columns["y"] = mean + random.normal(size=n)
    if is_binary:
        columns["y"] = (2 * mean + random.logistic(size=n) > 1.5).astype(int)
    model = analyse(columns, SPEC | QUICK | {"time": None}, threads=1).models[0]
    overturns = [own.overturn for own in model.predictors.values() if own.overturn.significant]
    sets = sum(each.count >= 3 for own in overturns for each in own.sets().values())
    return sum(own.of not in ("outliers", "responsible") for own in model.segments), sets


def seconds(n):
    """Of the segments, and of the other parts, with the outliers planted in a segment."""
    random = np.random.default_rng(0)
    columns = loans(n, random)
    columns["y"] += 12 * (planted_rule(columns, random)[1] & (random.random(n) < 0.5))
    plan, outputs, spent = prepare(as_table(columns), SPEC), Outputs(), [0.0, 0.0]
    for part in plan.parts:
        began = time.process_time()
        outputs[part.key] = run_part(part, outputs, lambda _: None)
        spent[not part.key.endswith("segments")] += time.process_time() - began
    return spent


if __name__ == "__main__":
    for size in (10, 20, 30, 45, 100):
        rate = np.mean([is_recovered(1_000 + seed, size) for seed in range(200)])
        print(f"Recovered from {size} rows: {rate:.1%}")
    print("Random sets with a rule:", sum(rules_by_chance(s, 20) for s in range(100)), "of 2,000")
    for is_binary in (False, True):
        ruled, sets = np.sum([rules_of_clean_overturning_sets(s, is_binary) for s in range(50)], 0)
        print(f"Overturning sets with a rule (binary: {is_binary}): {ruled} of {sets}")
    for n in (1_000, 1_000, 50_000, 1_000_000):
        print("{:,} rows: {:.3f} s, and the rest {:.3f} s".format(n, *seconds(n)))

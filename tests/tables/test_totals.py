import numpy as np
import pytest

from fs_engine.tables import as_table, read_table
from tests.tables.samples import csv_bytes, json_bytes, xlsx_bytes


def book(n=12):
    random = np.random.default_rng(2)
    amounts = random.uniform(10, 99, (n, 2)).round(2).tolist()
    return [[f"firm {row}", *pair] for row, pair in enumerate(amounts)]


def summed(label, rows, how=sum):
    return [label, *(round(float(how([row[at] for row in rows])), 1) for at in (1, 2))]


@pytest.mark.parametrize("write", [csv_bytes, xlsx_bytes, json_bytes])
@pytest.mark.parametrize(
    "foot",
    [
        [summed("Total", book())],
        [summed("TOTAL 2024:", book())],
        [summed("Gesamt", book())],
        [summed("Whole book", book())],
        [summed(None, book())],
        [["Total", summed("", book())[1], None]],
        [summed("Grand total", book()), summed("Average", book(), np.mean)],
        [["Portfolio", sum(row[1] for row in book()), 51.3]],
        [["Total / Average", 50.2, 51.3]],
        [["Weighted avg.", 50.2, 51.3], summed("Standard deviation", book(), np.std)],
    ],
    ids=lambda foot: str(foot[0][0]),
)
def test_totals_at_the_foot_are_no_observations(write, foot):
    table = read_table(write([["name", "x", "y"], *book(), *foot]))
    assert table.rows - len(table.reading.not_observations) == 12
    assert table.frame["x"].drop_nulls().to_list() == [row[1] for row in book()]


def test_unlabelled_means_under_an_empty_line_are_no_observation():
    rows = [["name", "x", "y"], *book(), [None] * 3]
    assert read_table(csv_bytes([*rows, summed(None, book(), np.mean)])).rows == 12
    assert read_table(csv_bytes([*rows, [None, 50.2, 51.3]])).rows == 13


def test_totals_among_the_data_keep_their_place():
    north, south = book()[:6], book()[6:]
    header = ["name", "x", "y"]
    rows = [header, summed("Total", book()), *north, summed("North total", north), header, *south]
    table = read_table(csv_bytes([*rows, summed("South total", south)]))
    assert table.reading.not_observations == {
        0: "a totals row",
        7: "a totals row",
        8: "a repeated header",
    }
    assert (table.rows, table.frame["x"][9]) == (15, south[0][1])


@pytest.mark.parametrize(
    "labels",
    [
        ["Shell", "Total", *"abcdefghij"],
        [*"abcdefghijk", "Total Energies"],
        ["Partial loss", "Total loss"] * 6,
        ["Partial", "Total"] * 6,
        ["Good", "Average"] * 6,
    ],
)
def test_a_firm_or_level_named_like_a_total_is_an_observation(labels):
    rows = [[label, *row[1:]] for label, row in zip(labels, book(), strict=True)]
    table = read_table(csv_bytes([["name", "x", "y"], *rows]))
    assert (table.rows, table.reading.not_observations) == (12, {})


def test_ordinary_rows_are_not_taken_for_totals():
    random = np.random.default_rng(3)
    for _ in range(60):
        n = random.integers(8, 30)
        columns = {"a": random.poisson(0.3, n), "b": random.integers(-3, 4, n)}
        assert not as_table(columns | {"c": random.standard_cauchy(n)}).reading.not_observations

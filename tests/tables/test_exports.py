"""Files as spreadsheets and database clients write them."""

import datetime as dt

import numpy as np
import pytest

from fs_engine.design import build_design
from fs_engine.spec import parse_spec
from fs_engine.tables import as_table, read_table

AMOUNTS = [1_000.25 * row for row in range(1, 21)]


@pytest.mark.parametrize(
    ("header", "line", "foot"),
    [
        ("loan,amount,rate", 'L{row}," ${amount:,.2f} ", $1.50 ', ""),
        (" loan | amount | rate", " L{row} | {amount} | 1.5", "(20 rows)"),
    ],
    ids=["accounting format", "psql"],
)
def test_padding_is_not_taken_for_the_separator(header, line, foot):
    lines = [line.format(row=row, amount=amount) for row, amount in enumerate(AMOUNTS)]
    frame = read_table("\n".join([header, *lines, foot]).encode()).frame
    assert frame.columns == ["loan", "amount", "rate"]
    assert frame["amount"].to_list() == AMOUNTS


def test_a_time_of_day_is_named_without_an_empty_fraction():
    times = [dt.datetime(2024, 3, 1, 8, minute) for minute in range(20)]
    table = as_table({"at": times, "x": np.sqrt(AMOUNTS), "y": AMOUNTS})
    design = build_design(table, parse_spec({"response": "y", "time": "at"}))
    assert design.times_at(np.array([5])) == ["2024-03-01 08:05:00"]

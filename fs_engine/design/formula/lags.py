"""Which row comes before which, for `lag` and `diff`."""

import numpy as np
import polars as pl

from fs_engine.design.formula.expressions import refusal
from fs_engine.design.roles import find_column
from fs_engine.design.variables import id_values, time_values
from fs_engine.numerics.arrays import Ints
from fs_engine.spec import Spec
from fs_engine.tables import Table
from fs_engine.text import quoted


def earlier_rows(table: Table, spec: Spec, steps: int) -> Ints:
    """For each row of the table, the row so many steps before it, or -1.

    Where the ids share a calendar a step is one of its periods, so that no lag jumps a period
    which an id lacks. Where each id has times of its own, a step is one of its rows.
    """
    if spec.time is None:
        raise refusal("`lag` and `diff` need the rows' order: name a `time` column.")
    names = table.frame.columns
    times = time_values(table, find_column(spec.time, names, "time"), spec.date_format)
    ids = None if spec.id is None else id_values(table, find_column(spec.id, names, "id"))
    if ids is None or not ids.drop_nulls().is_duplicated().any():
        ids = pl.zeros(table.rows, eager=True)  # They label the rows of one series.
    rows = (
        pl.DataFrame({"id": ids, "time": times})
        .with_row_index("row")
        .filter(~pl.col("row").is_in(list(table.reading.not_observations)))
        .drop_nulls()
        .sort("id", "time")
        .with_columns(step=pl.col("time").rank("dense").cast(pl.Int64))
    )
    if len(twice := rows.filter(pl.struct("id", "time").is_duplicated())):
        raise refusal(
            f"Rows {twice['row'][0]} and {twice['row'][1]} have the same time, "
            f"{quoted(twice['time'][0])}, so neither comes before the other. `lag` and `diff` "
            "need an `id` within which no time repeats."
        )
    if rows.select(pl.col("step").diff().over("id").median()).item() != 1:
        rows = rows.with_columns(step=pl.int_range(pl.len()))
    pairs = rows.join(rows.with_columns(pl.col("step") + steps), on=["id", "step"])
    earlier = np.full(table.rows, -1)
    earlier[pairs["row"].to_numpy()] = pairs["row_right"].to_numpy()
    return earlier

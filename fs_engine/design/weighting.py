"""The columns that weight or group the rows, and those that look as if they should."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fs_engine.design.roles import IS_ID, IS_WEIGHTS, Roles, find_column
from fs_engine.design.variables import number_values
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Ints
from fs_engine.result.base import Note
from fs_engine.tables import Table
from fs_engine.tables.limits import DEFAULT_LIMITS
from fs_engine.text import quoted

_LARGEST_RATIO = 1e12
"""Of one weight to another. In a sum, the smaller then keeps only 4 of its 16 digits."""


def weight_values(table: Table, name: str) -> pl.Series:
    values = number_values(table, name, "weights")
    if len(negative := (values < 0).arg_true()):
        message = f"Row {negative[0]} has the weight {values[negative[0]]:g} in {quoted(name)}."
        raise InputError(f"{message} Weights cannot be negative.", "weights")
    return values


def checked_weights(values: pl.Series) -> pl.Series:
    """Those of the rows used. They keep their unit, unless their squares could leave the floats."""
    low, high = values.to_numpy().min(), values.to_numpy().max()
    if high / _LARGEST_RATIO > low:
        message = f"The weights {quoted(values.name)} run from {low:g} to {high:g}"
        raise InputError(f"{message}, so that some rows would count for nothing.", "weights")
    if 1 / _LARGEST_RATIO < high < _LARGEST_RATIO:
        return values
    return pl.Series(values.name, values.to_numpy() / high)


def count_values(table: Table, wanted: str) -> pl.Series:
    name = find_column(wanted, table.frame.columns, "counts")
    values = number_values(table, name, "counts")
    if len(wrong := ((values < 0) | (values != values.floor())).arg_true()):
        raise InputError(
            f"Row {wrong[0]} has the count {values[wrong[0]]:g} in {quoted(name)}. Counts are "
            "whole numbers from 0. For sampling or precision weights, use `weights`.",
            "counts",
        )
    if values.sum() > DEFAULT_LIMITS.max_rows:
        raise InputError(
            f"The counts {quoted(name)} add up to {values.sum():,.15g} rows, more than the limit "
            f"of {DEFAULT_LIMITS.max_rows:,}. For events, give a row for each group, with its "
            "number of events as the response and its size as `trials`.",
            "counts",
        )
    return values.cast(pl.Int64)


def checked_clusters(values: pl.Series) -> pl.Series:
    if values.n_unique() < 2:
        message = f"{quoted(values.name)} has one value in the rows used, so it makes no clusters."
        raise InputError(message, "cluster")
    return values


def unused_role_notes(table: Table, roles: Roles) -> Iterator[Note]:
    for unused in roles.left_out:
        name, values = quoted(unused.column), table.frame[unused.column].drop_nulls()
        if unused.reason == IS_WEIGHTS and not (roles.weights or roles.counts):
            text = (
                f"{name} looks like a column of weights, so it is not a predictor. The fit is "
                "unweighted: give it as `weights` to weight the rows, or as `counts` if it "
                "says how many equal rows each stands for."
            )
            yield Note(code="weights_not_used", text=text)
        elif unused.reason == IS_ID and not roles.cluster and 2 * values.n_unique() <= len(values):
            text = (
                f"{name} looks like an id that repeats. Unless it is given as `id` or `cluster`, "
                "the tests take its rows to be independent, and may overstate significance."
            )
            yield Note(code="repeated_id", text=text)


def weight_notes(weights: pl.Series | None, roles: Roles, rows: Ints) -> Iterator[Note]:
    if roles.counts:
        text = (
            f"Each row is repeated as often as {quoted(roles.counts)} says, so the file's "
            f"{len(np.unique(rows)):,} rows count as {len(rows):,}. A finding counts copies, and "
            "may need only some of a row's. `leave_out` removes them all: to remove some, lower "
            "the count."
        )
        yield Note(code="rows_repeated", text=text)
    elif weights is not None and (weights == weights.floor()).all() and weights.sum() > len(rows):
        text = (
            f"Are the weights {quoted(weights.name)} counts of equal rows? They are whole numbers "
            f"that add up to {weights.sum():,.0f}, but the tests take them for {len(rows):,} "
            "observations. If they are counts, that understates significance: give the column as "
            "`counts`, and not as `weights`."
        )
        yield Note(code="weights_may_be_counts", text=text)

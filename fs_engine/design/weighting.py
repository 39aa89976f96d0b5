"""The columns that weight or group the rows, and those that look as if they should."""

from collections.abc import Iterator

import polars as pl

from fs_engine.design.roles import IS_ID, IS_WEIGHTS, Roles
from fs_engine.design.variables import number_values
from fs_engine.errors import InputError
from fs_engine.result.base import Note
from fs_engine.tables import Table
from fs_engine.text import quoted

_LARGEST_RATIO = 1e12


def weight_values(table: Table, name: str) -> pl.Series:
    values = number_values(table, name, "weights")
    if len(negative := (values < 0).arg_true()):
        message = f"Row {negative[0]} has the weight {values[negative[0]]:g} in {quoted(name)}."
        raise InputError(f"{message} Weights cannot be negative.", "weights")
    positive = values.filter(values.is_finite() & (values > 0)).to_numpy()
    if len(positive) and positive.max() / _LARGEST_RATIO > positive.min():
        message = f"The weights {quoted(name)} run from {positive.min():g} to {positive.max():g}"
        raise InputError(f"{message}, so that some rows would count for nothing.", "weights")
    return values


def checked_clusters(values: pl.Series) -> pl.Series:
    if values.n_unique() < 2:
        message = f"{quoted(values.name)} has one value in the rows used, so it makes no clusters."
        raise InputError(message, "cluster")
    return values


def unused_role_notes(table: Table, roles: Roles) -> Iterator[Note]:
    for own in roles.left_out:
        name, values = quoted(own.column), table.frame[own.column].drop_nulls()
        if own.reason == IS_WEIGHTS and not roles.weights:
            text = (
                f"{name} looks like a column of weights, so it is not a predictor. The fit is "
                "unweighted: give it as `weights` to weight the rows."
            )
            yield Note(code="weights_not_used", text=text)
        elif own.reason == IS_ID and not roles.cluster and 2 * values.n_unique() <= len(values):
            text = (
                f"{name} looks like an id that repeats. Unless it is given as `id` or `cluster`, "
                "the tests take its rows to be independent, and may overstate significance."
            )
            yield Note(code="repeated_id", text=text)

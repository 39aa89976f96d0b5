"""The encoding of categorical predictors."""

from dataclasses import dataclass

import polars as pl

from fs_engine.design.checks import constant_message
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Ints
from fs_engine.text import quoted

MAX_LEVELS = 200


@dataclass(frozen=True)
class Encoding:
    levels: tuple[str, ...]
    """Those that occur: the most frequent first, then the rest in order."""
    codes: Ints


def encode(values: pl.Series) -> Encoding:
    name = values.name
    counts = values.alias("level").value_counts().sort("level")
    if len(counts) == 1:
        raise InputError(constant_message(name), "predictors")
    if len(counts) > MAX_LEVELS:
        raise InputError(
            f"The predictor {quoted(name)} has {len(counts):,} levels, more than the limit of "
            f"{MAX_LEVELS}. Group its levels, or leave it out.",
            "predictors",
        )
    order = list(range(len(counts)))
    order.insert(0, order.pop(counts["count"].arg_max() or 0))
    levels = counts["level"].gather(order)
    codes = values.replace_strict(levels, pl.Series(range(len(levels))), return_dtype=pl.Int64)
    return Encoding(tuple(levels.cast(pl.String)), codes.to_numpy())

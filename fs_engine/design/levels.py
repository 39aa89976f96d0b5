"""The encoding of categorical predictors."""

from dataclasses import dataclass

import polars as pl

from fs_engine.design.checks import constant_message
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Ints
from fs_engine.result.base import Note
from fs_engine.text import listed, quoted

MAX_LEVELS = 200


@dataclass(frozen=True)
class Encoding:
    levels: tuple[str, ...]
    """Those that occur: the most frequent first, then the rest in order."""
    codes: Ints
    notes: tuple[Note, ...] = ()


def encode(values: pl.Series) -> Encoding:
    name = values.name
    counts = values.alias("level").value_counts().sort("level")
    respelt, notes = _respellings(name, counts) if values.dtype == pl.String else ({}, [])
    if respelt:
        values = values.replace(respelt)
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
    return Encoding(tuple(levels.cast(pl.String)), codes.to_numpy(), tuple(notes))


def one_spelling(text: pl.Series) -> pl.Series:
    counts = text.drop_nulls().alias("level").value_counts().sort("level")
    respelt = _respellings(text.name, counts)[0]
    return text.replace(respelt) if respelt else text


def _respellings(name: str, counts: pl.DataFrame) -> tuple[dict[str, str], list[Note]]:
    """NORTH is North. But in a short code case may count: Aa and AA are two ratings."""
    alike = counts.filter(pl.col("level").str.to_lowercase().is_duplicated())
    spellings: dict[str, list[str]] = {}
    for level in alike.sort("count", descending=True, maintain_order=True)["level"]:
        spellings.setdefault(level.lower(), []).append(level)
    respelt: dict[str, str] = {}
    merged: list[str] = []
    apart: list[str] = []
    for lower, group in spellings.items():
        is_word = len(set(filter(str.isalpha, lower))) > 2 or lower == "no"
        (merged if is_word else apart).append(listed(group))
        if is_word:
            respelt |= dict.fromkeys(group[1:], group[0])
    outcomes = {
        "levels_merged": (merged, "They were read as one level, under the first spelling."),
        "levels_differ_in_case": (apart, "They were kept apart, as in short codes case may count."),
    }
    return respelt, [
        Note(
            code=code,
            text=f"In {quoted(name)}, these differ only in case: {'; '.join(groups[:10])}. {what}",
        )
        for code, (groups, what) in outcomes.items()
        if groups
    ]

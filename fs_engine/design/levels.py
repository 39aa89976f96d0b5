"""Categorical predictors: their encoding, and whether the outliers keep to one level."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import gammaln

from fs_engine.design.checks import constant_message
from fs_engine.design.matrix import Design
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.result.base import Note
from fs_engine.text import quoted

MAX_LEVELS = 200
_CHANCE = 0.01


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


def level_notes(design: Design, outliers: Ints) -> list[Note]:
    """A note for each predictor one of whose levels has most of the outliers, beyond chance."""
    notes = []
    for predictor in design.predictors:
        if predictor.levels is None or len(outliers) < 3:
            continue
        codes = design.level_codes(predictor)
        flagged = np.bincount(codes[outliers])
        level = int(flagged.argmax())
        count, size = int(flagged[level]), int(np.count_nonzero(codes == level))
        if 2 * count <= len(outliers):
            continue
        if _chance(count, len(outliers), size, len(codes)) < _CHANCE:
            text = (
                f"The outliers are mostly one level: {count:,} of the {len(outliers):,} have "
                f"{quoted(predictor.name)} = {quoted(predictor.levels[level])}, which has "
                f"{size:,} of the {len(codes):,} rows. The model may not suit that group."
            )
            notes.append(Note(code="outliers_in_one_level", text=text))
    return notes


def _chance(count: int, drawn: int, size: int, rows: int) -> float:
    """That of `drawn` rows taken at random, `count` or more are among a given `size`."""

    def log_choose(n: int, k: Ints | int) -> Floats:
        return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))

    hits = np.arange(count, min(drawn, size) + 1)
    ways = log_choose(size, hits) + log_choose(rows - size, drawn - hits)
    return float(np.exp(ways - log_choose(rows, drawn)).sum())

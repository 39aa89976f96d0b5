"""The numbers that a model is fitted to, and the way back from them to the user's rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.result.base import Note
from fs_engine.result.data import DroppedRow, LeftOutColumn


@dataclass(frozen=True)
class Predictor:
    name: str
    columns: tuple[int, ...]
    """Its columns of `X`: one for a number, one for each level but the first for a category."""
    levels: tuple[str, ...] | None = None
    """The most frequent level comes first and is the reference."""


@dataclass(frozen=True, eq=False)
class Design:
    """The usable rows: in time order when there is a time column, else in the file's order.

    Inside the engine a row is a *position* in these arrays; `rows` turns it into the user's row.
    """

    response: str
    y: Floats
    X: Floats
    """Shape (n, k), finite, of full rank beside a constant, which it does not hold."""
    column_names: tuple[str, ...]
    predictors: tuple[Predictor, ...]
    rows: Ints
    ids: pl.Series | None = None
    times: pl.Series | None = None
    rows_dropped: tuple[DroppedRow, ...] = ()
    columns_left_out: tuple[LeftOutColumn, ...] = ()
    notes: tuple[Note, ...] = ()

    def without(self, predictor: Predictor) -> Floats:
        return np.delete(self.X, predictor.columns, axis=1)

    def level_codes(self, predictor: Predictor, positions: Ints | slice = slice(None)) -> Ints:
        """For each of some rows, the index of its level in `predictor.levels`."""
        indicators = self.X[positions, predictor.columns[0] : predictor.columns[-1] + 1]
        return (indicators @ np.arange(1.0, len(predictor.columns) + 1)).astype(np.int64)

    def ids_at(self, positions: Ints) -> list[str | None] | None:
        return None if self.ids is None else self.ids.gather(positions).cast(pl.String).to_list()

    def times_at(self, positions: Ints) -> list[str] | None:
        if self.times is None:
            return None
        times = self.times.gather(positions)
        if times.dtype == pl.Datetime:
            return times.dt.to_string("%Y-%m-%d %H:%M:%S%.f").to_list()
        return times.cast(pl.String).to_list()

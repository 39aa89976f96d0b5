"""The numbers that a model is fitted to, and the way back from them to the user's rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fs_engine.design.outcome import Outcome, sample_of
from fs_engine.design.roles import Roles
from fs_engine.design.sample import Sample, Term
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.result.base import Note
from fs_engine.result.data import DroppedRow, LeftOutColumn


@dataclass(frozen=True, eq=False)
class Design:
    """The usable rows: in time order when there is a time column, else in the file's order.

    Inside the engine a row is a *position* in these arrays; `rows` turns it into the user's row.
    """

    response: str
    y: Floats
    outcome: Outcome
    roles: Roles
    X: Floats
    """Shape (n, k), finite, of full rank beside a constant, which it does not hold."""
    column_names: tuple[str, ...]
    terms: tuple[Term, ...]
    rows: Ints
    ids: pl.Series | None = None
    times: pl.Series | None = None
    weights: pl.Series | None = None
    clusters: pl.Series | None = None
    rows_dropped: tuple[DroppedRow, ...] = ()
    columns_left_out: tuple[LeftOutColumn, ...] = ()
    notes: tuple[Note, ...] = ()

    @cached_property
    def sample(self) -> Sample:
        groups = self.ids if self.clusters is None else self.clusters
        clusters = None if groups is None else _codes(groups)
        if clusters is not None and not 0 < clusters.max() < len(clusters) - 1:
            clusters = None  # They do not repeat, or are all one.
        weights = None if self.weights is None else self.weights.to_numpy()
        return replace(
            sample_of(self.X, replace(self.outcome, y=self.y), weights),
            periods=None if self.times is None else _codes(self.times),
            clusters=clusters,
            folds_by_cluster=groups is None or all(term.name != groups.name for term in self.terms),
        )

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        return "intercept", *self.column_names

    def in_file_order(self, positions: Ints) -> Ints:
        return positions[np.argsort(self.rows[positions], kind="stable")]

    def level_codes(self, predictor: Term, positions: Ints | slice = slice(None)) -> Ints:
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


def _codes(values: pl.Series) -> Ints:
    """From 0, in the order of the values. Each gap is a value of its own."""
    ranks = values.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
    ranks[ranks < 0] = ranks.max() + 1 + np.arange(values.null_count())
    return ranks

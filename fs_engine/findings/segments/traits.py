"""The columns that a rule may use, and the conditions that each offers."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fs_engine.design.levels import MAX_LEVELS, one_spelling
from fs_engine.design.matrix import Design
from fs_engine.design.roles import HAS_MANY_VALUES, HAS_ONE_VALUE, HOLDS_DATES, objections
from fs_engine.design.variables import time_values
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.result.segments import Condition
from fs_engine.tables import Table

_TAIL_QUANTILES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.035])
_THRESHOLD_QUANTILES = np.r_[_TAIL_QUANTILES, np.arange(1, 20) / 20, 1 - _TAIL_QUANTILES[::-1]]
"""Every 5%, and finer in the tails, since a set is often a small share of the rows."""
_RANK_CORRELATION_OF_A_COPY = 0.99
"""Short of 1, since rounding the response or its copy makes ties."""
_MOST_THRESHOLD_DIGITS = 8
"""A longer threshold reads no better than the value itself."""


@dataclass(frozen=True, eq=False)
class Trait:
    """A column. Its values fall in bins, and the bin after the last holds the gaps."""

    values: pl.Series
    """Of every row of the table."""
    marks: pl.Series
    """Its levels, or else the values at which each bin but the first begins."""
    is_ordered: bool

    @classmethod
    def of(cls, values: pl.Series, sampled: Ints, is_ordered: bool) -> "Trait | None":
        seen = values.gather(sampled).drop_nulls().sort()
        distinct = seen.unique(maintain_order=True)
        if not is_ordered or len(distinct) <= 2:
            # A level too rare for the sample can still be what a few rows share.
            levels = values.drop_nulls().unique().sort()
            if len(levels) <= (2 if is_ordered else MAX_LEVELS):
                return cls(values, levels, False) if len(levels) else None
            distinct = levels
        if not is_ordered:
            return None
        if len(distinct) > len(_THRESHOLD_QUANTILES) and len(seen):
            cuts = seen.gather((_THRESHOLD_QUANTILES * len(seen)).astype(np.int64))
            # The second value too, lest a pile at the lowest hide every cut above it.
            distinct = pl.concat([distinct[:2], cuts]).unique().sort()
        return cls(values, distinct[1:], True)

    @cached_property
    def bins(self) -> int:
        return len(self.marks) + self.is_ordered

    @cached_property
    def codes(self) -> NDArray[np.int16]:
        """The bin of every row."""
        codes = self.marks.search_sorted(self.values, "right" if self.is_ordered else "left")
        gaps = self.values.is_null().to_numpy()
        return np.where(gaps, self.bins, codes.to_numpy()).astype(np.int16)

    @cached_property
    def options(self) -> list[tuple[str, int]]:
        """Each a relation and the index of its mark."""
        relations = (">=", "<") if self.is_ordered else ("=", "!=") if self.bins > 2 else ("=",)
        on_marks = [(relation, mark) for relation in relations for mark in range(len(self.marks))]
        return on_marks + [("missing", 0)] * self.values.has_nulls()

    def span(self, relation: str, mark: int) -> tuple[int, int, int]:
        """The first bin that meets a condition, the bin after the last, and one left out or -1."""
        return {
            "=": (mark, mark + 1, -1),
            "!=": (0, self.bins, mark),
            ">=": (mark + 1, self.bins, -1),
            "<": (0, mark + 1, -1),
            "missing": (self.bins, self.bins + 1, -1),
        }[relation]


@dataclass(frozen=True, eq=False)
class Clause:
    """A condition, with its value in the column's own type."""

    trait: Trait
    relation: Any
    value: Any

    def holds(self, rows: Ints) -> Flags:
        values = self.trait.values.gather(rows)
        if self.relation == "missing":
            return values.is_null().to_numpy()
        test = {"=": values.eq, "!=": values.ne, ">=": values.ge, "<": values.lt, "<=": values.le}
        return np.asarray(test[self.relation](self.value).fill_null(False).to_numpy())

    def record(self, quotable: Collection[str | None]) -> Condition:
        """Of any other column it points to a row, so only those who hold the data learn a value."""
        values, value, row = self.trait.values, self.value, None
        if values.name not in quotable and self.relation != "missing":
            if self.relation == ">=":
                value = values.filter(values >= value).min()
            elif self.relation == "<":
                value = values.filter(values < value).max()
            value, row = None, (values == value).arg_true()[0]
        elif isinstance(value, date):
            value = str(value).removesuffix(" 00:00:00")
        return Condition(column=values.name, relation=self.relation, value=value, value_row=row)

    @classmethod
    def from_record(cls, trait: Trait, condition: Condition) -> "Clause":
        relation, dtype = condition.relation, trait.values.dtype
        value: Any = condition.value
        if (row := condition.value_row) is not None:
            return cls(trait, "<=" if relation == "<" else relation, trait.values[row])
        if dtype.is_temporal() and value is not None:
            value = (date if dtype == pl.Date else datetime).fromisoformat(value)
        return cls(trait, relation, value)


def rounded(value: float | date) -> Iterator[Any]:
    """Values on both sides of this one, from the roundest to the value itself."""
    if isinstance(value, date):
        kind, (years, month) = type(value), divmod(value.month, 12)
        with suppress(ValueError):  # There is no year after 9999, which stands for "never".
            yield from (kind(value.year, 1, 1), kind(value.year + 1, 1, 1))
            yield from (kind(value.year, value.month, 1), kind(value.year + years, month + 1, 1))
        if isinstance(value, datetime):
            yield datetime(value.year, value.month, value.day)
    else:
        exact = Decimal(repr(value))
        for digits in range(_MOST_THRESHOLD_DIGITS):
            step = Decimal(1).scaleb(exact.adjusted() - digits)
            yield from (float(exact.quantize(step, way)) for way in (ROUND_FLOOR, ROUND_CEILING))
    yield value


def traits_of(table: Table, design: Design, sampled: Ints) -> list[Trait]:
    """`sampled` holds the positions by which numbers are cut into bins. The time comes first."""
    roles, rows = design.roles, design.rows[sampled]
    barred = {roles.response, *design.response_sources, *roles.predictions, roles.id, roles.counts}
    in_model = {name for term in design.terms for name in term.sources}
    has_levels = {term.name for term in design.terms if term.levels} | {roles.cluster}
    names = [name for name in table.frame.columns if name not in {*barred, roles.time}]
    reasons = objections(
        table, [name for name in names if name not in in_model], np.unique(design.rows)
    )
    traits: list[Trait | None] = []
    if design.times is not None and roles.time not in barred:
        by_row = design.times.clear(table.rows).scatter(design.rows, design.times)
        traits.append(Trait.of(_comparable(by_row), rows, True))
    for name in names:
        values, reason = table.frame[name], reasons.get(name)
        if reason == HOLDS_DATES:
            try:
                values = time_values(table, name, None).alias(name)
            except InputError:  # Such as days and months in an order that only the user knows.
                continue
        elif reason not in (None, HAS_ONE_VALUE, HAS_MANY_VALUES) or name in table.reading.faults:
            continue
        is_ordered = values.dtype.is_numeric() or values.dtype in (pl.Date, pl.Datetime)
        if name not in in_model and _restates(values.gather(rows), design.y[sampled], is_ordered):
            continue
        if not is_ordered or name in has_levels:
            traits.append(Trait.of(one_spelling(values.cast(pl.String)), rows, False))
        else:
            traits.append(Trait.of(_comparable(values), rows, True))
    return [trait for trait in traits if trait is not None]


def rows_meeting(table: Table, design: Design, conditions: Sequence[Condition]) -> Ints:
    """The rows used for which a segment's rule holds."""
    every_position, rows = np.arange(len(design.y)), design.rows
    traits = {trait.values.name: trait for trait in traits_of(table, design, every_position)}
    for condition in conditions:
        rows = rows[Clause.from_record(traits[condition.column], condition).holds(rows)]
    return rows


def _comparable(values: pl.Series) -> pl.Series:
    if not values.dtype.is_numeric():
        return values
    numbers = values.cast(pl.Float64)
    return numbers if (finite := numbers.is_finite()).all() else numbers.set(~finite, None)


def rank_correlation(values: pl.Series, other: Floats) -> float:
    """In size."""
    pair = pl.DataFrame({"x": values.to_physical(), "y": other}).drop_nulls()
    return float(abs(pair.select(pl.corr("x", "y", method="spearman")).item() or 0))


def _restates(values: pl.Series, y: Floats, is_ordered: bool) -> bool:
    """Whether it is the response in other units or in bands, or the response is a band of it."""
    if is_ordered and rank_correlation(values, y) > _RANK_CORRELATION_OF_A_COPY:
        return True
    pair = pl.DataFrame({"x": values.to_physical(), "y": y}).drop_nulls().sort("y")
    x, steps = pair["x"], np.diff(pair["y"].to_numpy())
    changes = (x[1:] != x[:-1]).to_numpy()
    if not changes.any() or not steps.any():
        return False
    if not steps[changes].all():  # It is finer than the response.
        ranges = pair.group_by("y").agg(low=pl.min("x"), high=pl.max("x")).sort("y")
        low, high = ranges["low"], ranges["high"]
        return is_ordered and ((low[1:] > high[:-1]).all() or (high[1:] < low[:-1]).all())
    # A band's edge falls anywhere. A batch that lies apart begins at the response's widest gap.
    is_apart = steps[changes].max() > steps[~changes].max(initial=0.0) > 0
    in_order = not is_ordered or x.is_sorted() or x.is_sorted(descending=True)
    return bool(in_order and changes.sum() + 1 == x.n_unique() and not is_apart)

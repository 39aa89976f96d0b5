"""Which columns the predictors take in the design."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fs_engine.design.levels import Encoding
from fs_engine.design.sample import Term
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.text import quoted

MAX_CELLS = 250_000_000
"""Of `X`, which levels and counts can make far larger than the table: 2 GB of floats."""
_BLOCK_CELLS = 2**16
"""Half a megabyte of floats, which stay in a processor's cache."""

Sources = Mapping[str, pl.Series | Encoding]
"""Each predictor on the rows used."""


class Layout(NamedTuple):
    terms: list[Term]
    column_names: list[str]
    matrix: Callable[[], Floats]
    """The costly part."""


LayOut = Callable[[Sources, Ints, pl.Series | None], Layout]
"""Is also given the table's rows that are used, and their weights."""


def side_by_side(sources: Sources, rows: Ints, weights: pl.Series | None) -> Layout:
    """A term for each predictor."""
    terms: list[Term] = []
    names: list[str] = []
    for name, source in sources.items():
        levels, start = source.levels if isinstance(source, Encoding) else None, len(names)
        names += [name] if levels is None else [f"{name}={level}" for level in levels[1:]]
        terms.append(Term(name, tuple(range(start, len(names))), levels, (name,)))
    return Layout(terms, names, partial(_matrix, sources, terms, len(rows)))


def check_names(column_names: list[str]) -> None:
    if len(set(column_names)) < len(column_names):
        clash = max(column_names, key=column_names.count)
        message = f"{quoted(clash)} would name both a column and a level. Rename the column."
        raise InputError(message, "predictors")


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows by {columns:,} columns, counting one for each level, is more than the "
            f"limit of {MAX_CELLS:,} values.",
            "predictors",
        )


def _matrix(sources: Sources, predictors: list[Term], n: int) -> Floats:
    k = sum(len(term.columns) for term in predictors)
    X = np.zeros((n, k))
    numeric = {}
    for predictor in predictors:
        source, first = sources[predictor.name], predictor.columns[0]
        if isinstance(source, Encoding):
            rows = np.flatnonzero(source.codes)
            X[rows, first - 1 + source.codes[rows]] = 1
        else:
            numeric[first] = source.to_numpy()
    # A few rows at a time, so that the rows being filled stay in the cache.
    step = max(_BLOCK_CELLS // max(k, 1), 1_000)
    for start in range(0, n, step):
        for column, values in numeric.items():
            X[start : start + step, column] = values[start : start + step]
    return X

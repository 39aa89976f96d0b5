"""Refuses data on which a Forward Search has no meaning, and says why."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fs_engine.design.rank import find_dependence
from fs_engine.design.sample import Term
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Floats
from fs_engine.text import listed, quoted

LARGEST = 1e100
"""Beyond this, sums of squares overflow."""


RowsNeeded = Callable[[int], int]
"""The fewest rows that the models can work with, given the number of columns in `X`."""


def fewest_rows(columns: int) -> int:
    """What a linear model needs, and so any model."""
    return columns + 6


def checked_arrays(
    X: ArrayLike, y: ArrayLike, rows_needed: RowsNeeded = fewest_rows
) -> tuple[Floats, Floats]:
    """`X` and `y` as contiguous floats, copied only if they have to be. A 1-D `X` is one column."""
    X, y = _floats(X, "X"), _floats(y, "y")
    if X.ndim == 1:
        X = X[:, None]
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if X.ndim != 2 or y.ndim != 1 or len(X) != len(y):
        raise InputError(
            f"X needs one row for each value of y, but the shapes are {X.shape} and {y.shape}."
        )
    for name, values in (("X", X), ("y", y)):
        if (cell := first_wild_cell(values)) is not None:
            raise InputError(
                f"{name}{list(cell)} is {values[cell]}. "
                f"Every value must be finite, and below {LARGEST:g} in size."
            )
    check_rows(len(y), X.shape[1], rows_needed)
    check_predictors(X, [f"X[:, {column}]" for column in range(X.shape[1])])
    return X, y


def checked_column(values: ArrayLike, name: str, rows: int) -> Floats:
    column = _floats(values, name)
    if column.shape != (rows,) or first_wild_cell(column) is not None:
        raise InputError(f"`{name}` needs one finite number for each of the {rows:,} rows.", name)
    return column


def first_wild_cell(values: Floats) -> tuple[int, ...] | None:
    """The index of the first value that is NaN or too large to compute with."""
    if values.min(initial=0) > -LARGEST and values.max(initial=0) < LARGEST:
        return None
    first = np.argmin(np.abs(values) < LARGEST)
    return tuple(map(int, np.unravel_index(first, values.shape)))


def check_rows(
    rows: int, columns: int, rows_needed: RowsNeeded, set_aside: int = 0, terms: Sequence[Term] = ()
) -> None:
    if rows < (needed := rows_needed(columns)):
        aside = f", after {set_aside:,} were set aside" if set_aside else ""
        widest = max(terms, key=lambda term: len(term.columns), default=None)
        cause = ""
        if widest and widest.levels and rows >= rows_needed(columns - len(widest.columns)):
            cause = (
                f" {quoted(widest.name)} has {len(widest.levels):,} different values, and each "
                "takes a column. Leave it out of the predictors."
            )
        raise InputError(
            f"There are too few rows: {needed:,} are needed for {columns:,} predictor "
            f"column{'s' * (columns != 1)}, and there are {rows:,}{aside}.{cause}",
            "predictors" if cause else None,
        )


def check_predictors(X: Floats, owners: Sequence[str]) -> None:
    """Check finite data with enough rows. `owners` names the predictor of each column."""
    dependence = find_dependence(X)
    if dependence is not None:
        column, sources = dependence
        name = owners[column]
        others = list(dict.fromkeys(owners[at] for at in sources if owners[at] != name))
        raise InputError(_dependence_message(name, others), "predictors")


def constant_message(name: str) -> str:
    return (
        f"The predictor {quoted(name)} is constant in the rows used. "
        "Leave it out: the model has its own intercept."
    )


def _dependence_message(name: str, others: list[str]) -> str:
    if not others:
        return constant_message(name)
    relation = (
        f"is a copy of {listed(others)}, or follows from it"
        if len(others) == 1
        else f"is a sum or other linear combination of {listed(others)}"
    )
    return (
        f"The predictor {quoted(name)} {relation}. They are collinear, so their effects cannot "
        "be told apart. Leave one of them out."
    )


def _floats(values: ArrayLike, name: str) -> Floats:
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind not in "cMm":
            return np.ascontiguousarray(array, np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"{name} must be a dense array of real numbers. For text, dates and gaps, use analyse."
    )

"""Whether a response is a quantity with a spread, and the values at which it is piled.

An order by residual follows the best-fitting half of the rows. When much of that half shares one
value of the response, a flat line fits it exactly and every other row would be called an outlier.
"""

import numpy as np

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.result.base import Note
from fs_engine.text import quoted

_MOST_EXAMINED_ROWS = 2_000
"""On either side of a pile. A plane through so many is no accident."""
_LEAST_RANGE = 1e-100
"""Below this, sums of squares vanish."""
_LEAST_PILE_SHARE = 0.15
"""Of the rows. A smaller pile is under a third of the half that the search starts from."""
_USUAL_SCALE_POINTS = 7
"""A Likert scale's. With no more values than that, large ties are no pile."""
_LEAST_RATIO_TO_OTHER_TIES = 3
"""Counts and ratings have large ties at several values, where one pile or two stand alone."""
_MOST_AT_A_RATINGS_ENDS = 0.95
"""With more of the rows there, the scale is two classes in all but name."""
_LEAST_PILE_ROWS = 10
"""Fewer ties arise by rounding."""
_MOST_ROWS_OFF_A_PLANE = 10
"""Each costs a fit."""
_ROUNDING_RESIDUAL = 1e-9
"""As a share of the response's range. Measured data never fit so closely."""


def check_varies(y: Floats, name: str) -> None:
    low, high = y.min(), y.max()
    if high - low <= 4 * np.finfo(np.float64).eps * abs(high):
        message = f"The response {quoted(name)} is constant: it is {low:g} in every row used."
        raise InputError(message, "response")
    if high - low < _LEAST_RANGE:
        message = f"The response {quoted(name)} varies by less than {_LEAST_RANGE:g}. Rescale it."
        raise InputError(message, "response")


def has_two_classes(X: Floats, y: Floats) -> bool:
    low, high = y.min(), y.max()
    if low == high or not ((y == low) | (y == high)).all():
        return False
    return (low, high) == (0, 1) or not lies_on_a_plane(X, y, y == low)


def check_response(X: Floats, y: Floats, name: str) -> None:
    """For least squares."""
    check_varies(y, name)
    if has_two_classes(X, y):
        message = f"The response {quoted(name)} takes only two values, {y.min():g} and {y.max():g}."
        raise InputError(f"{message} That needs the distribution binomial.", "response")


def piles_of(X: Floats, y: Floats) -> tuple[float, ...]:
    """The largest first. Each is judged among the rows that the larger ones leave."""
    values, counts = np.unique(y, return_counts=True)
    piles: list[float] = []
    while counts.max(initial=0) >= (_LEAST_PILE_ROWS if piles else 2):
        third, second, first = np.sort(np.append([0, 0], counts[counts > 1]))[-3:]
        rows, value = counts.sum(), float(values[counts.argmax()]) + 0.0
        is_rating = len(values) <= _USUAL_SCALE_POINTS
        is_rating &= first + second < _MOST_AT_A_RATINGS_ENDS * rows
        least = max(_LEAST_PILE_SHARE * rows, _LEAST_RATIO_TO_OTHER_TIES * third, _LEAST_PILE_ROWS)
        if 2 * first <= rows and (is_rating or first < least or _is_a_code(value, y)):
            break
        if not piles and (_is_one_row_repeated(X, y == value) or lies_on_a_plane(X, y, y == value)):
            break
        piles.append(value)
        y, values, counts = y[y != value], values[values != value], counts[values != value]
    return tuple(piles)


def pile_notes(y: Floats, piles: tuple[float, ...], name: str) -> list[Note]:
    if not piles:
        return []
    tied = np.count_nonzero(y == piles[0])
    text = (
        f"The response {quoted(name)} is {piles[0]:g} in {tied:,} of the {len(y):,} rows "
        f"({tied / len(y):.0%}). So the search orders the rows by their predictors, and looks for "
        "outliers only among the other rows. The coefficients describe the pile as much as the "
        "relation: also analyse the other rows alone."
    )
    return [Note(code="response_piled", text=text)]


def _is_a_code(value: float, y: Floats) -> bool:
    """Whether it lies so far from the other values that the best-fitting half would be of those."""
    half, others = len(y) // 2, y[y != value]
    about_it, about_others = (
        np.sum(np.partition(np.abs(errors), half - 1)[:half] ** 2)
        for errors in (y - value, others - np.median(others))
    )
    return bool(about_it > about_others)


def _is_one_row_repeated(X: Floats, pile: Flags) -> bool:
    first = np.argmax(pile)
    return X.shape[1] > 0 and all((column[pile] == column[first]).all() for column in X.T)


def lies_on_a_plane(X: Floats, y: Floats, pile: Flags) -> bool:
    """Whether the ties come from tied predictors on an exact plane, but for a few rows."""
    inside, outside = (
        rows[:: len(rows) // _MOST_EXAMINED_ROWS + 1] for rows in map(np.flatnonzero, (pile, ~pile))
    )
    rows = np.concatenate([inside, outside])
    for _ in range(1 + min(len(outside) // 4, _MOST_ROWS_OFF_A_PLANE)):
        centred = np.column_stack([X[rows], y[rows]])
        centred -= centred.mean(axis=0)
        centred /= np.abs(centred).max(axis=0).clip(1e-300)
        predictors, response = centred[:, :-1], centred[:, -1]
        coefficients, _, rank, _ = np.linalg.lstsq(predictors, response, rcond=None)
        residual = np.abs(response - predictors @ coefficients)
        if residual.max() < _ROUNDING_RESIDUAL:
            return bool(rank > 0 and response.any() and len(rows) > rank + 3)
        rows = np.delete(rows, np.argmax(residual))
    return False

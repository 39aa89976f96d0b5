"""Refuses a response that is not a quantity with a spread.

The search follows the best-fitting half of the rows. When that half shares one value of the
response, a flat line fits it exactly and every other row would be called an outlier.
"""

import numpy as np

from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.result.base import Note
from fs_engine.text import quoted

_MOST_EXAMINED_ROWS = 2_000
"""They give a pile's share to about 0.01."""
_LEAST_RANGE = 1e-100
"""Below this, sums of squares vanish."""
_LEAST_PILE_SHARE = 0.15
"""Of the rows. A smaller pile is under a third of the half that the search starts from."""
_USUAL_SCALE_POINTS = 7
"""A Likert scale's. With no more values than that, large ties are no pile."""
_MOST_SCALE_POINTS = 21
"""The longest rating scale: 0 to 10 in halves."""
_NOTABLE_SHARE = 0.1
"""Of the rows. Fewer at one end, or fewer flagged, are ordinary outliers."""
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
    n, low, high = len(y), y.min(), y.max()
    at_ends = (y == low) | (y == high)
    share_at_ends = np.count_nonzero(at_ends) / n
    smaller_end = min(np.count_nonzero(y == low), np.count_nonzero(y == high))
    if has_two_classes(X, y):
        message = f"The response {quoted(name)} takes only two values, {low:g} and {high:g}."
        raise InputError(f"{message} That needs the distribution binomial.", "response")
    middle = np.partition(y, n // 2)[n // 2]
    pile = y == middle
    if 2 * np.count_nonzero(pile) > n:
        problem = f"is {middle:g} in {np.count_nonzero(pile) / n:.0%} of the rows"
    elif share_at_ends > 0.5 and smaller_end > 2 and smaller_end / n > _NOTABLE_SHARE:
        if share_at_ends < _MOST_AT_A_RATINGS_ENDS and _is_rating(y):
            return
        pile = at_ends
        problem = f"is piled at its ends, {low:g} and {high:g}, in {share_at_ends:.0%} of the rows"
    else:
        return
    if not _is_one_row_repeated(X, pile) and not lies_on_a_plane(X, y, pile):
        raise _pile_error(name, problem)


def check_rows_kept(X: Floats, y: Floats, outliers: Ints, name: str) -> None:
    """Refuse a search that settled on a pile too small to be refused beforehand.

    A third of the rows at zero, with the rows nearest to them, can be the best-fitting half. A
    pile that is itself flagged, such as a code for a gap, is a finding like any other.
    """
    if len(outliers) / len(y) < _NOTABLE_SHARE:
        return
    kept = np.delete(y, outliers)
    values, counts = np.unique(kept, return_counts=True)
    tied, pile = int(counts.max()), values[counts.argmax()]
    # Ratings and counts have large ties at several values, where a pile stands alone.
    if 3 * tied <= len(kept) or np.count_nonzero(5 * counts > tied) > 1:
        return
    X_kept = np.delete(X, outliers, axis=0)
    if not lies_on_a_plane(X_kept, kept, kept == pile):
        raise _pile_error(name, f"is {pile:g} in {np.mean(y == pile):.0%} of the rows")


def pile_notes(y: Floats, name: str) -> list[Note]:
    """A note on one value that holds a large share of the rows, as a cap or a floor does."""
    values, counts = np.unique(y[:: len(y) // _MOST_EXAMINED_ROWS + 1], return_counts=True)
    if len(values) <= _USUAL_SCALE_POINTS:
        return []
    second, first = np.sort(counts)[-2:]
    # Counts and ratings have large ties at several values, where a pile stands alone.
    if first < max(_LEAST_PILE_SHARE * counts.sum(), 3 * second, _LEAST_PILE_ROWS):
        return []
    pile = values[counts.argmax()]
    tied = np.count_nonzero(y == pile)
    text = (
        f"The response {quoted(name)} is {pile:g} in {tied:,} of the {len(y):,} rows "
        f"({tied / len(y):.0%}). If that is a cap, a floor or a code, the coefficients and the "
        "outliers describe the pile as much as the relation: also analyse the other rows alone."
    )
    return [Note(code="response_piled", text=text)]


def _pile_error(name: str, problem: str) -> InputError:
    return InputError(
        f"The response {quoted(name)} {problem}. A Forward Search would fit those tied values "
        "exactly and call the other rows outliers. For a pile at 0 use the distribution tweedie, "
        "and for a share use fractional. Or analyse the other rows on their own.",
        "response",
    )


def _is_rating(y: Floats) -> bool:
    return bool((2 * y == np.round(2 * y)).all()) and len(np.unique(y)) <= _MOST_SCALE_POINTS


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

"""Refuses a response that is not a quantity with a spread.

The search follows the best-fitting half of the rows. When that half shares one value of the
response, a flat line fits it exactly and every other row would be called an outlier.
"""

import numpy as np

from fs_engine.arrays import Flags, Floats
from fs_engine.errors import InputError
from fs_engine.tables.wording import quoted

_SAMPLE_ROWS = 2_000
_SCALE_POINTS = 21
"""The longest rating scale: 0 to 10 in halves."""


def check_response(X: Floats, y: Floats, name: str) -> None:
    n, low, high = len(y), y.min(), y.max()
    subject = f"The response {quoted(name)}"
    if high - low <= 4 * np.finfo(np.float64).eps * abs(high):
        raise InputError(f"{subject} is constant: it is {low:g} in every row used.", "response")
    at_ends = (y == low) | (y == high)
    share_at_ends = np.count_nonzero(at_ends) / n
    smaller_end = min(np.count_nonzero(y == low), np.count_nonzero(y == high))
    if share_at_ends == 1 and ((low, high) == (0, 1) or not _explained(X, y, y == low)):
        raise two_values_error(name, f"{low:g}", f"{high:g}")
    middle = np.partition(y, n // 2)[n // 2]
    pile = y == middle
    if 2 * np.count_nonzero(pile) > n:
        problem = f"is {middle:g} in {np.count_nonzero(pile) / n:.0%} of the rows"
    elif share_at_ends > 0.5 and smaller_end > max(n / 10, 2):
        if share_at_ends < 0.95 and _is_rating(y):
            return
        pile = at_ends
        problem = f"is piled at its ends, {low:g} and {high:g}, in {share_at_ends:.0%} of the rows"
    else:
        return
    if not _is_one_row_repeated(X, pile) and not _explained(X, y, pile):
        raise InputError(
            f"{subject} {problem}. A Forward Search would fit those tied values exactly and call "
            "the other rows outliers. Analyse the other rows on their own, and use a "
            "classification model for whether a row is in the pile.",
            "response",
        )


def two_values_error(name: str, first: str, second: str) -> InputError:
    return InputError(
        f"The response {quoted(name)} takes only two values, {first} and {second}. That needs a "
        "classification model, such as logistic regression, which this search does not fit.",
        "response",
    )


def _is_rating(y: Floats) -> bool:
    return bool((2 * y == np.round(2 * y)).all()) and len(np.unique(y)) <= _SCALE_POINTS


def _is_one_row_repeated(X: Floats, pile: Flags) -> bool:
    first = np.argmax(pile)
    return X.shape[1] > 0 and all((column[pile] == column[first]).all() for column in X.T)


def _explained(X: Floats, y: Floats, pile: Flags) -> bool:
    """Whether the ties come from tied predictors on an exact plane, but for a few rows."""
    inside, outside = (
        rows[:: len(rows) // _SAMPLE_ROWS + 1] for rows in map(np.flatnonzero, (pile, ~pile))
    )
    rows = np.concatenate([inside, outside])
    for _ in range(1 + min(len(outside) // 4, 10)):
        centred = np.column_stack([X[rows], y[rows]])
        centred -= centred.mean(axis=0)
        centred /= np.abs(centred).max(axis=0).clip(1e-300)
        predictors, response = centred[:, :-1], centred[:, -1]
        coefficients, _, rank, _ = np.linalg.lstsq(predictors, response, rcond=None)
        misfit = np.abs(response - predictors @ coefficients)
        if misfit.max() < 1e-9:
            return bool(rank > 0 and response.any() and len(rows) > rank + 3)
        rows = np.delete(rows, np.argmax(misfit))
    return False

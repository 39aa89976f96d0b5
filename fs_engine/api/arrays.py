"""One search on plain arrays, with every step kept."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

from fs_engine.design import check_rows_kept, checked_arrays
from fs_engine.design.sample import Sample
from fs_engine.errors import InputError
from fs_engine.families import family_of
from fs_engine.families.checks import check_search
from fs_engine.families.searching import Search, run_search
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.numerics.arrays import Ints
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.progress import no_progress
from fs_engine.numerics.sampling import seed_for
from fs_engine.search.consensus import median_curve
from fs_engine.spec import Errors, Start, parse

_START = TypeAdapter(Start)
_ERRORS: TypeAdapter[Errors] = TypeAdapter(Errors)

StartLike = Sequence[int] | Ints | Mapping[str, object] | None


def forward_search(
    X: ArrayLike,
    y: ArrayLike,
    model: object = None,
    start: StartLike = None,
    seed: int = 0,
    test_from: int | None = None,
    errors: Errors = "fitted",
) -> Search:
    """Grow a robust subset to all rows, and test for outliers on the way.

    Parameters
    ----------
    X : array of shape (rows, predictors), with no constant column.
    y : array of shape (rows,).
    model : an entry of a spec's `models`, or any scikit-learn regressor. By default linear.
    start : the rows to begin with, or a spec's `start`. By default a robust fit.
    seed : of the start, and of any randomness in the model.
    test_from : the subset size where the outlier test begins. Given, the test is as published.
    errors : "fitted" judges outliers by the law of the data's own errors, "normal" by the normal.
    """
    family, begin, law = family_of(model, X), _start(start), parse(_ERRORS, errors)
    sample = Sample(*checked_arrays(X, y, family.rows_needed))
    check_search(family, sample, begin, test_from)
    starts = [begin] * family.restarts
    with one_blas_thread():
        search = run_search(family, sample, starts, test_from, seed, no_progress, law)
    check_rows_kept(sample.X, sample.y, search.outliers, "y")
    return search


def deletion_t(
    X: ArrayLike,
    y: ArrayLike,
    column: int,
    model: object = None,
    start: StartLike = None,
    seed: int = 0,
) -> DeletionCurve:
    """Search without one column of `X`, and at each step test it as an addition to the model.

    `column` counts from 0. The other parameters are those of `forward_search`.
    """
    family, begin = family_of(model), _start(start)
    predictors, response = checked_arrays(X, y, family.rows_needed)
    count = predictors.shape[1]
    if not isinstance(column, int | np.integer) or not 0 <= column < count:
        raise InputError(f"`column` must be a number from 0 to {count - 1}, not {column!r}.")
    family = family_of(model, X, (column, np.quantile(predictors[:, column], 0.5, method="lower")))
    others = Sample(np.delete(predictors, column, axis=1), response)
    added = Added.of(predictors[:, [column]])
    check_search(family, others, begin, None)
    with one_blas_thread():
        seeds = [seed_for(seed, restart) for restart in range(family.restarts)]
        return median_curve(
            [family.deletion_search(others, added, begin, s, no_progress) for s in seeds]
        )


def _start(start: StartLike) -> Start:
    if start is None or isinstance(start, Mapping):
        return parse(_START, start or {})
    return parse(_START, {"rows": np.asarray(start).tolist()})

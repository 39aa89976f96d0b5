"""One search on plain arrays, with every step kept."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

from fs_engine.design import checked_arrays
from fs_engine.design.checks import checked_column
from fs_engine.design.outcome import outcome_of, sample_of
from fs_engine.design.roles import find_column
from fs_engine.design.sample import Sample, Term
from fs_engine.errors import InputError
from fs_engine.families import family_of
from fs_engine.families.checks import check_search
from fs_engine.families.searching import Search, run_search, with_remote_rows
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Ints
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.progress import no_progress
from fs_engine.numerics.sampling import seed_for
from fs_engine.search.consensus import median_curve
from fs_engine.spec import Errors, Spec, Start, parse, parse_spec
from fs_engine.text import quoted

_START = TypeAdapter(Start)
_ERRORS: TypeAdapter[Errors] = TypeAdapter(Errors)

_COLUMNS = ("weights", "trials", "exposure", "offset")

StartLike = Sequence[int] | Ints | Mapping[str, object] | None


def forward_search(
    X: ArrayLike,
    y: ArrayLike,
    model: object = None,
    start: StartLike = None,
    seed: int = 0,
    test_from: int | None = None,
    errors: Errors = "fitted",
    **response: Any,
) -> Search:
    """Grow a robust subset to all rows, and test for outliers on the way.

    The search has every step, as the arrays `m`, `coefficients` (the intercept first), `t`, `s2`,
    `s2_rescaled`, `r2`, `mdr` and `msr`. It also has `envelopes`, `outliers`, `remote`,
    `set_aside` (both of those), `signal_step`, `entry_step` and `subset(m)`. An undefined number is
    NaN. It can be pickled.

    Parameters
    ----------
    X : array of shape (rows, predictors), with no constant column.
    y : array of shape (rows,).
    model : an entry of a spec's `models`, or a scikit-learn regressor or classifier. By default
        linear.
    start : the rows to begin with, or a spec's `start`. By default a robust fit.
    seed : of the start, and of any randomness in the model.
    test_from : the subset size where the outlier test begins. Given, the test is as published.
    errors : "fitted" judges outliers by the errors' fitted distribution, "normal" by the normal.
    response : `distribution`, `link`, `event` and `tweedie_power` as in a spec, and `weights`,
        `trials`, `exposure` and `offset` as arrays of shape (rows,).
    """
    begin, judged_by = parsed_start(start), parse(_ERRORS, errors)
    sample, distribution = _sample(X, y, model, response | {"test_from": test_from})
    family = family_of(model, X, None, distribution)
    check_search(family, sample, begin, test_from)
    starts = [begin] * family.restarts
    with one_blas_thread():
        search = run_search(family, sample, starts, test_from, seed, no_progress, judged_by)
        terms = [Term(str(column), (column,)) for column in range(sample.X.shape[1])]
        alpha = 1 - Spec.model_fields["level"].default
        return with_remote_rows(family, sample, terms, search, alpha, seed, no_progress, judged_by)


def deletion_t(
    X: ArrayLike,
    y: ArrayLike,
    column: int | str,
    model: object = None,
    start: StartLike = None,
    seed: int = 0,
    **response: Any,
) -> DeletionCurve:
    """Search without one column of `X`, and at each step test it as an addition to the model.

    The curve has the arrays `m`, `t` and `f`. `column` is a position from 0, or the name of a
    DataFrame's column. The other parameters are those of `forward_search`.
    """
    begin, (sample, distribution) = parsed_start(start), _sample(X, y, model, response)
    predictors, column = sample.X, _position(column, X, sample.X.shape[1])
    family = family_of(
        model, X, (column, np.quantile(predictors[:, column], 0.5, method="lower")), distribution
    )
    others = sample.without(Term("", (column,)))
    added = Added.of(predictors[:, [column]])
    check_search(family, others, begin, None)
    with one_blas_thread():
        seeds = [seed_for(seed, restart) for restart in range(family.restarts)]
        return median_curve(
            [family.deletion_search(others, added, begin, s, no_progress) for s in seeds]
        )


def _position(column: int | str, X: ArrayLike, count: int) -> int:
    if isinstance(column, str) and hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
        if names.count(name := find_column(column, names, "column")) > 1:
            raise InputError(f"Several columns are named {quoted(name)}.", "column")
        return names.index(name)
    if isinstance(column, int | np.integer) and 0 <= column < count:
        return int(column)
    raise InputError(
        f"`column` must be a number from 0 to {count - 1}, or a name if X is a DataFrame, "
        f"not {column!r}."
    )


def _sample(
    X: ArrayLike, y: ArrayLike, model: object, options: dict[str, Any]
) -> tuple[Sample, Likelihood]:
    predictors, response = checked_arrays(X, y, family_of(model).rows_needed)
    given = {
        field: pl.Series(field, checked_column(values, field, len(response)))
        for field in _COLUMNS
        if (values := options.get(field)) is not None
    }
    named = {field: field if field in given else None for field in _COLUMNS}
    spec, weights = parse_spec({**options, **named, "response": "y"}), given.pop("weights", None)
    if weights is not None and not (weights > 0).all():
        raise InputError("Every weight must be positive.", "weights")
    outcome = outcome_of(
        pl.Series("y", response), spec, given, predictors, np.arange(len(response))
    )
    sample = sample_of(predictors, outcome, None if weights is None else weights.to_numpy())
    distribution = outcome.likelihood
    if not distribution.is_normal:
        names = [f"X[:, {column}]" for column in range(predictors.shape[1])]
        family_of(model, X, None, distribution).check_sample(sample, names)
    return sample, distribution


def parsed_start(start: StartLike) -> Start:
    if start is None or isinstance(start, Mapping):
        return parse(_START, start or {})
    return parse(_START, {"rows": np.asarray(start).tolist()})

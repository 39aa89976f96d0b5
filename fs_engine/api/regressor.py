"""The Forward Search as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fs_engine.api.arrays import StartLike, forward_search
from fs_engine.design.sample import Sample
from fs_engine.families import family_of
from fs_engine.likelihoods import NORMAL
from fs_engine.numerics.arrays import Floats, Ints, mask_of
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.progress import no_progress
from fs_engine.spec import Errors


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


class ForwardSearchRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model fitted to the rows that the Forward Search does not flag as outliers.

    With the default model it passes scikit-learn's `check_estimator`. Those checks need a response
    of two values to be accepted, so there it warns and fits all rows.

    Parameters
    ----------
    model : dict or regressor, default=None
        An entry of a spec's `models`, or any scikit-learn regressor. By default linear.
    start : list of int or dict, default=None
        The rows to begin with, or a spec's `start`. By default a robust fit.
    test_from : int, default=None
        The subset size where the outlier test begins. By default about half the rows.
    errors : {"fitted", "normal"}, default="fitted"
        The law by which outliers are judged: that of the data's own errors, or the normal.
    random_state : int, RandomState or None, default=0
        The seed of the search and of the final fit.

    Attributes
    ----------
    outliers_ : ndarray of int
        The rows flagged.
    inlier_mask_ : ndarray of bool, shape (n_samples,)
        The rows fitted.
    coef_, intercept_ : ndarray of shape (n_features,), float
        For the linear model.
    """

    def __init__(
        self,
        model: object = None,
        *,
        start: StartLike = None,
        test_from: int | None = None,
        errors: Errors = "fitted",
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.start = start
        self.test_from = test_from
        self.errors = errors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        target, seed = target.astype(np.float64), seed_of(self.random_state)
        self.outliers_ = self._outliers(X if hasattr(X, "iloc") else inputs, target, seed)
        self.inlier_mask_ = kept = ~mask_of(self.outliers_, len(target))
        with one_blas_thread():
            self.fit_ = family_of(self.model, X, None, NORMAL).fit(
                Sample(inputs, target).take(kept), seed, no_progress
            )
        if (coefficients := getattr(self.fit_, "coefficients", None)) is not None:
            self.intercept_, self.coef_ = float(coefficients[0]), coefficients[1:]
        return self

    def _outliers(self, X: ArrayLike, y: Floats, seed: int) -> Ints:
        if len(np.unique(y)) == 2:  # scikit-learn requires a regressor to accept this.
            message = "y takes two values, so no outliers were looked for. It needs a classifier."
            warnings.warn(message, stacklevel=3)
            return np.empty(0, np.int64)
        return forward_search(
            X, y, self.model, self.start, seed, self.test_from, self.errors, distribution="normal"
        ).outliers

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.fit_.predict(validate_data(self, X, dtype=np.float64, reset=False))

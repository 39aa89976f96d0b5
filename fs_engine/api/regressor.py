"""The Forward Search as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fs_engine.api.arrays import StartLike, forward_search
from fs_engine.api.weights import WeightedRows
from fs_engine.design.sample import Sample
from fs_engine.families import family_of
from fs_engine.families.base import Family
from fs_engine.families.checks import check_search
from fs_engine.likelihoods import NORMAL
from fs_engine.numerics.arrays import Floats, Ints, mask_of
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.progress import no_progress
from fs_engine.spec import Errors, Start


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def fit_without(family: Family, sample: Sample, outliers: Ints, seed: int) -> Any:
    check_search(family, sample, Start(), None)  # Where no search ran, this refuses weights.
    with one_blas_thread():
        return family.fit(sample.take(~mask_of(outliers, len(sample))), seed, no_progress)


class ForwardSearchRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model fitted without the outliers and remote rows that the Forward Search finds.

    With the default model it passes scikit-learn's `check_estimator`, but for the check that a
    weight is the same as repeating a row. Those checks need a response of two values to be
    accepted, so there it warns and fits all rows.

    Parameters
    ----------
    model : dict or regressor, default=None
        An entry of a spec's `models`, or any scikit-learn regressor. By default linear.
    start : list of int or dict, default=None
        The rows to begin with, or a spec's `start`. By default a robust fit.
    test_from : int, default=None
        The subset size where the outlier test begins. By default about half the rows.
    errors : {"fitted", "normal"}, default="fitted"
        The distribution by which outliers are judged: one fitted to the errors, or the normal.
    random_state : int, RandomState or None, default=0
        The seed of the search and of the final fit.

    Attributes
    ----------
    outliers_ : ndarray of int
        The rows set aside: the outliers and the remote rows.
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

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`sample_weight` is a spec's `weights`, for the search and for the fit. Only its ratios
        matter, so a weight of 2 is not two rows. A row of weight 0 is left out."""
        inputs, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        used, seed = WeightedRows.of(sample_weight, len(target)), seed_of(self.random_state)
        sample = Sample(inputs[used.rows], target[used.rows].astype(np.float64), used.weights)
        family = family_of(self.model, X, None, NORMAL)
        flagged = self._outliers(used.predictors(X, inputs), sample, used.start(self.start), seed)
        self.outliers_, self.inlier_mask_ = used.outliers_and_inliers(flagged)
        self.fit_ = fit_without(family, sample, flagged, seed)
        if (coefficients := getattr(self.fit_, "coefficients", None)) is not None:
            self.intercept_, self.coef_ = float(coefficients[0]), coefficients[1:]
        return self

    def _outliers(self, X: ArrayLike, sample: Sample, start: StartLike, seed: int) -> Ints:
        if len(np.unique(sample.y)) == 2:  # scikit-learn requires a regressor to accept this.
            message = "y takes two values, so no outliers were looked for. It needs a classifier."
            warnings.warn(message, stacklevel=3)
            return np.empty(0, np.int64)
        response = {"distribution": "normal", "weights": sample.weights}
        return forward_search(
            X, sample.y, self.model, start, seed, self.test_from, self.errors, **response
        ).set_aside

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.fit_.predict(validate_data(self, X, dtype=np.float64, reset=False)))

"""The Forward Search as a scikit-learn classifier of two classes."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fs_engine.api.arrays import StartLike, forward_search
from fs_engine.api.regressor import fit_without, seed_of
from fs_engine.api.weights import WeightedRows
from fs_engine.design.sample import Sample
from fs_engine.errors import InputError
from fs_engine.families import family_of
from fs_engine.likelihoods import LOGISTIC
from fs_engine.numerics.arrays import Floats, Ints


class ForwardSearchClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A model of two classes, fitted to the rows that the Forward Search does not flag.

    It passes scikit-learn's `check_estimator`, but for the check that a weight is the same as
    repeating a row. Those checks need separated classes and a handful of events to be accepted,
    so there it warns and fits all rows, as with collinear predictors.

    Parameters
    ----------
    model : dict or classifier, default=None
        An entry of a spec's `models`, or a classifier with `predict_proba`. By default logistic.
    start : list of int or dict, default=None
        The rows to begin with. By default the half that is most central in the predictors.
    random_state : int, RandomState or None, default=0
        The seed of the search and of the final fit.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The second is the event.
    outliers_ : ndarray of int
        The rows set aside, which are remote in a predictor. None is chosen by its class.
    inlier_mask_ : ndarray of bool, shape (n_samples,)
        The rows fitted.
    coef_, intercept_ : ndarray of shape (1, n_features), and of shape (1,)
        For the logistic model.
    """

    def __init__(
        self, model: object = None, *, start: StartLike = None, random_state: Any = 0
    ) -> None:
        self.model = model
        self.start = start
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`sample_weight` is a spec's `weights`, for the search and for the fit. Only its ratios
        matter, so a weight of 2 is not two rows. A row of weight 0 is left out."""
        inputs, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        used, seed = WeightedRows.of(sample_weight, len(labels)), seed_of(self.random_state)
        classes, events = np.unique(labels[used.rows], return_inverse=True)
        if len(classes) != 2:
            count = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise InputError(f"Only binary classification is supported, and y has {count}.")
        sample = Sample(inputs[used.rows], events.astype(np.float64), used.weights)
        family = family_of(self.model, X, None, LOGISTIC)
        flagged = self._outliers(used.predictors(X, inputs), sample, used.start(self.start), seed)
        self.outliers_, self.inlier_mask_ = used.outliers_and_inliers(flagged)
        self.classes_, self.fit_ = classes, fit_without(family, sample, flagged, seed)
        if (coefficients := getattr(self.fit_, "coefficients", None)) is not None:
            self.intercept_, self.coef_ = coefficients[:1], coefficients[None, 1:]
        return self

    def _outliers(self, X: ArrayLike, sample: Sample, start: StartLike, seed: int) -> Ints:
        try:
            search = forward_search(
                X,
                sample.y,
                self.model,
                start,
                seed,
                distribution="binomial",
                weights=sample.weights,
            )
        except InputError as error:
            # scikit-learn requires a classifier to accept separated classes, and a handful of rows.
            if error.field not in ("predictors", "response"):
                raise
            warnings.warn(f"No outliers were looked for. {error}", stacklevel=3)
            return np.empty(0, np.int64)
        return search.set_aside

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        chance = self.fit_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

"""A whole likelihood in one file, as `docs/reference/architecture.md` describes."""

import numpy as np
from scipy import special

from fs_engine.likelihoods.base import ScoredLikelihood


class ThreeGrades(ScoredLikelihood):
    """The cumulative logit of the grades 0, 1 and 2: P(y <= k) = expit(cut k - X @ slopes)."""

    name, intercepts = "three_grades", ("0|1", "1|2")
    rule = "A grade is 0, 1 or 2."

    def is_valid(self, y):
        return np.isin(y, (0, 1, 2))

    def first_intercepts(self, sample):
        return special.logit([np.mean(sample.y <= 0), np.mean(sample.y <= 1)])

    def predict(self, params, X):
        return np.arange(3) @ _chances(params, X)[0]

    def row_loss(self, params, sample):
        chance = _of_grade(_chances(params, sample.X)[0], sample)
        with np.errstate(invalid="ignore", divide="ignore"):
            return -2 * np.log(chance) * sample.row_weights

    def scores(self, params, sample):
        chances, derivatives = _chances(params, sample.X)
        return _of_grade(derivatives / chances, sample) * sample.row_weights

    def information(self, params, sample):
        chances, derivatives = _chances(params, sample.X)
        return np.einsum("pgn,qgn,gn->pq", derivatives, derivatives, sample.row_weights / chances)


def _chances(params, X):
    """Shape (grade, row), and their derivatives of shape (parameter, grade, row)."""
    below = special.expit(params[:2, None] - X @ params[2:])
    density = below * (1 - below)
    derivatives = np.concatenate([np.eye(2)[..., None] * density, -X.T[:, None] * density])
    chances = np.diff(below, axis=0, prepend=0, append=1)
    return np.where(chances == 0, 1e-300, chances), np.diff(
        derivatives, axis=1, prepend=0, append=0
    )


def _of_grade(values, sample):
    return values[..., sample.y.astype(int), np.arange(len(sample.y))]

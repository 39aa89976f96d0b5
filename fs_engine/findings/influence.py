"""Which outlying rows are responsible for a change in a predictor's test."""

from dataclasses import replace

import numpy as np

from fs_engine.design.sample import Term
from fs_engine.fits.base import Fit
from fs_engine.inference.added_variable import Added
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.outliers.screening import Screening, plain_residual

# A row is named if it has this share of the largest push, or is needed to reach this share of
# the sum of squared pushes.
_MATERIAL_PUSH, _COVERED_PUSHES = 0.25, 0.9
_EXACT_LOSS = 1e-12  # Below it a deviance is mostly rounding, and the working weight serves.


def added_variable_plot(
    kept: Fit, term: Term, added: Added, main: Screening, clean: Flags
) -> Floats:
    """For every row, the residual without the term, and its columns less their fit on the rest.

    The residual is the full model's on the rows kept, since a fit to all rows would spread one
    wild cell over every row. A row's columns are weighted so that, times its deviance residual,
    they give its score. A row set aside is shrunk by its leverage in the other predictors, which
    would take up that much of it.
    """
    distribution, sample = kept.distribution, kept.sample
    predictor = distribution.predictor(sample.y - plain_residual(sample, main))
    at = distribution.working(sample.y, predictor, sample.weights)
    weights = np.divide(at.score**2, at.loss, out=at.root**2, where=at.loss > _EXACT_LOSS)
    others = replace(kept.of_sample(sample).without(term).sample, weights=weights.clip(0, 1e100))
    fit = LeastSquares.of(others.columns(added.columns), clean)
    left, inside = fit.residuals()[1:].T, kept.partial(term, added).residuals
    slopes, varies = np.zeros(left.shape[1]), np.ptp(added.columns[clean], axis=0) > 0
    slopes[varies] = np.linalg.lstsq(inside[:, 1:][:, varies], inside[:, 0], rcond=None)[0]
    plot = np.column_stack([main.residual + left @ slopes, left])
    plot -= plot[clean].mean(axis=0)
    plot[~clean] /= np.sqrt(1 + fit.leverages(~clean))[:, None]
    return plot


def responsible(push: Floats, clean: Flags) -> Ints:
    """Of the rows set aside, those with the largest push towards the result on all rows."""
    order = np.argsort(-push, kind="stable")[: max(np.count_nonzero(push > 0), 1)]
    push, squares = push[order], push[order] ** 2
    needed = (push >= _MATERIAL_PUSH * push[0]) | (
        squares.cumsum() - squares < _COVERED_PUSHES * squares.sum()
    )
    needed[0] = True
    return np.asarray(np.flatnonzero(~clean)[order[needed]])


@np.errstate(divide="ignore", invalid="ignore")
def change_in_correlation(inside: Floats, outside: Floats, direction: int) -> Floats:
    """What each outside row alone does to the partial correlation, in a direction or in size."""
    cross, residual = inside.T @ inside, outside[:, 0]
    if direction:
        added = outside[:, 1]
        spread = np.sqrt(cross[0, 0] + residual**2) * np.sqrt(cross[1, 1] + added**2)
        before = np.nan_to_num(cross[0, 1] / np.sqrt(cross[0, 0]) / np.sqrt(cross[1, 1]))
        after = (cross[0, 1] + residual * added) / spread
        return np.asarray(np.nan_to_num(direction * (after - before)))
    added = outside[:, 1:]
    ridge = 1e-9 * (cross.diagonal()[1:] + np.einsum("ij,ij->j", added, added)) + 1e-300
    inverse = np.linalg.inv(cross[1:, 1:] + np.diag(ridge))
    slopes = inverse @ cross[0, 1:]
    left = cross[0, 0] - slopes @ cross[0, 1:]
    gained = (residual - added @ slopes) ** 2 / (1 + np.sum((added @ inverse) * added, axis=1))
    before = np.nan_to_num(left / cross[0, 0], nan=1.0)
    return np.asarray(np.nan_to_num(before - (left + gained) / (cross[0, 0] + residual**2)))

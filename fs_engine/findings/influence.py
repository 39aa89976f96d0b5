"""Which outlying rows are responsible for a change in a predictor's test."""

import numpy as np

from fs_engine.design.sample import Sample, Term
from fs_engine.fits.scoring import CLOSE_FIT, Fitter
from fs_engine.inference.partials import Partial
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.least_squares import LeastSquares

_MATERIAL = 0.25
_COVERED = 0.9


def added_variable_plot(
    others: Sample, added: Floats, residual: Floats, kept: Partial, clean: Flags
) -> Floats:
    """For every row, the residual without the term, and its columns less their fit on the rest.

    `residual` is the full model's on the rows kept. A fit to all rows would spread
    one wild cell over every row. A row set aside is shrunk by its leverage in the other predictors,
    which would take up that much of it.
    """
    fit = LeastSquares.of(others.columns(added), clean)
    left = fit.residuals()[1:].T
    slopes, varies = np.zeros(added.shape[1]), np.ptp(added[clean], axis=0) > 0
    slopes[varies] = np.linalg.lstsq(
        kept.residuals[:, 1:][:, varies], kept.residuals[:, 0], rcond=None
    )[0]
    plot = np.column_stack([residual + left @ slopes, left])
    plot -= plot[clean].mean(axis=0)
    plot[~clean] /= np.sqrt(1 + fit.leverages(~clean))[:, None]
    return plot


def score_push(
    distribution: Likelihood,
    sample: Sample,
    term: Term,
    added: Floats,
    clean: Flags,
    direction: int,
    is_driven: bool,
) -> Floats:
    """Each row set aside's score for the term, under a linear model of the clean rows.

    A `direction` of 0 stands for an effect that has none. Rows then drive it by agreeing with each
    other, or hide it by opposing the clean rows' coefficients.
    """
    fitter, own = Fitter(distribution, sample), np.add(term.columns, 1)
    fit = fitter.fit_with_shape(clean, CLOSE_FIT)
    working = fitter.working(fit)
    weights = working.root**2 * clean
    others = fitter.columns.values[np.setdiff1d(np.arange(fitter.columns.p), own)]
    slopes = np.linalg.lstsq((others * weights) @ others.T, (others * weights) @ added, rcond=None)[
        0
    ]
    left = added - others.T @ slopes
    scores = (left * working.score.clip(-1e100, 1e100)[:, None])[~clean]
    if direction:
        return np.asarray(direction * scores[:, 0])
    towards = (
        scores.sum(axis=0)
        if is_driven
        else (left.T * weights) @ (sample.X[:, term.columns] @ fit.coefficients[own])
    )
    return np.asarray(
        scores
        @ np.linalg.pinv((left.T * weights) @ left + 1e-6 * scores.T @ scores, hermitian=True)
        @ towards
    )


def responsible(push: Floats, clean: Flags) -> Ints:
    """Of the rows set aside, those with the largest push towards the result on all rows."""
    order = np.argsort(-push, kind="stable")[: max(np.count_nonzero(push > 0), 1)]
    push, squares = push[order], push[order] ** 2
    needed = (push >= _MATERIAL * push[0]) | (squares.cumsum() - squares < _COVERED * squares.sum())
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

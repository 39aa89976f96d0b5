"""The predictor whose effect bends, where a model has it straight."""

from dataclasses import replace

import numpy as np
from scipy import special

from fs_engine.design import Design
from fs_engine.design.sample import Sample
from fs_engine.fits.scoring import CLOSE_FIT, Fitter, linearised
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.partials import linear_partial
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.splines import bend_columns, spline_basis
from fs_engine.numerics.whitening import orthonormal
from fs_engine.outliers.screening import Screening
from fs_engine.result.errors import MissingCurve

# Each must be beyond chance, and large enough to matter however many rows there are.
_CURVE_CHANCE, _CURVE_SHARE = 1e-3, 0.05
_ROWS_FOR_CURVE = 3_000
_BEND_CHANCE, _BEND_SHARE = 5e-3, 0.002
_ROWS_FOR_BEND = 30_000


def missing_curve(design: Design, main: Screening, worth: float) -> MissingCurve | None:
    """The spline that explains most of the residual, among those that a robust score test backs."""
    rows = some_of(np.flatnonzero(main.kept), _ROWS_FOR_CURVE, np.random.default_rng(0))
    sample = design.sample.take(rows)
    tried: dict[str | None, Floats] = {
        term.name: sample.X[:, term.columns[0]]
        for term in design.terms
        if term.levels is None and len(term.columns) == 1 and not term.contains
    }
    if len(design.terms) > 1:
        tried[None] = sample.y - sample.unweighted(main.residual[rows])
    bends = {name: spline_basis(values)[:, 1:] for name, values in tried.items()}
    bends = {name: own for name, own in bends.items() if own.shape[1]}
    if not bends:
        return None
    fit = LeastSquares.of(sample.columns(np.hstack(list(bends.values()))))
    residual, *left = fit.residuals()
    ends, found = np.cumsum([own.shape[1] for own in bends.values()]), []
    for (name, own), columns in zip(bends.items(), np.split(np.array(left), ends), strict=False):
        # A bend that the model already holds leaves only rounding, which the ridge silences.
        ridge, scores = 1e-9 * np.sum(own * own) * np.eye(len(columns)), columns * residual
        total, squares = scores.sum(axis=1), residual @ residual
        share = total @ np.linalg.solve(columns @ columns.T + ridge, total) / squares
        statistic = total @ np.linalg.solve(scores @ scores.T + ridge * squares / len(rows), total)
        chance = special.chdtrc(len(columns), worth * statistic) * len(bends)
        if share >= _CURVE_SHARE and chance < _CURVE_CHANCE:
            found.append(MissingCurve(predictor=name, share=share))
    return max(found, key=lambda curve: curve.share, default=None)


def missing_bend(design: Design, main: Screening, fitted: Floats) -> MissingCurve | None:
    """The same for a generalised linear model, whose share is of the deviance."""
    rows = some_of(np.flatnonzero(main.kept), _ROWS_FOR_BEND, np.random.default_rng(0))
    sample = design.sample.take(rows)
    distribution = design.outcome.likelihood.with_shape_of(sample.y, fitted[rows], sample.weights)
    working = linearised(sample, distribution, distribution.predictor(fitted[rows]))
    basis = LeastSquares.of(working.columns()).basis()
    deviance = np.sum(main.residual[rows] ** 2)
    found = []
    residual = working.weighted(working.y)
    residual -= (basis @ residual) @ basis
    numeric = [own for own in design.terms if own.levels is None and len(own.columns) == 1]
    bar = _BEND_CHANCE / max(len(numeric), 1)
    for term in numeric:
        values = sample.X[:, term.columns[0]]
        # Ranks follow a skewed predictor's bend, and the spline one that grows in the tails.
        own = np.hstack([bend_columns(values), spline_basis(values)[:, 1:]])
        bends = working.weighted(own).T
        left = bends - (bends @ basis.T) @ basis
        is_new = np.sum(left * left, axis=1) > 1e-9 * np.sum(bends * bends, axis=1)
        if not is_new.any():
            continue
        columns = orthonormal(left[is_new])
        gain, free = float(np.sum((columns @ residual) ** 2)), len(rows) - len(basis) - len(columns)
        if free < 1 or gain < _BEND_SHARE * deviance:
            continue
        dispersion = float(residual @ residual) / (len(rows) - len(basis))
        if special.chdtrc(len(columns), gain / dispersion) < bar:
            share, chance = _bend_test(distribution, sample, own[:, is_new], dispersion)
            if share >= _BEND_SHARE and chance < bar:
                found.append(MissingCurve(predictor=term.name, share=share))
    return max(found, key=lambda curve: curve.share, default=None)


def _bend_test(
    distribution: Likelihood, sample: Sample, bends: Floats, least_dispersion: float
) -> tuple[float, float]:
    """The share of the deviance that these columns remove, and the chance of as much.

    The variance is that of the bent model. Under the straight one, a strong bend's own misfit
    would pass for noise, and hide it. But a bend that separates some rows leaves them no variance,
    so the gain must also be large beside the straight model's dispersion.
    """
    bent = replace(sample, X=np.hstack([sample.X, bends]))
    fitter = Fitter(distribution, bent)
    before = fitter.fit(used=np.arange(1 + sample.X.shape[1]), tolerance=CLOSE_FIT).deviance
    after = fitter.fit(tolerance=CLOSE_FIT)
    working = replace(linearised(bent, distribution, after.predictor), X=sample.X)
    left = linear_partial(working, Added(bends, False))
    residual, columns = left.residuals[:, 0], orthonormal(left.residuals[:, 1:].T)
    residual = residual - (columns @ residual) @ columns
    gain, free = before - after.deviance, len(sample) - left.df - len(columns)
    if not (gain > 0 and free > 0 and residual.any()):
        return 0.0, 1.0
    test, each = left.adjustment(Covariance.robust(sample), slice(None)), gain / len(columns)
    plain = float(special.chdtrc(len(columns), gain / least_dispersion))
    return gain / before, max(test.p(each / float(residual @ residual / free)), plain)

"""The one test of whether an effect is nonlinear, for any likelihood and covariance."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from fs_engine.design.sample import Term
from fs_engine.fits.linear import linear_fit
from fs_engine.fits.parametric import ParametricFit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import effect_of, testable_columns
from fs_engine.inference.serial import autocorrelation
from fs_engine.likelihoods.exponential import NegativeBinomial, Poisson
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.splines import nonlinear_columns
from fs_engine.numerics.whitening import whitening_of


def nonlinear_share(fit: ParametricFit, values: Floats, level: float, least: float = 0.0) -> float:
    """The share of the fit's deviance that a curve in `values` removes, on the rows fitted.

    It is 0 unless the curve is significant at `level`, and the share is at least `least`.
    """
    sample, added = fit.inside, Added(nonlinear_columns(values)[fit.rows], False)
    partial = fit.adding(added)
    # The score test needs no refit, and most effects go no further.
    if not effect_of(partial, fit.linear, added, Covariance(), fit.finest_scale).p < level:
        return 0.0
    is_new = testable_columns(partial, fit.linear, added)
    columns = added.columns[:, is_new] @ whitening_of(partial.products[1:, 1:][is_new][:, is_new])
    curved = fit.of_sample(replace(sample, X=np.hstack([sample.X, columns])))
    means = fit.residuals().fitted[fit.rows]
    likelihood = fit.distribution.with_shape_of(sample.y, means, sample.weights)
    before = likelihood.weighted_residual(sample, means)
    after = likelihood.weighted_residual(sample, curved.residuals().fitted)
    deviance, gain = float(before @ before), float(before @ before - after @ after)
    # A curve that separates a few events leaves them no variance, so the gain must also be large
    # for the linear fit's. Persistent errors count as fewer rows: no bandwidth spans a random walk.
    rho = max(0.0, autocorrelation(before)) if sample.in_time_order else 0.0
    ratio, count = gain / fit.scale(Covariance()) ** 2 * (1 - rho) / (1 + rho), columns.shape[1]
    if gain < least * deviance or not special.chdtrc(count, ratio) < level:
        return 0.0
    is_sure = _robust_p(curved, count, gain) < level
    if not is_sure and type(likelihood) is Poisson:  # A few large counts can swamp the variance.
        counts = linear_fit(NegativeBinomial(likelihood.link), sample)
        is_sure = nonlinear_share(counts, values[fit.rows], level) > 0
    return gain / deviance if is_sure else 0.0


def _robust_p(curved: ParametricFit, count: int, gain: float) -> float:
    """Of the deviance that the last `count` columns gain, by Scheffé's bound for their one curve.

    The variance is the curved fit's, since in the linear one's a curve's misfit passes for noise.
    It is taken along the curve alone, so that a shape which rests on one remote row hides nothing.
    """
    sample, k = curved.sample, curved.sample.X.shape[1]
    covariance = Covariance.robust(sample)
    covariance = covariance.usual if curved.distribution.has_unit_dispersion(sample) else covariance
    term = Term("curve", tuple(range(k - count, k)))
    partial = curved.partial(term, curved.added(term))
    slopes = np.linalg.lstsq(partial.products[1:, 1:], partial.products[1:, 0])[0]
    along = linalg.block_diag(1.0, slopes[:, None])
    products = along.T @ partial.products @ along
    if curved.is_exact or not products[1, 1] > 0:
        return 0.0 if curved.is_exact else 1.0
    partial = replace(partial, residuals=partial.residuals @ along, given_products=products)
    test = partial.adjustment(covariance, slice(1))._replace(columns=count)
    return test.p(gain / count / curved.scale(covariance) ** 2)

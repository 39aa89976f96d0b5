"""How likely a power of the response is, when some rows may be outliers.

Each row either follows the model on that scale, or is a stray, unrelated to the predictors:
its logarithm is a draw from a broad Cauchy distribution. Strays are described in the same way for
every power, so the likelihoods can be compared although each power has its own strays. The ordinary
likelihood would choose whichever scale hides the outliers best.
"""

from dataclasses import dataclass

import numpy as np

from fs_engine.families.linear.concentration import improve_fit
from fs_engine.families.linear.start import half
from fs_engine.monitors.transformations.powers import Powers
from fs_engine.numerics.arrays import Flags, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress

_FIRST_SHARE_OF_STRAYS = 0.05  # Only where EM starts: the share is then estimated.
_MOST_EM_STEPS = 40  # Bounds the cost where EM is slow to settle.
_LEAST_EM_GAIN = 0.01  # In log likelihood: small beside the gain that chooses a power.
_LEAST_STRAY_RESIDUAL = 3.0  # In scales. Only 0.3% of normal errors are larger.
_MEDIAN_TO_SD = 1.4826  # One over the normal's upper quartile.
_GAIN_TO_TRANSFORM = 0.25  # In log likelihood: breaks near ties in favour of no transformation.


@dataclass(frozen=True)
class Mixture:
    log_likelihood: float
    """Up to a constant that the powers share."""
    strays: Ints
    """The rows beyond three scales that are more likely strays than not, the furthest first."""


def likeliest(lambdas: list[float], log_likelihoods: list[float]) -> int:
    """A transformation has to gain something: over a narrow range, all powers are the same line."""
    return int(np.argmax(log_likelihoods + _GAIN_TO_TRANSFORM * np.equal(lambdas, 1)))


def fit_mixture(
    columns: Columns, powers: Powers, power: float, subset: Flags, progress: Progress
) -> Mixture:
    """Maximise the likelihood by EM, from the least-squares fit to `subset`.

    The fit, its scale, the share of strays and their centre are estimated. Their width is the
    robust spread of all the logarithms.
    """
    p, n, h = columns.p, columns.n, half(columns.n, columns.p)
    design, response, unit = columns.values[:p], columns.values[p], columns.scales[p]
    logs = powers.log_slopes
    width = _MEDIAN_TO_SD * np.median(np.abs(logs[logs != 0]))
    # Each density's constant and Jacobian, which put both in the units of the response.
    model_terms = powers.log_jacobians(power) - np.log(unit * np.sqrt(2 * np.pi) / design[0])
    stray_terms = -powers.near - powers.far - np.log(np.pi * width)

    fit = LeastSquares.of(columns, subset).scaled_coefficients[0]
    residuals = response - fit @ design
    scale = _MEDIAN_TO_SD * np.partition(np.abs(residuals), h - 1)[h - 1]
    share, centre, last, work = _FIRST_SHARE_OF_STRAYS, 0.0, -np.inf, np.empty((p + 1, p))
    for _ in range(_MOST_EM_STEPS):
        progress(0.0)
        scale = max(scale, columns.finest_scale / unit)
        cauchy = 1 / (1 + ((logs - centre) / width) ** 2)
        modelled = np.log((1 - share) / scale) - 0.5 * (residuals / scale) ** 2 + model_terms
        either = np.logaddexp(modelled, np.log(share * cauchy) + stray_terms)
        weights = np.exp(modelled - either)
        total, log_likelihood = weights.sum(), either.sum()
        # On fewer than half the rows, a tight fit would be a matter of chance or of ties.
        if log_likelihood - last < _LEAST_EM_GAIN or total < max(h - 1, p + 1):
            break
        last, share, roots = log_likelihood, max(1 - total / n, 0.5 / n), np.sqrt(weights)
        centre = np.average(logs, weights=(1 - weights + 1e-12) * cauchy)
        improve_fit(design * roots, residuals * roots, fit, work)
        residuals = response - fit @ design
        scale = np.linalg.norm(residuals * roots) / np.sqrt(total - p)
    strays = np.flatnonzero((weights < 0.5) & (np.abs(residuals) > _LEAST_STRAY_RESIDUAL * scale))
    return Mixture(log_likelihood, strays[np.argsort(-np.abs(residuals[strays]), kind="stable")])

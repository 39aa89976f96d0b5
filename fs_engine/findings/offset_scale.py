"""Whether an offset is an amount that should have been logged."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fs_engine.design import Design
from fs_engine.fits.glm import GlmFit
from fs_engine.likelihoods import likelihood_named
from fs_engine.numerics.arrays import Floats
from fs_engine.result.base import Note
from fs_engine.text import quoted

_DECISIVE_DEVIANCE = 10.0
"""In dispersions: a likelihood ratio of 150 to 1."""


def offset_notes(design: Design) -> Iterator[Note]:
    """An offset that is never negative is suspect, unless it fits far better than its logarithm.

    The two are compared by Poisson's deviance, which asks only for the right mean.
    """
    given, sample = design.roles.of_response, design.sample
    if "exposure" in given or design.outcome.link not in ("log", "cloglog"):
        return
    if sample.offset is None or sample.offset.min() < 0:
        return
    fitted_together = (term for term in design.terms if term.name not in design.spare)
    sample = sample.only(fitted_together).take(sample.offset > 0)
    if len(np.unique(sample.row_offsets)) < 2 or not sample.y.any():
        return

    def fitted(offset: Floats) -> tuple[float, Floats]:
        every_row = np.ones(len(sample), np.bool_)
        fit = GlmFit(likelihood_named("poisson"), replace(sample, offset=offset), every_row)
        means, residuals, _ = fit.residuals()
        return float(residuals @ residuals), means

    (as_given, means), (as_exposure, _) = map(
        fitted, (sample.row_offsets, np.log(sample.row_offsets))
    )
    dispersion = sample.row_weights @ (sample.y - means) ** 2 / means.sum()
    if as_exposure - as_given < _DECISIVE_DEVIANCE * dispersion:
        text = (
            f"Is the offset {quoted(given['offset'])} an amount, and not a logarithm? It is never "
            "negative, and the data do not rule that out. An offset is added to the linear "
            "predictor as it is, so an amount makes the coefficients wrong: if the mean is "
            "proportional to it, give it as `exposure`, and not as `offset`."
        )
        yield Note(code="offset_not_logged", text=text)

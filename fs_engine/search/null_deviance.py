"""The deviance of the model with no predictor, along a search."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.fits.scoring import Fitter
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.search.moves import Moves
from fs_engine.search.steps import trajectory_steps

_CONSTANT_FIT = 1e-4  # In squared standard errors: too little to show in a share explained.


def deviance_about_the_offset(
    distribution: Likelihood, sample: Sample, m: Ints, moves: Moves
) -> Floats:
    """Of each subset under a constant and the offset. That takes a fit, so some steps have NaN."""
    fitter, deviance = Fitter(distribution, sample.only(())), np.full(len(m), np.nan)
    for step in trajectory_steps(m).tolist():
        deviance[step] = fitter.move(moves.subset(int(m[step]), len(sample)), None, _CONSTANT_FIT)
    return np.where(deviance > 1e-10 * deviance[-1], deviance, np.nan)

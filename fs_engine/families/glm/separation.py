"""Refuses data whose outcome the predictors give away."""

from collections.abc import Sequence

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.errors import InputError
from fs_engine.fits.scoring import Fitter, linearised
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.text import listed

_OVERLAP_SHARE = 0.5  # If more rows keep a weight, only a level is separated, which is allowed.


def check_separation(distribution: Likelihood, sample: Sample, names: Sequence[str]) -> None:
    """Refuse data of which a fit can predict most rows exactly. `names` are of the columns."""
    if not distribution.at_edge(sample.y).any():
        return
    some = sample.take(slice(None, None, 1 + len(sample) // 5_000))
    for rows in (some, sample)[len(some) == len(sample) :]:  # Overlap in some rows is overlap.
        fitter = Fitter(distribution, rows)
        working = linearised(rows, distribution, fitter.fit().predictor)
        left = np.asarray(working.weights) > 0
        if left.mean() > _OVERLAP_SHARE or (
            left.sum() > 2 * len(names) and LeastSquares.of(working.columns()).used.all()
        ):
            return
    spreads = fitter.columns.values[1 : len(names) + 1].clip(-10, 10).std(axis=1)
    pull = np.abs(fitter.scaled[1:]) * spreads
    if left.sum() > 2 * len(names) and np.ptp(sample.y[left]) > 0:
        return
    culprits = list(
        dict.fromkeys(name for name, size in zip(names, pull, strict=True) if size > pull.max() / 5)
    )
    raise InputError(
        f"The outcome is separated by {listed(culprits)}: the events can be told from the other "
        "rows without error, so no coefficient is finite. A column that is only known after the "
        "event does this. Leave it out, or add rows.",
        "predictors",
    )

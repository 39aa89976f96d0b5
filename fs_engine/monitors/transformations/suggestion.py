"""Notices when most of the rows that the normal test flags are only a skewed response."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from fs_engine.design import Design
from fs_engine.design.sample import Sample
from fs_engine.families.linear.family import LinearFamily
from fs_engine.families.searching import run_search
from fs_engine.monitors.transformations.likelihood import fit_mixture, likeliest
from fs_engine.monitors.transformations.powers import Powers, family_for
from fs_engine.numerics.arrays import Flags, mask_of
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress, no_progress
from fs_engine.outliers.screening import Screening
from fs_engine.result.fan import SuggestedTransform
from fs_engine.spec import Spec, Start
from fs_engine.spec.monitors import POWERS_TRIED

# Fewer flagged rows than this are taken as outliers, and are not worth a second search.
_LEAST_FLAGGED_ROWS, _LEAST_FLAGGED_SHARE = 5, 0.01
_ROWS_FOR_GUESS = 20_000  # A sample serves, since a search of all rows checks the guess.
_TRIMMED_SHARE = 0.1  # Left out of the guess, so that outliers do not choose the power.


class Suggestion(BaseModel):
    suggested_transform: SuggestedTransform | None = None


def suggest(design: Design, spec: Spec, screening: Screening, progress: Progress) -> Suggestion:
    y, flagged = design.y, len(screening.candidates)
    if flagged < max(_LEAST_FLAGGED_ROWS, _LEAST_FLAGGED_SHARE * len(y)) or screening.is_exact:
        return Suggestion()
    family = family_for(design, None, "transform")
    some = slice(0, None, 1 + len(y) // _ROWS_FOR_GUESS)
    fewer, powers = design.sample.take(some), Powers.of(y[some], family)
    power = _guess(fewer, powers, POWERS_TRIED[family])
    if power == 1:
        return Suggestion()
    z, starts = Powers.of(y, family).values(power), [Start(method=spec.start.method)]
    linear, sample = LinearFamily(), replace(design.sample, y=z)
    search = run_search(linear, sample, starts, spec.test_from, spec.seed, progress, "normal")
    left, kept = len(search.outliers), ~mask_of(search.outliers, len(y))
    subsets = {1.0: ~mask_of(screening.candidates, len(y))[some], power: kept[some]}
    if 2 * left >= flagged or _likelier(fewer, powers, subsets) == 1:
        return Suggestion()
    return Suggestion(
        suggested_transform=SuggestedTransform(family=family, power=power, outliers=left)
    )


def _likelier(sample: Sample, powers: Powers, subsets: dict[float, Flags]) -> float:
    """By the fan's likelihood: a wrong scale also flags fewer rows, when it hides true outliers."""
    log_likelihoods = [
        fit_mixture(
            replace(sample, y=powers.values(power)).columns(), powers, power, kept, no_progress
        ).log_likelihood
        for power, kept in subsets.items()
    ]
    return list(subsets)[likeliest(list(subsets), log_likelihoods)]


def _guess(sample: Sample, powers: Powers, lambdas: list[float]) -> float:
    """Quick: the most likely power on all rows, then without its worst, and once again."""
    values = np.column_stack([powers.values(power) for power in lambdas])
    jacobians = np.array([powers.log_jacobians(power) for power in lambdas])
    columns = Columns.of(sample.X, values[:, 0], values[:, 1:], sample.weights)
    kept, count = np.ones(columns.n, np.bool_), int((1 - _TRIMMED_SHARE) * columns.n)
    for _ in range(3):
        residuals = LeastSquares.of(columns, kept).residuals()
        spreads = np.linalg.norm(residuals[:, kept], axis=1) + np.finfo(np.float64).tiny
        best = np.argmax(jacobians[:, kept].mean(axis=1) - np.log(spreads))
        size = np.abs(residuals[best])
        kept = size <= np.partition(size, count)[count]
    return lambdas[best]

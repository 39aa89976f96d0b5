"""The search of a numeric response with a pile, which an order by residual would fit exactly.

Rows enter in the blind order. No row of a pile is an outlier, and the other rows are judged by a
search of their own, so that lying off the pile counts for nothing.
"""

from dataclasses import replace

import numpy as np

from fs_engine.design.checks import fewest_rows
from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.families.generalised.family import GeneralisedFamily
from fs_engine.families.glm.family import GlmFamily
from fs_engine.families.linear.family import LinearFamily
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Flags
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.outliers.law import Candidates, ErrorLaw
from fs_engine.search.trace import Trace
from fs_engine.spec import Start


class PiledFamily(GlmFamily):
    def orders_blindly(self, sample: Sample, start: Start) -> bool:
        return True

    def search(self, sample: Sample, start: Start, seed: int, progress: Progress) -> Trace:
        trace = super().search(sample, start, seed, progress)
        return replace(trace, fitted_at=None, other_series={})

    def screen(
        self, sample: Sample, trace: Trace, test_from: int | None, seed: int, progress: Progress
    ) -> Candidates:
        return _candidates(LinearFamily(), sample, self.distribution.piles, seed, progress)

    def _enormous(self, sample: Sample, progress: Progress) -> Flags:
        suspects = _candidates(LinearFamily(), sample, self.distribution.piles, 0, progress)
        law = ErrorLaw(suspects.law_sample or sample)
        return law.outliers(suspects, progress) if suspects.flagged.any() else suspects.flagged


class PiledLearner(GeneralisedFamily):
    def __init__(self, learner: Family, distribution: Likelihood) -> None:
        super().__init__(learner)
        self.distribution, self._linear = distribution, PiledFamily(distribution=distribution)

    def screen(
        self, sample: Sample, trace: Trace, test_from: int | None, seed: int, progress: Progress
    ) -> Candidates:
        brief = self._trainer.for_outliers_alone()
        return _candidates(brief, sample, self.distribution.piles, seed, progress)


def _candidates(
    family: Family, sample: Sample, piles: tuple[float, ...], seed: int, progress: Progress
) -> Candidates:
    """Of the rows off the piles. If they are few, by their response alone."""
    is_off = ~np.isin(sample.y, piles)
    others, flagged = sample.take(is_off), np.zeros(len(sample), np.bool_)
    if len(others) < fewest_rows(0) or not np.ptp(others.y):
        return Candidates.none(len(sample))
    columns = others.X.shape[1]
    if len(others) < max(family.rows_needed(columns), 2 * fewest_rows(columns)):
        family, others = LinearFamily(), others.only([])
    if family.has_coefficients:  # A level may lie wholly on the pile.
        others = others.at_full_rank()
    trace = family.search(others, Start(), seed, share_of(progress, 0.0, 0.5))
    candidates = family.screen(others, trace, None, seed, share_of(progress, 0.5, 1.0))
    flagged[is_off] = candidates.flagged
    return Candidates(flagged, candidates.residuals_on, law_sample=others, law_rows=is_off)

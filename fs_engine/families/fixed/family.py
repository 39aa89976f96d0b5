"""A model that is never refitted.

An error of level or slope would make every row and every predictor look wrong. So it is reported
once, as bias. Rows and terms are then judged by a *recalibration*: the linear model of the response
on the fixed model's own predictor.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fs_engine.design.sample import Sample, Term, columns_of
from fs_engine.families.base import Family, Partials
from fs_engine.families.glm.curves import deviance_about_the_offset
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.folds import Fit, HeldOut
from fs_engine.inference.partials import Partial
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.outliers.law import Candidates
from fs_engine.outliers.screening import Screening
from fs_engine.search.trace import Trace
from fs_engine.spec import Start

_SUREST = 1e-6
SCORE = Term("prediction", (0,))


class FixedFamily(Family):
    can_refit = tests_on_predictions = False
    shares_fits = takes_weights = True

    def __init__(self, linear: Family, index: int, terms: Sequence[Term] | None = None) -> None:
        """`index` is its column of a sample's `scores`. `terms` are those with a coefficient."""
        super().__init__(distribution=linear.distribution)
        self.linear, self._index, self.terms = linear, index, terms

    def predicted(self, sample: Sample) -> Floats:
        assert sample.scores is not None
        return sample.scores[:, self._index]

    def recalibration(self, sample: Sample) -> Sample:
        mean = self.predicted(sample)
        if not self.distribution.is_normal:
            # A chance that was rounded to 0 is not infinitely far out.
            highest = 1 - _SUREST if self.distribution.is_share else np.inf
            mean = np.clip(mean, _SUREST * mean.mean(), highest)
        predictor = self.distribution.predictor(mean) - sample.row_offsets
        varies = np.ptp(predictor) > 1e-9 * np.abs(predictor).max()
        return replace(sample, X=predictor[:, None][:, : int(varies)])

    def fit(self, sample: Sample, seed: int, progress: Progress) -> Fit:
        raise TypeError("a fixed model is not fitted")

    def rows_needed(self, columns: int) -> int:
        return self.linear.rows_needed(1)

    def starts(self, start: Start, rows: int) -> list[Start]:
        return [Start(method=start.method)]

    def searches_blindly(self, sample: Sample, start: Start) -> bool:
        return self.linear.searches_blindly(sample, Start(method=start.method))

    def search(self, sample: Sample, start: Start, seed: int, progress: Progress) -> Trace:
        """With coefficients it is the search of the same terms, which gives the data's own."""
        own = self.recalibration(sample) if self.terms is None else sample.only(self.terms)
        trace = self.linear.search(own, start, seed, progress)
        predicted, weights = self.predicted(sample), sample.row_weights
        residual, centred = self.residual(sample, predicted), sample.y - np.median(sample.y)
        loss, errors, mass, total, squares = (
            trace.moves.sums(each)[trace.m]
            for each in (
                residual**2,
                weights * (sample.y - predicted) ** 2,
                weights,
                weights * centred,
                weights * centred**2,
            )
        )
        coefficients, spread = None, squares - total**2 / mass
        if self.terms is not None and trace.coefficients is not None:
            coefficients = np.full((len(trace.m), sample.X.shape[1] + 1), np.nan)
            coefficients[:, np.append(0, columns_of(self.terms) + 1)] = trace.coefficients
        r2 = 1 - errors / np.where(spread > 1e-12 * squares, spread, np.nan)
        if sample.offset is not None:
            r2 = 1 - loss / deviance_about_the_offset(
                self.distribution, sample, trace.m, trace.moves
            )
        return Trace(
            m=trace.m,
            s2=loss / trace.m,
            r2=r2,
            mdr=np.full(len(trace.m), np.nan),
            moves=trace.moves,
            residual_at=lambda step, rows: residual[rows],
            fitted_at=None if self.distribution.is_normal else lambda step, rows: predicted[rows],
            coefficients=coefficients,
        )

    def screen(
        self, sample: Sample, trace: Trace, test_from: int | None, seed: int, progress: Progress
    ) -> Candidates:
        own = self.recalibration(sample)
        trace = self.linear.search(own, Start(), seed, share_of(progress, 0.0, 0.5))
        found = self.linear.screen(own, trace, test_from, seed, share_of(progress, 0.5, 1.0))
        return replace(found, law_sample=found.law_sample or own)

    def without(self, sample: Sample, flagged: Flags, seed: int, progress: Progress) -> Screening:
        return self.linear.without(self.recalibration(sample), flagged, seed, progress)

    def as_reported(self, sample: Sample, found: Screening) -> Screening:
        """With the model's own residuals, and not the recalibration's."""
        predicted = self.predicted(sample)
        own = Screening.of(sample.y, ~found.kept, self.residual(sample, predicted))
        fitted = None if found.fitted is None else predicted
        return found.model_copy(
            update={"residual": own.residual, "scale": own.scale, "fitted": fitted}
        )

    def deletion_search(
        self, sample: Sample, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        return self.linear.deletion_search(self.recalibration(sample), added, start, seed, progress)

    def partial(self, sample: Sample, added: Added, seed: int, progress: Progress) -> Partial:
        return self.linear.partial(self.recalibration(sample), added, seed, progress)

    def partials(self, sample: Sample, covariance: Covariance, seed: int) -> Partials:
        return lambda term, added, told: self.partial(sample, added, seed, told)

    def held_out(self, sample: Sample, fold: Ints, seeds: list[int], training: Flags) -> HeldOut:
        return _Unfitted(self.fit, sample, fold, seeds, training, self.distribution, self._index)


@dataclass(frozen=True)
class _Unfitted(HeldOut):
    index: int = 0

    def predict(self, progress: Progress, terms: Sequence[Term] | None = None) -> Floats:
        assert self.sample.scores is not None
        return self.sample.scores[:, self.index]

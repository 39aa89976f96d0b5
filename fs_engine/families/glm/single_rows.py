"""Single counts or amounts that are too far out for the other rows' distribution."""

from dataclasses import replace

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.fits.base import NormalResiduals
from fs_engine.fits.glm import GlmFit
from fs_engine.fits.scoring import CLOSE_FIT, Fitter
from fs_engine.inference.controls import leverage_on
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Flags
from fs_engine.numerics.odd_rows import is_wild
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.outliers.envelopes import bonferroni_bound

_TRIMMING_QUANTILE = 0.95  # Larger values are capped, so that they cannot pull the first fit.
_MOST_REFITS = 12  # Only a guard: the rounds end when no row returns.


class SingleRows:
    def __init__(self, distribution: Likelihood, sample: Sample) -> None:
        self.fit = GlmFit(distribution, sample, np.ones(len(sample), np.bool_))
        self._fitter, self._sample, self._wild = self.fit.fitter, sample, is_wild(sample.X)

    def trimmed(self) -> Flags:
        """Rows to begin from: the best under a fit that no enormous value can pull."""
        sample, distribution = self._sample, self._fitter.distribution
        rate = sample.y / distribution.shifted(np.ones(len(sample)), sample.offset)
        above_0 = rate[rate > 0]
        cap = np.quantile(above_0, _TRIMMING_QUANTILE, method="lower")
        cap = min(cap, np.quantile(rate, _TRIMMING_QUANTILE, method="higher")) or np.median(above_0)
        capped = replace(sample, y=sample.y * np.minimum(1.0, cap / np.maximum(rate, cap)))
        fit = Fitter(distribution, capped).fit(~self._wild, tolerance=CLOSE_FIT)
        # By the value's size beside the usual, since in a rare outcome every event fits badly.
        size = np.where(self._wild, np.inf, self._fitter.working(fit).loss * (rate > cap))
        return np.asarray(size <= np.quantile(size, _TRIMMING_QUANTILE, method="lower"))

    def outliers(self, kept: Flags, progress: Progress) -> Flags:
        """Take back, round after round, the rows within the Bonferroni bound."""
        n, flagged = len(kept), ~kept | self._wild
        for stage in stages_of(progress, _MOST_REFITS):
            if not flagged.any():
                break
            fit = self.fit.normal_residuals(~flagged)
            assert fit.leverage is not None
            size = np.abs(fit.residual) / np.sqrt(1 + fit.leverage * ~self._wild)
            if (unknown := ~self._wild & self._separated(fit, ~flagged)).any():
                with_them = self.fit.normal_residuals(~flagged | unknown)
                size[unknown] = np.abs(with_them.residual[unknown])
            still = flagged & (size > bonferroni_bound(n, max(n - flagged.sum() - fit.df, 1.0)))
            stage(1.0)
            if np.array_equal(still, flagged):
                break
            flagged = still
        return flagged

    def _separated(self, fit: NormalResiduals, kept: Flags) -> Flags:
        """Rows left out whose mean is near 0 only because those kept have no event like them."""
        fitter, sample = self._fitter, self._sample
        roots = fitter.distribution.working(sample.y, fit.fitted, sample.weights).root
        squares = roots.clip(-1e50, 1e50) ** 2
        usual = squares[kept].mean()
        # The leverage that a row left out would have at the usual weight.
        values = fitter.columns.values[: fitter.columns.p] * np.sqrt(np.where(kept, squares, usual))
        return np.asarray(~kept & (squares < usual / 2) & (leverage_on(values.T, kept) > 1))

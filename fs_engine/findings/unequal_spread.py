"""Whether the tests of independent rows must allow for unequal variances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fs_engine.design.sample import Term
from fs_engine.findings.effects import verdict_of
from fs_engine.fits.base import Fit
from fs_engine.fits.glm import GlmFit
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.effects import Effect, testable_columns
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.whitening import orthonormal

_FALSE_ALARMS = 0.01
_HINT = 1.0
_OVERDISPERSED = 1.1
_CLASSICAL, _HC3 = Covariance(), Covariance("hc3")
_LEAST_DF = 2
"""An HC3 test that rests on so few rows fails whatever the effect."""


@dataclass(frozen=True)
class SpreadCheck:
    kept: Fit
    whole: Fit
    terms: Sequence[Term]
    added: Callable[[Term], Added]
    alpha: float
    progress: Progress

    def matters(self, tries: int, law_has_spread: bool) -> bool:
        """Few rows seldom prove that the spread varies. A hint will do, if a claim rests on it.

        `tries` counts all the model's terms.
        """
        bound = -special.ndtri(_FALSE_ALARMS / max(tries, 1) / 2)
        for term in self.terms:
            score = self._spread_score(term)
            if abs(score) > bound:
                return True
            has_hint = score > _HINT or law_has_spread
            if has_hint and self._is_lost(term) and not self._any_is_outlier_driven:
                return True
        return False

    def _effect(self, fit: Fit, term: Term, covariance: Covariance = _CLASSICAL) -> Effect:
        return fit.test(term, covariance, self.added(term), self.progress)

    def _spread_score(self, term: Term) -> float:
        """By how many standard errors White's variance of the term exceeds the classical one."""
        fit, added = self.kept, self.added(term)
        left = fit.partial(term, added, self.progress)
        testable = testable_columns(left, fit.linear, added.take(fit.rows))
        if not testable.any():
            return 0.0
        basis, residual = orthonormal(left.residuals[:, 1:].T[testable]), left.residuals[:, 0]
        residual = residual - (basis @ residual) @ basis
        if (largest := np.abs(residual).max()) <= 10 * fit.finest_scale:
            return 0.0
        squares, shares = np.square(residual / largest), np.einsum("ij,ij->j", basis, basis)
        # The variance function is wrong, if the rows with most weight are the most dispersed.
        if isinstance(fit, GlmFit) and fit.linear.mean(squares) > _OVERDISPERSED * squares.mean():
            return np.inf
        chance = squares.std() * shares.std() * np.sqrt(len(shares))
        excess = (squares - squares.mean()) @ shares
        return float(excess / chance) if chance else 0.0

    def _is_lost(self, term: Term) -> bool:
        if not self._effect(self.kept, term).p < self.alpha:
            return False
        test = self._effect(self.kept, term, _HC3)
        return bool(test.adjustment and test.adjustment.df > _LEAST_DF and test.p >= self.alpha)

    @cached_property
    def _any_is_outlier_driven(self) -> bool:
        """HC3 would hide that, since outliers inflate their own standard error."""
        return any(
            verdict_of(self._effect(self.kept, term), self._effect(self.whole, term), self.alpha)
            == "outlier_driven"
            for term in self.terms
        )

"""Whether the tests of independent rows must allow for unequal variances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fs_engine.design.sample import Term
from fs_engine.findings.effects import Effect, Tester, verdict_of
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.numerics.progress import Progress

_FALSE_ALARMS = 0.01
_HINT = 1.0
_LEAST_DF = 2
"""An HC3 test that rests on so few rows fails whatever the effect."""


@dataclass(frozen=True)
class SpreadCheck:
    classical: Tester
    """On the rows kept."""
    terms: Sequence[Term]
    added: Callable[[Term], Added]
    alpha: float
    progress: Progress

    @cached_property
    def robust(self) -> Tester:
        return self.classical.under(Covariance("hc3"))

    def matters(self, tries: int, law_has_spread: bool) -> bool:
        """Few rows seldom prove that the spread varies. A hint will do, if a claim rests on it.

        `tries` counts all the model's terms.
        """
        bound = -special.ndtri(_FALSE_ALARMS / max(tries, 1) / 2)
        for term in self.terms:
            score = self.classical.spread_score(term, self.added(term), self.progress)
            if abs(score) > bound:
                return True
            has_hint = score > _HINT or law_has_spread
            if has_hint and self._is_lost(term) and not self._any_is_outlier_driven:
                return True
        return False

    def _effect(self, tester: Tester, term: Term) -> Effect:
        return tester.effect(term, self.added(term), self.progress)

    def _is_lost(self, term: Term) -> bool:
        if not self._effect(self.classical, term).p < self.alpha:
            return False
        test = self._effect(self.robust, term)
        return bool(test.adjustment and test.adjustment.df > _LEAST_DF and test.p >= self.alpha)

    @cached_property
    def _any_is_outlier_driven(self) -> bool:
        """HC3 would hide that, since outliers inflate their own standard error."""
        kept = self.classical
        whole = kept.on(np.ones_like(kept.rows))
        return any(
            verdict_of(self._effect(kept, own), self._effect(whole, own), self.alpha)
            == "outlier_driven"
            for own in self.terms
        )

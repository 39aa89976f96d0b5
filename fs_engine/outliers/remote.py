"""The rows that the outlier test keeps, and that a conclusion must still do without."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Term
from fs_engine.fits.base import Fit
from fs_engine.fits.fixed import FixedFit
from fs_engine.fits.linear import linear_fit
from fs_engine.fits.parametric import ParametricFit
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.verdicts import MATERIAL_FACTOR, differ_by, verdict_of
from fs_engine.numerics.arrays import Flags, Floats, Ints, largest, mask_of
from fs_engine.numerics.odd_rows import has_two_values
from fs_engine.numerics.progress import Progress
from fs_engine.outliers.ends import Cut, far_rows, promising_cuts, two_piece_loss
from fs_engine.outliers.screening import RemoteGroup, rows_of
from fs_engine.result.display import FRAGILE

_HANDFUL = 5  # As many rows as a reader will look up one by one.
_ROWS_FOR_ONE_OF_A_HANDFUL = 25  # In clean data, a larger share often moves a coefficient as far.
_DECIDING_ERRORS = 2.0  # Standard errors. A handful moves under 1% of clean coefficients so far.


@dataclass(frozen=True)
class RemoteSearch:
    whole: Fit
    """To all rows."""
    terms: Sequence[Term]
    alpha: float
    least_rows: int
    progress: Progress

    def ends(self, kept: Flags) -> list[RemoteGroup]:
        """The rows that are far out in a numeric term, and then its ends, the clearest first.

        A group is a whole region, and so may hold outliers too.
        """
        X, is_binary = self.whole.sample.X, has_two_values(self.whole.sample.X)
        numeric = [t for t in self.terms if len(t.columns) == 1 and not is_binary[t.columns[0]]]
        far = [
            RemoteGroup(term=term.name, rows=far_rows(X[:, term.columns[0]])) for term in numeric
        ]
        far = [group for group in far if kept[group.rows].any()]
        kept, cuts = _less(kept, rows_of(far)), list[Cut]()
        while cut := self._next_cut(self._without(kept, cuts), numeric, cuts):
            cuts.append(cut)
        # Another term's end may turn out to have been the cause.
        while idle := [c for c in cuts if not self._is_fragile(self._without(kept, cuts), c.term)]:
            cuts = [cut for cut in cuts if cut is not idle[-1]]
        return far + [RemoteGroup(term=cut.term.name, rows=cut.region) for cut in cuts]

    def handfuls(self, kept: Flags) -> list[RemoteGroup]:
        """For each coefficient, the few rows that decide its verdict, if there are such."""
        fit, groups = self.whole.on(kept), []
        assert isinstance(fit, ParametricFit)
        for term in self.terms:
            self.progress(0.0)
            if len(term.columns) == 1 and len(rows := self._handful(fit, term)):
                groups.append(RemoteGroup(term=term.name, rows=rows))
                fit = fit.on(_less(fit.rows, rows))
        return groups

    def _next_cut(self, fit: Fit, numeric: Sequence[Term], made: Sequence[Cut]) -> Cut | None:
        """An end is cut once, or a curve would be eaten away."""
        linear, cuts = _stand_in(fit), list[Cut]()
        most = fit.rows.sum() - max(self.least_rows, len(fit.rows) / 2)
        for term in numeric:
            self.progress(0.0)
            ends = {end for cut in made if cut.term == term for end in cut.ends}
            cuts += promising_cuts(linear, term, len(numeric), ends)
        cuts = sorted((c for c in cuts if len(c.rows) <= most), key=lambda c: c.rank, reverse=True)
        for term in dict.fromkeys(cut.term for cut in cuts):
            cut = self._best(linear, [cut for cut in cuts if cut.term == term])
            # What bends a line may be a curve that a learner fits, so its verdict must change too.
            if cut and (
                fit is linear or self._is_fragile(self._without(fit.rows, [cut]), term, fit)
            ):
                return cut
        return None

    def _best(self, fit: ParametricFit, cuts: Sequence[Cut]) -> Cut | None:
        """Of one term's cuts that are significant and change its verdict, the best fitting."""
        term, passed = cuts[0].term, list[tuple[float, Cut]]()
        place = int(fit.places(term)[0])
        whole = fit.coefficient(place, self._usual)
        for cut in cuts:
            self.progress(0.0)
            without = fit.near(_less(fit.rows, cut.rows)).coefficient(place, self._usual)
            if (
                (whole and without)
                and differ_by(MATERIAL_FACTOR, whole.estimate, without.estimate)
                and self._is_fragile(without.fit, term, fit)
                and (loss := two_piece_loss(cut, whole, without, self.alpha)) is not None
            ):
                passed.append((loss, cut))
                if cut.is_apart:
                    break
        return min(passed, key=lambda pair: pair[0])[1] if passed else None

    def _handful(self, fit: ParametricFit, term: Term) -> Ints:
        """Rows whose removal would make an effect significant are not picked by their response:
        among heavy tails that would make one out of noise. Nor are a bounded response's rows."""
        place, none = int(fit.places(term)[0]), np.empty(0, np.int64)
        usual, overall = fit.coefficient(place, self._usual), self.whole
        if not (usual and usual.p < self.alpha):
            return none
        most = min(_HANDFUL, max(fit.working.rows // _ROWS_FOR_ONE_OF_A_HANDFUL, 1))
        strict = self._robust.strict
        if (
            fit is not overall
            and verdict_of(fit.test(term, self._usual), overall.test(term, self._usual), self.alpha)
            == "masked"
            and not fit.test(term, strict).p < self.alpha
        ):  # The strict test may rest on the next rows out, which leverage alone can pick.
            order = _largest(np.abs(usual.pull) * fit.rows, most)
            for count in range(1, most + 1):
                if (
                    fit.near(_less(fit.rows, order[:count])).test(term, strict).p
                    < self.alpha / most
                ):
                    return order[:count]
        if fit.distribution.is_bounded(fit.sample):
            return none
        room = np.where(fit.rows, 1 - fit.leverage, np.inf).clip(1e-9)
        changes = usual.unit * usual.pull * fit.working_residual / room
        for towards in (changes, -changes):
            order = _largest(towards, most)
            # Rows that hide each other move it further together than their changes add up to.
            for count in (np.flatnonzero(np.cumsum(towards[order]) > usual.error) + 1).tolist():
                without = fit.near(_less(fit.rows, order[:count])).coefficient(place, self._usual)
                if (
                    without
                    and abs(without.estimate - usual.estimate) > _DECIDING_ERRORS * without.error
                    and self._is_fragile(without.fit, term, fit)
                ):
                    return order[:count]
        return none

    def _is_fragile(self, fewer: Fit, term: Term, more: Fit | None = None) -> bool:
        """By default against all rows."""
        fits = fewer, more or self.whole
        without, overall = (fit.test(term, self._usual, None, self.progress) for fit in fits)
        return verdict_of(without, overall, self.alpha) in FRAGILE

    def _without(self, kept: Flags, cuts: Sequence[Cut]) -> Fit:
        rows = _less(kept, np.concatenate([np.empty(0, np.int64), *(cut.region for cut in cuts)]))
        return self._fits.setdefault(np.packbits(rows).tobytes(), self.whole.on(rows))

    @cached_property
    def _fits(self) -> dict[bytes, Fit]:
        return {}

    @cached_property
    def _robust(self) -> Covariance:
        return Covariance.robust(self.whole.sample)

    @property
    def _usual(self) -> Covariance:
        return self._robust.usual


def _stand_in(fit: Fit) -> ParametricFit:
    """A linear model of the same rows. For a fixed model, it is of what that misses."""
    if isinstance(fit, ParametricFit):
        return fit
    sample, distribution = fit.sample, fit.distribution
    if isinstance(fit, FixedFit):
        predictor = distribution.predictor(fit.residuals().fitted)
        is_normal = distribution.is_normal
        sample = (
            replace(sample, y=sample.y - predictor)
            if is_normal
            else replace(sample, offset=predictor)
        )
    return linear_fit(distribution, sample).on(fit.rows)


def _less(kept: Flags, rows: Ints) -> Flags:
    return kept & ~mask_of(rows, len(kept))


def _largest(values: Floats, count: int) -> Ints:
    """Their positions, the largest first."""
    rows = largest(values, count)
    return rows[np.argsort(-values[rows], kind="stable")]

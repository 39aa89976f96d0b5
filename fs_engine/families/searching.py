"""A main search with its outliers, from one start or the best supported of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.sampling import seed_for
from fs_engine.outliers.envelopes import MDR_LEVELS, mdr_envelopes, truncation_factor
from fs_engine.outliers.law import Candidates, ErrorLaw
from fs_engine.outliers.screening import Screening
from fs_engine.outliers.sequential import overfit
from fs_engine.search.consensus import most_typical
from fs_engine.search.trace import Trace
from fs_engine.spec import Errors, Start

_SEARCHED, _SCREENED = 0.8, 0.95
# Shares of an earlier start's candidates in which a later start's may differ: to begin from its
# outcome, and, if they hold all its outliers, to take that outcome as it is.
_ALIKE, _SAME = 0.75, 0.25


@dataclass(frozen=True, kw_only=True)
class Search(Trace):
    """A main search and its outliers. An undefined number is NaN."""

    screening: Screening
    outliers_by_start: tuple[Ints, ...]
    as_published: bool
    """Whether the outlier test made no allowance for overfit."""

    @property
    def outliers(self) -> Ints:
        return self.screening.outliers

    @property
    def signal_step(self) -> int | None:
        return self.screening.signal_step

    @property
    def start(self) -> Ints:
        return self.moves.start

    @property
    def msr(self) -> Floats:
        return np.asarray(self.other_series.get("msr", np.full(len(self.m), np.nan)), np.float64)

    @cached_property
    def s2_rescaled(self) -> Floats:
        return self.s2 / truncation_factor(self.m, self.m[-1])

    @cached_property
    def entry_step(self) -> Ints:
        return self.moves.entry_steps(int(self.m[-1]))

    @cached_property
    def envelopes(self) -> dict[float, Floats]:
        """Quantiles of `mdr` in clean data, by level. Empty for a model that has none."""
        return self.envelopes_at(self.m)

    def envelopes_at(self, m: Ints) -> dict[float, Floats]:
        if self.parameters is None:
            return {}
        n = int(self.m[-1])
        raised = 1.0 if self.as_published else overfit(m, n, self.parameters)
        return dict(zip(MDR_LEVELS, raised * mdr_envelopes(m, n, self.parameters), strict=True))

    def subset(self, m: int) -> Ints:
        """The rows in the subset of size m."""
        return np.flatnonzero(self.moves.subset(m, int(self.m[-1])))


def run_search(
    family: Family,
    sample: Sample,
    starts: Sequence[Start],
    test_from: int | None,
    seed: int,
    progress: Progress,
    errors: Errors = "fitted",
) -> Search:
    """Search from each start, and return the one whose outliers agree best with the others'."""
    judge = _Judge(family, sample, errors, test_from)
    found: list[Screening] = []
    traces: dict[int, Trace] = {}
    for index, start in enumerate(starts):
        own = share_of(progress, index / len(starts), (index + 1) / len(starts))
        own_seed = seed_for(seed, index)
        trace = family.search(sample, start, own_seed, share_of(own, 0, _SEARCHED))
        candidates = family.screen(
            sample, trace, test_from, own_seed, share_of(own, _SEARCHED, _SCREENED)
        )
        screening = judge(candidates, own_seed, share_of(own, _SCREENED, 1))
        if not any(
            np.array_equal(screening.outliers, each.outliers)
            and np.array_equal(screening.taken_back, each.taken_back)
            for each in found
        ):
            traces[index] = trace
        found.append(screening)
        del trace, candidates  # A repeat is not held in memory through the next search.
    progress(1.0)
    outliers = tuple(each.outliers for each in found)
    typical = outliers[most_typical(outliers)]
    agreeing = [index for index, own in enumerate(outliers) if np.array_equal(own, typical)]
    best = agreeing[most_typical([found[index].candidates for index in agreeing])]
    return Search(
        **vars(traces[best]),
        screening=found[best],
        outliers_by_start=outliers,
        as_published=test_from is not None,
    )


def outliers_from(
    family: Family,
    sample: Sample,
    start: Start,
    test_from: int | None,
    seed: int,
    progress: Progress,
    errors: Errors,
) -> Ints:
    """Those of one search, without the fits that only its other figures need."""
    judge, seed = _Judge(family, sample, errors, test_from), seed_for(seed, 0)
    searching, screening, judging = stages_of(progress, 3)
    trace = family.for_outliers_alone().search(sample, start, seed, searching)
    candidates = family.screen(sample, trace, test_from, seed, screening)
    return np.flatnonzero(judge.outliers(candidates, judging))


def with_error_shape(sample: Sample, found: Screening) -> Screening:
    shape = None if found.is_exact or found.fitted is not None else ErrorLaw(sample).shape(found)
    return found.model_copy(update={"errors": shape})


class _Judge:
    """Turns each start's candidates into outliers, and only once for those that agree."""

    def __init__(
        self, family: Family, sample: Sample, errors: Errors, test_from: int | None
    ) -> None:
        self._family, self._sample = family, sample
        self._judged: list[tuple[Flags, Screening]] = []
        self._law = ErrorLaw(sample) if errors == "fitted" and test_from is None else None

    def outliers(self, candidates: Candidates, progress: Progress) -> Flags:
        flagged = candidates.flagged
        certain = flagged & False if candidates.certain is None else candidates.certain
        if not (self._law and (flagged & ~certain).any()):
            return flagged
        law = ErrorLaw(candidates.law_sample) if candidates.law_sample else self._law
        return certain | law.outliers(candidates, progress)

    def __call__(self, candidates: Candidates, seed: int, progress: Progress) -> Screening:
        flagged, found = candidates.flagged, None
        for earlier, outcome in self._judged:
            differing, size = np.sum(candidates.flagged != earlier), earlier.sum()
            if not differing or (self._law and differing <= _ALIKE * size):
                # What the law took back from nearly the same rows, it would take back again.
                flagged = flagged & ~(earlier & outcome.kept)
                if differing <= _SAME * size and flagged[outcome.outliers].all():
                    found = outcome
                    break
        if found is None:
            left = replace(candidates, flagged=flagged)
            flagged = self.outliers(left, share_of(progress, 0.0, 0.3))
            fit = self._family.fitted(self._sample, seed).on(~flagged)
            found = Screening.of(fit, fit.residuals(share_of(progress, 0.3, 1.0)))
            self._judged.append((candidates.flagged, found))
        own = {
            "signal_step": candidates.signal_step if len(found.outliers) else None,
            "test_from": candidates.test_from,
            "taken_back": np.flatnonzero(candidates.flagged & found.kept),
        }
        return found.model_copy(update=own)

"""A main search with its outliers, from one start or the best supported of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.numerics.sampling import seed_for
from fs_engine.outliers.envelopes import MDR_LEVELS, mdr_envelopes, truncation_factor
from fs_engine.outliers.screening import Screening
from fs_engine.search.consensus import most_typical
from fs_engine.search.trace import Trace
from fs_engine.spec import Start

_SEARCH_SHARE = 0.8


@dataclass(frozen=True, kw_only=True)
class Search(Trace):
    """A main search and its outliers. An undefined number is NaN."""

    screening: Screening
    outliers_by_start: tuple[Ints, ...]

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
        if self.parameters is None:
            return {}
        envelopes = mdr_envelopes(self.m, int(self.m[-1]), self.parameters)
        return dict(zip(MDR_LEVELS, envelopes, strict=True))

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
) -> Search:
    """Search from each start, and return the one whose outliers agree best with the others'."""
    found: list[Ints] = []
    distinct: dict[int, tuple[Trace, Screening]] = {}
    for index, start in enumerate(starts):
        own = share_of(progress, index / len(starts), (index + 1) / len(starts))
        own_seed = seed_for(seed, index)
        trace = family.search(sample, start, own_seed, share_of(own, 0, _SEARCH_SHARE))
        screening = family.screen(
            sample, trace, test_from, own_seed, share_of(own, _SEARCH_SHARE, 1)
        )
        if not any(np.array_equal(screening.outliers, earlier) for earlier in found):
            distinct[index] = trace, screening
        found.append(screening.outliers)
        del trace  # A repeat is not held in memory through the next search.
    trace, screening = distinct[most_typical(found)]
    return Search(**vars(trace), screening=screening, outliers_by_start=tuple(found))

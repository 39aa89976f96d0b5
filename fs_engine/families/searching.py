"""A main search with its outliers, from one start or the best supported of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Sample, Term
from fs_engine.errors import InputError
from fs_engine.families.base import Family
from fs_engine.fits.base import Fit
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.sampling import seed_for
from fs_engine.numerics.vectors import smallest
from fs_engine.outliers.envelopes import MDR_LEVELS, mdr_envelopes, truncation_factor
from fs_engine.outliers.law import Candidates, ErrorLaw
from fs_engine.outliers.remote import RemoteSearch
from fs_engine.outliers.screening import RemoteGroup, Screening, rows_of
from fs_engine.outliers.sequential import overfit
from fs_engine.search.consensus import most_typical
from fs_engine.search.trace import Trace
from fs_engine.spec import Errors, Start

# Shares of the time, for progress alone: of one start's, and of the whole search's.
_SEARCHED, _SCREENED, _JUDGED = 0.8, 0.95, 0.95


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
    def remote(self) -> Ints:
        return self.screening.remote

    @property
    def set_aside(self) -> Ints:
        """The outliers and the remote rows."""
        return np.flatnonzero(~self.screening.kept)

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
    law, judged = _law(sample, errors, test_from), dict[bytes, Flags]()
    outcomes: list[tuple[Flags, Candidates]] = []
    traces: dict[int, Trace] = {}
    searching = share_of(progress, 0.0, _JUDGED)
    for index, (start, stage) in enumerate(
        zip(starts, stages_of(searching, len(starts)), strict=True)
    ):
        trace, candidates = _screened(
            family, sample, start, test_from, seed_for(seed, index), stage
        )
        # The same candidates get the same answer, and the first start to reach it stands for all.
        if (key := np.packbits(candidates.flagged).tobytes()) not in judged:
            judged[key] = _outliers(law, candidates, share_of(stage, _SCREENED, 1.0))
            traces[index] = trace
        outcomes.append((judged[key], replace(candidates, residuals_on=None)))
        del trace, candidates  # A repeat is not held in memory through the next search.
    outliers = tuple(np.flatnonzero(flagged) for flagged, _ in outcomes)
    typical = outliers[most_typical(outliers)]
    agreeing = [index for index, rows in enumerate(outliers) if np.array_equal(rows, typical)]
    best = agreeing[most_typical([np.flatnonzero(outcomes[i][1].flagged) for i in agreeing])]
    flagged, candidates = outcomes[best]
    fit = family.fitted(sample, seed_for(seed, best)).on(~flagged)
    screening = _screening(fit, [], candidates, share_of(progress, _JUDGED, 1.0))
    progress(1.0)
    return Search(
        **vars(traces[best]),
        screening=screening,
        outliers_by_start=outliers,
        as_published=test_from is not None,
    )


def with_remote_rows(
    family: Family,
    sample: Sample,
    terms: Sequence[Term],
    search: Search,
    alpha: float,
    seed: int,
    progress: Progress,
    errors: Errors = "fitted",
) -> Search:
    """The search with its remote rows set aside too, and its outliers judged without them.

    A handful that decides a coefficient are outliers if normal theory flags them: the error
    distribution may not take those back.
    """
    first, n, whole = search.screening, len(sample), family.fitted(sample, seed)
    least = family.rows_needed(sample.X.shape[1])
    remote = RemoteSearch(whole.for_tests, terms, alpha, least, share_of(progress, 0.0, 0.0))
    groups = remote.ends(first.kept)
    is_remote = mask_of(rows_of(groups), n)
    flagged, suspects = ~first.kept, mask_of(first.candidates, n)
    is_revised = errors == "fitted" and not search.as_published
    if groups and is_revised and family.has_coefficients:  # They had bent the first test's fit.
        residual = whole.on(first.kept & ~is_remote).residuals().values[~is_remote]
        others, stage = sample.take(~is_remote).at_full_rank(), share_of(progress, 0.0, 0.8)
        again = screened_again(family, others, residual, None, seed, stage, errors)
        flagged[~is_remote], suspects[~is_remote] = again
    if is_revised and family.is_straight and (suspects & ~flagged).any():
        flagged[remote.decisive(~flagged & ~is_remote, suspects)] = True
    groups += remote.handfuls(~flagged & ~is_remote)
    groups = [
        group.model_copy(update={"rows": group.rows[~flagged[group.rows]]}) for group in groups
    ]
    is_remote = mask_of(rows_of(groups), n)
    if not groups and np.array_equal(~flagged, first.kept):
        return search
    robust = whole.on(~flagged & ~is_remote)
    candidates = Candidates(suspects, None, first.signal_step, first.test_from)
    screening = _screening(robust, groups, candidates, share_of(progress, 0.8, 1.0))
    # The starts still differ on the rows that were not judged anew.
    is_settled = is_remote | (flagged != ~first.kept)
    by_start = tuple(
        np.flatnonzero(np.where(is_settled, flagged, mask_of(rows, n)))
        for rows in search.outliers_by_start
    )
    return replace(search, screening=screening, outliers_by_start=by_start)


def screened_again(
    family: Family,
    sample: Sample,
    residual: Floats,
    test_from: int | None,
    seed: int,
    progress: Progress,
    errors: Errors,
) -> tuple[Flags, Flags]:
    """The outliers and the candidates of a changed model or sample, by one brief search.

    It starts from the rows of least `residual`, so that no difference is due to the start.
    """
    if family.distribution.is_bounded(sample):
        return np.zeros(len(sample), np.bool_), np.zeros(len(sample), np.bool_)
    count = len(sample) // (2 if family.tests_on_predictions else 3)  # A learner begins at half.
    start = Start.model_construct(rows=np.flatnonzero(smallest(np.abs(residual), count)).tolist())
    try:
        family.check_start(sample, start.rows or [])
    except InputError:  # They are too few, or lack a level.
        start = Start()
    if family.orders_blindly(sample, Start()):  # The best rows would be of one outcome.
        start = Start()
    brief, law = family.for_outliers_alone(), _law(sample, errors, test_from)
    _, candidates = _screened(brief, sample, start, test_from, seed_for(seed, 0), progress)
    return _outliers(law, candidates, share_of(progress, _SCREENED, 1.0)), candidates.flagged


def with_error_shape(sample: Sample, screening: Screening) -> Screening:
    has_shape = not screening.is_exact and screening.fitted is None
    shape = ErrorLaw(sample).shape(screening) if has_shape else None
    return screening.model_copy(update={"errors": shape})


def _screening(
    fit: Fit, remote: Sequence[RemoteGroup], candidates: Candidates, progress: Progress
) -> Screening:
    """By the robust fit, with what the normal-theory test had said."""
    screening = Screening.of(fit, fit.residuals(progress), remote)
    return screening.model_copy(
        update={
            "signal_step": candidates.signal_step if len(screening.outliers) else None,
            "test_from": candidates.test_from,
            "taken_back": np.setdiff1d(np.flatnonzero(candidates.flagged), screening.outliers),
        }
    )


def _screened(
    family: Family,
    sample: Sample,
    start: Start,
    test_from: int | None,
    seed: int,
    progress: Progress,
) -> tuple[Trace, Candidates]:
    trace = family.search(sample, start, seed, share_of(progress, 0.0, _SEARCHED))
    screening = share_of(progress, _SEARCHED, _SCREENED)
    return trace, family.screen(sample, trace, test_from, seed, screening)


def _law(sample: Sample, errors: Errors, test_from: int | None) -> ErrorLaw | None:
    return ErrorLaw(sample) if errors == "fitted" and test_from is None else None


def _outliers(law: ErrorLaw | None, candidates: Candidates, progress: Progress) -> Flags:
    if not (law and candidates.flagged.any()):
        return candidates.flagged
    law = ErrorLaw(candidates.law_sample) if candidates.law_sample else law
    return law.outliers(candidates, progress)

"""Finds what a set of a design's rows shares, beyond what its own definition makes it share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fs_engine.design import Design, Term
from fs_engine.findings.segments.rules import MARGIN, Menu, Pool, best_rule
from fs_engine.findings.segments.traits import Clause, traits_of
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.sampling import seed_for, some_of
from fs_engine.result.segments import RowSet, Segment
from fs_engine.tables import Table

_LEAST_ROWS = 3
_MOST_OF_SET = 500
_MOST_OTHERS = 5_000
_SMALLEST_STRATUM = 10


@dataclass(frozen=True, eq=False)
class Describer:
    """A rule is chosen on a sample of a large table, and then counted on every row."""

    table: Table
    design: Design
    seed: int

    def segments(
        self, of: RowSet, positions: Ints, fitted: Floats | None, term: Term | None = None
    ) -> list[Segment]:
        """One, or none. `fitted` is given where it decides which rows can be far from the fit."""
        n = len(self.design.y)
        if not _LEAST_ROWS <= len(positions) < n or self._menu is None:
            return []
        in_set = mask_of(positions, n)
        clauses = self._rule(in_set, fitted, term)
        if not clauses:
            return []
        met = np.all([own.holds(self.design.rows) for own in clauses], axis=0)
        matching, others = int(met[positions].sum()), n - len(positions)
        others_matching = int(met.sum()) - matching
        if matching / len(positions) - others_matching / others < MARGIN:
            return []
        return [
            Segment(
                of=of,
                predictor=term and term.name,
                conditions=[own.record() for own in clauses],
                row_count=len(positions),
                matching=matching,
                others=others,
                others_matching=others_matching,
            )
        ]

    def _rule(self, in_set: Flags, fitted: Floats | None, term: Term | None) -> list[Clause]:
        design, menu, sample = self.design, self._menu, self.design.sample
        assert menu
        random = np.random.default_rng(seed_for(self.seed, "rows of a set"))
        own = some_of(np.flatnonzero(in_set), _MOST_OF_SET, random)
        positions = np.append(own, self._sampled[~in_set[self._sampled]])
        is_own, rows = in_set[positions], design.rows[positions]
        given = [] if fitted is None else [fitted[positions]]
        if term is not None:
            given += list(self._leverage(term, positions).T)
            given += [] if sample.weights is None else [sample.weights[positions]]
        pool = Pool(rows, menu.codes(rows), is_own, _chance(is_own, given), len(own))
        barred = () if term is None else term.sources
        if sample.clusters is None:
            return best_rule(menu.without(barred), pool)
        # One borrower's rows share all of that borrower's traits, so they count as one.
        sizes = np.bincount(sample.clusters[own])
        by_cluster = replace(pool, draws=float(len(own) ** 2 / (sizes @ sizes)))
        but_cluster = {each.values.name for each in menu.traits} - {str(design.roles.cluster)}
        return best_rule(menu.without(barred), by_cluster) or best_rule(
            menu.without({*barred, *but_cluster}), pool
        )

    @cached_property
    def _sampled(self) -> Ints:
        random = np.random.default_rng(seed_for(self.seed, "segments"))
        return some_of(np.arange(len(self.design.y)), _MOST_OTHERS, random)

    @cached_property
    def _menu(self) -> Menu | None:
        traits = traits_of(self.table, self.design, self._sampled)
        return Menu(traits) if traits else None

    @cached_property
    def _contrasts(self) -> Floats:
        """Times `X`, each column less its fit on the others, up to a scale and a constant."""
        X = self.design.X[self._sampled]
        spread = np.ptp(X, axis=0)
        spread[spread == 0] = 1.0
        X = (X - X.mean(axis=0)) / spread
        return np.asarray(np.linalg.inv(X.T @ X + 1e-9 * np.eye(len(spread))) / spread[:, None])

    def _leverage(self, term: Term, positions: Ints) -> Floats:
        """What, beside its residual, decides how far a row moves the term's coefficients."""
        return np.asarray(self.design.X[positions] @ self._contrasts[:, term.columns])


def _chance(in_set: Flags, given: Sequence[Floats]) -> Floats:
    """Weights under which the rows are distributed over each of `given` as the set is.

    The strata double in size from both ends, since such a set lies in the tails.
    """
    n = len(in_set)
    ends = _SMALLEST_STRATUM * 2 ** np.arange(max(int(np.log2(n / _SMALLEST_STRATUM)), 0))
    places = np.unique([*ends, n // 2, *(n - ends)])
    strata = [np.searchsorted(np.sort(own)[places], own, "right") for own in given]
    weights = np.ones(n)
    for stratum in strata * min(len(strata), 3):  # Raking, which one pass settles for one.
        totals = np.bincount(stratum, weights)
        weights *= (np.bincount(stratum, in_set) / np.where(totals > 0, totals, 1.0))[stratum]
    return np.asarray(weights / weights.sum())

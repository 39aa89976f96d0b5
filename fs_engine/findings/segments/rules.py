"""The search for the rule that best tells a set's rows from the others.

A rule's evidence is the exponent of Chernoff's bound on the chance that it fits so many of the set.
Each condition is charged the logarithm of the number of conditions that it was chosen from, over
`CHANCE`. By the union bound, rows drawn by chance then pay for any rule, of any length, less often
than exp(CHANCE) - 1.
"""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from fs_engine.findings.segments.traits import Clause, Trait, rounded
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.compiled import kernel

CHANCE = 0.01
MARGIN = 1 / 3
"""By which the share of the set that meets a rule must exceed that of the other rows."""
_MOST_CONDITIONS = 3
_BEAM = 3
_AS_GOOD = 2.0
"""The evidence that a rounder threshold may lose: a likelihood interval of about 95%."""

Rule = tuple[int, ...]
"""Indices into a menu."""


@kernel
def _add_to_bins(totals: Floats, codes: Ints, rows: Ints, weights: Floats) -> None:
    for own in codes:
        for row in rows:
            totals[own[row]] += weights[row]


def warm_up() -> None:
    """Compile the kernel, or load it from the cache."""
    _add_to_bins(np.zeros(1), np.zeros((1, 1), np.int64), np.zeros(1, np.int64), np.zeros(1))


class Menu:
    """Every condition on some traits, over one run of bins."""

    def __init__(self, traits: Sequence[Trait]) -> None:
        self.traits = traits
        self.starts = np.cumsum([0, *(own.bins + 1 for own in traits)])
        self.options = [(i, *option) for i, own in enumerate(traits) for option in own.options]
        self.trait_of = np.array([option[0] for option in self.options])
        spans = np.array([traits[i].span(relation, mark) for i, relation, mark in self.options])
        self._has_hole = spans[:, 2] >= 0
        self._first, self._stop, self._hole = spans.T + self.starts[self.trait_of]
        self.cost = np.log(len(traits) * np.bincount(self.trait_of)[self.trait_of] / CHANCE)

    def without(self, columns: Collection[str]) -> "Menu":
        """These columns' conditions cost more than any evidence."""
        is_barred = np.array([own.values.name in columns for own in self.traits])
        menu = copy(self)
        menu.cost = np.where(is_barred[self.trait_of], np.inf, self.cost)
        return menu

    def codes(self, rows: Ints) -> Ints:
        """A row for each trait, of the bins that these rows are in."""
        codes: Ints = np.array([own.codes[rows] for own in self.traits]) + self.starts[:-1, None]
        return codes

    def totals(self, codes: Ints, chosen: Flags, weights: Floats) -> Floats:
        """For each condition, the weight of the chosen rows that meet it."""
        by_bin, rows = np.zeros(self.starts[-1]), np.flatnonzero(chosen & (weights > 0))
        _add_to_bins(by_bin, codes, rows, weights)
        below = np.append(0.0, by_bin.cumsum())
        return np.asarray(
            below[self._stop] - below[self._first] - self._has_hole * by_bin[self._hole]
        )

    def meets(self, codes: Ints, rule: Rule) -> Flags:
        met = np.ones(codes.shape[1], np.bool_)
        for index in rule:
            own = codes[self.trait_of[index]]
            met &= (own >= self._first[index]) & (own < self._stop[index])
            met &= own != self._hole[index]
        return met

    def clause(self, index: int) -> Clause:
        trait, relation, mark = self.options[index]
        own = self.traits[trait]
        return Clause(own, relation, None if relation == "missing" else own.marks[mark])


@dataclass(frozen=True, eq=False)
class Pool:
    """The set's rows and others, or a sample of each."""

    rows: Ints
    """Of the table."""
    codes: Ints
    in_set: Flags
    chance: Floats
    """Each row's share of the set's rows, if they were drawn by chance. It adds up to 1."""
    draws: float
    """How many independent rows the set is worth."""

    @cached_property
    def size(self) -> int:
        return int(self.in_set.sum())

    def evidence(self, matching: ArrayLike, expected: ArrayLike) -> Floats:
        """From how many of the set meet a rule, and the share that would by chance."""
        share, chance = np.divide(matching, self.size), np.clip(expected, 1e-300, 1 - 1e-12)
        counts, terms = (share > chance) & (share >= MARGIN), np.zeros((2, *np.shape(share)))
        rel_entr(share, chance, out=terms[0, ...], where=counts)
        rel_entr(1 - share, 1 - chance, out=terms[1, ...], where=counts)
        return np.asarray(self.draws * terms.sum(axis=0))

    def evidence_of(self, met: Flags) -> float:
        return float(self.evidence(np.count_nonzero(met & self.in_set), self.chance[met].sum()))


def best_rule(menu: Menu, pool: Pool) -> list[Clause]:
    """By a beam search. Empty if no rule pays for its conditions."""

    def extended(rule: Rule) -> dict[Rule, float]:
        """The best few with one more condition, each on another column, and their net evidence."""
        met = menu.meets(pool.codes, rule)
        evidence = pool.evidence(
            menu.totals(pool.codes, met, pool.in_set.astype(np.float64)),
            menu.totals(pool.codes, met, pool.chance),
        )
        net = evidence - menu.cost - menu.cost[list(rule)].sum()
        # A condition must tell more than the rule without it, or it only takes up the beam.
        order = np.flatnonzero((evidence > pool.evidence_of(met) + _AS_GOOD) & np.isfinite(net))
        order = order[np.argsort(-net[order], kind="stable")]
        firsts = np.sort(np.unique(menu.trait_of[order], return_index=True)[1])[:_BEAM]
        return {tuple(sorted((*rule, int(own)))): float(net[own]) for own in order[firsts]}

    found: dict[Rule, float] = {(): 0.0}
    beam: list[Rule] = [()]
    for _ in range(_MOST_CONDITIONS):
        longer = {rule: net for shorter in beam for rule, net in extended(shorter).items()}
        beam = sorted(longer, key=lambda rule: -longer[rule])[:_BEAM]
        found |= longer
    best = max(found, key=found.__getitem__)
    for left_out in best:  # The first conditions were chosen before the later ones were known.
        rest = tuple(own for own in best if own != left_out)
        found[rest] = pool.evidence_of(menu.meets(pool.codes, rest)) - sum(menu.cost[list(rest)])
        found |= extended(rest)
    clauses = [menu.clause(index) for index in max(found, key=found.__getitem__)]
    for index, clause in enumerate(clauses):
        if clause.relation in (">=", "<"):
            others = [own.holds(pool.rows) for own in clauses if own is not clause]
            clauses[index] = _polished(
                clause, np.all([np.ones_like(pool.in_set), *others], 0), pool
            )
    return clauses


def _polished(clause: Clause, others: Flags, pool: Pool) -> Clause:
    """With the roundest threshold that is about as good as the best, on or off the bins' edges."""
    values = clause.trait.values.gather(pool.rows)
    places = np.flatnonzero(others & values.is_not_null().to_numpy())
    ticks = values.gather(places).to_physical().to_numpy()
    order = np.argsort(ticks, kind="stable")
    places, cuts = places[order], np.flatnonzero(np.diff(ticks[order])) + 1
    if not len(cuts):
        return clause
    below = [np.cumsum(own[places]) for own in (pool.in_set, pool.chance)]
    sums = [own[cuts - 1] if clause.relation == "<" else own[-1] - own[cuts - 1] for own in below]
    evidence = pool.evidence(*sums)
    tried = (
        replace(clause, value=value)
        for value in rounded(values[int(places[cuts[evidence.argmax()]])])
    )
    good = evidence.max() - _AS_GOOD
    return next(own for own in tried if pool.evidence_of(others & own.holds(pool.rows)) >= good)

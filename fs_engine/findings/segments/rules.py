"""The search for the rule that best tells a set's rows from the others.

A rule's evidence is the exponent of Chernoff's bound on the chance that it fits so many of the set.
Each condition is charged the logarithm of the number of conditions that it was chosen from, over
`FALSE_RULE_RATE`. By the union bound, rows drawn by chance then pay for any rule, of any length,
less often than exp(FALSE_RULE_RATE) - 1.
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

FALSE_RULE_RATE = 0.01
"""How often a random set may get a rule: the level of the other tests."""
LEAST_SHARE_GAP = 1 / 3
"""By which the share of the set that meets a rule must exceed that of the other rows. On large
data a far smaller gap is significant, but does not describe the set."""
_MOST_CONDITIONS = 3
"""A longer rule does not read as one sentence."""
_BEAM_WIDTH = 3
"""The rules kept at each length, so that the best first condition need not be in the best rule."""
_EVIDENCE_TOLERANCE = 2.0
"""The evidence that a rounder threshold may lose: a likelihood interval of about 95%."""
_CHANCE_BOUNDS = 1e-300, 1 - 1e-12
"""At a chance of 0 or 1 the divergence is infinite."""

Rule = tuple[int, ...]
"""Indices into a menu."""


@kernel
def _add_to_bins(totals: Floats, codes: Ints, rows: Ints, weights: Floats) -> None:
    for bins in codes:
        for row in rows:
            totals[bins[row]] += weights[row]


def warm_up() -> None:
    """Compile the kernel, or load it from the cache."""
    _add_to_bins(np.zeros(1), np.zeros((1, 1), np.int64), np.zeros(1, np.int64), np.zeros(1))


class Menu:
    """Every condition on some traits, over one run of bins."""

    def __init__(self, traits: Sequence[Trait]) -> None:
        self.traits = traits
        self.starts = np.cumsum([0, *(trait.bins + 1 for trait in traits)])
        self.options = [(i, *option) for i, trait in enumerate(traits) for option in trait.options]
        self.trait_of = np.array([option[0] for option in self.options])
        spans = np.array([traits[i].span(relation, mark) for i, relation, mark in self.options])
        self._has_hole = spans[:, 2] >= 0
        self._first, self._stop, self._hole = spans.T + self.starts[self.trait_of]
        self.cost = np.log(
            len(traits) * np.bincount(self.trait_of)[self.trait_of] / FALSE_RULE_RATE
        )

    def without(self, columns: Collection[str]) -> "Menu":
        """These columns' conditions cost more than any evidence."""
        is_barred = np.array([trait.values.name in columns for trait in self.traits])
        menu = copy(self)
        menu.cost = np.where(is_barred[self.trait_of], np.inf, self.cost)
        return menu

    def codes(self, rows: Ints) -> Ints:
        """A row for each trait, of the bins that these rows are in."""
        codes = np.array([trait.codes[rows] for trait in self.traits])
        return np.asarray(codes + self.starts[:-1, None])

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
            bins = codes[self.trait_of[index]]
            met &= (bins >= self._first[index]) & (bins < self._stop[index])
            met &= bins != self._hole[index]
        return met

    def clause(self, index: int) -> Clause:
        at, relation, mark = self.options[index]
        trait = self.traits[at]
        return Clause(trait, relation, None if relation == "missing" else trait.marks[mark])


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
        share, chance = np.divide(matching, self.size), np.clip(expected, *_CHANCE_BOUNDS)
        counts, terms = (
            (share > chance) & (share >= LEAST_SHARE_GAP),
            np.zeros((2, *np.shape(share))),
        )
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
        order = np.flatnonzero(
            (evidence > pool.evidence_of(met) + _EVIDENCE_TOLERANCE) & np.isfinite(net)
        )
        order = order[np.argsort(-net[order], kind="stable")]
        firsts = np.sort(np.unique(menu.trait_of[order], return_index=True)[1])[:_BEAM_WIDTH]
        return {tuple(sorted((*rule, int(added)))): float(net[added]) for added in order[firsts]}

    net_of: dict[Rule, float] = {(): 0.0}
    beam: list[Rule] = [()]
    for _ in range(_MOST_CONDITIONS):
        longer = {rule: net for shorter in beam for rule, net in extended(shorter).items()}
        beam = sorted(longer, key=lambda rule: -longer[rule])[:_BEAM_WIDTH]
        net_of |= longer
    best = max(net_of, key=net_of.__getitem__)
    for left_out in best:  # The first conditions were chosen before the later ones were known.
        rest = tuple(index for index in best if index != left_out)
        net_of[rest] = pool.evidence_of(menu.meets(pool.codes, rest)) - sum(menu.cost[list(rest)])
        net_of |= extended(rest)
    clauses = [menu.clause(index) for index in max(net_of, key=net_of.__getitem__)]
    for index, clause in enumerate(clauses):
        if clause.relation in (">=", "<"):
            others = [other.holds(pool.rows) for other in clauses if other is not clause]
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
    below = [np.cumsum(weights[places]) for weights in (pool.in_set, pool.chance)]
    sums = [
        total[cuts - 1] if clause.relation == "<" else total[-1] - total[cuts - 1]
        for total in below
    ]
    evidence = pool.evidence(*sums)
    tried = (
        replace(clause, value=value)
        for value in rounded(values[int(places[cuts[evidence.argmax()]])])
    )
    good = evidence.max() - _EVIDENCE_TOLERANCE
    return next(
        rounder for rounder in tried if pool.evidence_of(others & rounder.holds(pool.rows)) >= good
    )

"""A term as the product of its factors: its columns, and its average effect on a term inside it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fs_engine.design.formula.factors import Basis, Category, Factor, Number, Powers, product
from fs_engine.numerics.arrays import Floats


@dataclass(frozen=True)
class Product:
    factors: tuple[Factor, ...]
    in_full: frozenset[str] = frozenset()
    """The categories that have a column for their reference level too."""

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @cached_property
    def powers(self) -> Powers:
        return reduce(
            product, (factor.powers for factor in self.factors if isinstance(factor, Number)), {}
        )

    @cached_property
    def wide(self) -> dict[str, Category | Basis]:
        return {factor.name: factor for factor in self.factors if not isinstance(factor, Number)}

    @cached_property
    def degrees(self) -> dict[str, int]:
        powers = {name: polynomial.degree() for name, polynomial in self.powers.items()}
        return powers | dict.fromkeys(self.wide, 1)

    def contains(self, other: "Product") -> bool:
        return self.degrees != other.degrees and all(
            degree <= self.degrees.get(name, 0) for name, degree in other.degrees.items()
        )

    def indices(self, name: str) -> range:
        """The levels or the columns of one of its wide factors."""
        factor = self.wide[name]
        if isinstance(factor, Basis):
            return range(factor.width)
        return range(name not in self.in_full, len(factor.encoding.levels))

    @property
    def width(self) -> int:
        return math.prod(len(self.indices(name)) for name in self.wide)

    def choices(self) -> Iterator[dict[str, int]]:
        """For each of its columns, the index in each wide factor."""
        for chosen in itertools.product(*map(self.indices, self.wide)):
            yield dict(zip(self.wide, chosen, strict=True))

    def column_name(self, choice: Mapping[str, int]) -> str:
        def part(factor: Factor) -> str:
            if isinstance(factor, Category):
                return f"{factor.name}={factor.encoding.levels[choice[factor.name]]}"
            if isinstance(factor, Basis):
                return f"{factor.name}[{choice[factor.name] + 1}]"
            return factor.name

        return ":".join(map(part, self.factors))

    def column(self, choice: Mapping[str, int]) -> Floats:
        columns = (_column(factor, choice.get(factor.name, 0)) for factor in self.factors)
        return np.asarray(reduce(np.multiply, columns), np.float64)

    def average_effects(
        self, inner: "Product", variables: Mapping[str, Floats], weights: Floats
    ) -> Floats:
        """What each of its columns adds to the average effect of each column of a term inside it.

        That is the mean of its derivative by the inner term's variables, over the inner column's
        own, which is constant. For a category the derivative is the change from the reference.
        """
        slope = weights / weights.sum()
        for name, polynomial in self.powers.items():
            order = inner.degrees.get(name, 0)
            slope = slope * polynomial.deriv(order)(variables[name])
            if order:
                slope /= inner.powers[name].deriv(order).coef[0]
        others = [name for name in self.wide if name not in inner.wide]
        places = {tuple(choice.values()): place for place, choice in enumerate(inner.choices())}
        effects = np.zeros((inner.width, self.width))
        for place, choice in enumerate(self.choices()):
            columns = (_column(self.wide[name], choice[name]) for name in others)
            mean, moved = reduce(np.multiply, columns, slope).sum(), list[Sequence[int]]()
            for name in inner.wide:
                is_reference = choice[name] not in inner.indices(name)
                moved.append(inner.indices(name) if is_reference else [choice[name]])
                mean *= -1 if is_reference else 1
            effects[[places[indices] for indices in itertools.product(*moved)], place] = mean
        return effects


def _column(factor: Factor, index: int) -> Floats:
    if isinstance(factor, Category):
        return np.asarray(factor.encoding.codes == index, np.float64)
    return factor.columns[:, index] if isinstance(factor, Basis) else factor.values


def coded(terms: Sequence[tuple[Factor, ...]]) -> list[Product]:
    """A category leaves out its reference level if the model has the rest of the term."""
    plain = [Product(factors) for factors in terms]
    present = {frozenset(term.degrees.items()) for term in [Product(()), *plain]}
    return [
        Product(
            term.factors,
            frozenset(
                name
                for name, factor in term.wide.items()
                if isinstance(factor, Category)
                and frozenset(term.degrees.items() - {(name, 1)}) not in present
            ),
        )
        for term in plain
    ]

"""What a model is fitted to, and the terms that its columns make up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Term:
    """What a verdict is about."""

    name: str
    columns: tuple[int, ...]
    """Its columns of `X`: one for a number, one for each level but the first for a category."""
    levels: tuple[str, ...] | None = None
    """The most frequent level comes first and is the reference."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A row is a position in these arrays."""

    X: Floats
    """Shape (n, k), with no constant column. k may be 0."""
    y: Floats
    in_time_order: bool = False

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Flags | Ints | slice) -> "Sample":
        return replace(self, X=self.X[rows], y=self.y[rows])

    def without(self, term: Term) -> "Sample":
        return replace(self, X=np.delete(self.X, term.columns, axis=1))

    def only(self, terms: Iterable[Term]) -> "Sample":
        return replace(self, X=self.X[:, columns_of(terms)])


def columns_of(terms: Iterable[Term]) -> Ints:
    return np.array(sorted(j for term in terms for j in term.columns), np.int64)

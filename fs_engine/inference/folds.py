"""Which rows are predicted together, by a fit that has seen none of them."""

from typing import NamedTuple

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.numerics.arrays import Flags, Ints
from fs_engine.numerics.copies import originals

_BLOCKS_A_FOLD = 2  # So that no fold is wholly at one end of the series, and extrapolated to.


class Folds(NamedTuple):
    of_row: Ints
    seeds: list[int]
    """One for each fold."""

    @classmethod
    def at_random(cls, sample: Sample, count: int, seed: int) -> "Folds":
        random = np.random.default_rng(seed)
        return cls(random_folds(sample, count, random), random.integers(2**31, size=count).tolist())


def fold_clusters(sample: Sample, count: int) -> Ints | None:
    """The clusters, if they can fill so many folds."""
    if sample.clusters is None or not sample.folds_by_cluster:
        return None
    return sample.clusters if len(np.unique(sample.clusters)) >= count else None


def random_folds(sample: Sample, count: int, random: np.random.Generator) -> Ints:
    """A cluster's rows share a fold, as do copies of a row, or they would predict each other."""
    groups = fold_clusters(sample, count)
    distinct, copy = np.unique(
        originals(sample.X, sample.y) if groups is None else groups, return_inverse=True
    )
    return np.asarray(random.permutation(len(distinct))[copy] % count)


def blocked_folds(training: Flags, count: int) -> Ints:
    """Runs of rows. Only the training rows are counted, so that no fold is left without any."""
    total = int(training.sum())
    block = np.maximum(np.cumsum(training) - 1, 0) * min(_BLOCKS_A_FOLD * count, total) // total
    return np.asarray(block % count)

"""Profiles of a design's variables and of the models' fitted values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs_engine.design.description import categories, numeric_columns
from fs_engine.design.levels import Encoding
from fs_engine.design.matrix import Design
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.sampling import some_of
from fs_engine.result.population import Population, Profile

_MOST_PROFILED_ROWS = 100_000
"""A share of so many has a standard error below 0.002."""
_PERCENTILES = np.linspace(0, 1, 101)
_DECILES = np.arange(1, 10) / 10
_SHARE_DIGITS = 7
"""Decimals that keep one row in the most profiled, and a result small."""
_SCORE_DIGITS = 11
"""Significant digits that survive subtracting a residual from a much larger response."""


@dataclass(frozen=True, eq=False)
class Profiler:
    weights: Floats
    clusters: Ints | None = None

    def of_number(self, values: Floats) -> Profile:
        distinct, codes = np.unique(values, return_inverse=True)
        shares = self._shares(codes)
        up_to = np.cumsum(shares)
        at = np.unique(np.searchsorted(up_to, _PERCENTILES * up_to[-1]))
        below = np.append(0.0, up_to)
        return Profile(
            effective_rows=self._effective_rows(np.searchsorted(_DECILES, below)[codes]),
            values=distinct[at].tolist(),
            below=below[at].round(_SHARE_DIGITS).tolist(),
            up_to=up_to[at].round(_SHARE_DIGITS).tolist(),
        )

    def of_score(self, fitted: Floats) -> Profile:
        """Rounded, since a response less its residual breaks the ties between equal scores."""
        size = int(np.log10(np.abs(fitted).max() or 1.0))
        return self.of_number(fitted.round(_SCORE_DIGITS - size))

    def of_category(self, encoding: Encoding) -> Profile:
        shares = self._shares(encoding.codes).round(_SHARE_DIGITS).tolist()
        return Profile(
            effective_rows=self._effective_rows(encoding.codes),
            levels=dict(zip(encoding.levels, shares, strict=False)),
        )

    def _shares(self, codes: Ints) -> Floats:
        return np.asarray(np.bincount(codes, self.weights) / self.weights.sum())

    def _effective_rows(self, bins: Ints) -> float:
        """Kish's count or, if less, the count that gives the bins' variance over the clusters."""
        weights = self.weights / self.weights.sum()
        variance, shares = weights @ weights, self._shares(bins)
        if self.clusters is not None and (free := np.count_nonzero(shares) - 1):
            # Rao and Scott's mean design effect: the sum over clusters and bins of
            # (weight - expected)² / share, expanded so that empty cells cost nothing.
            cells, cell = np.unique(self.clusters * len(shares) + bins, return_inverse=True)
            squares = np.bincount(cell, weights) ** 2 / shares[cells % len(shares)]
            sizes = np.sum(np.bincount(self.clusters, weights) ** 2)
            if sizes < 1:
                variance = max(variance, (squares.sum() - sizes) / free / (1 - sizes))
        return float(1 / variance)


def population(design: Design, residuals: Sequence[Floats]) -> Population:
    """`residuals` are each model's, in the response's units."""
    n, sample = len(design.y), design.sample
    rows = some_of(np.arange(n), _MOST_PROFILED_ROWS, np.random.default_rng(0))
    profiler = Profiler(
        sample.row_weights[rows], None if sample.clusters is None else sample.clusters[rows]
    )
    variables = {
        name: profiler.of_number(values[rows]) for name, values in numeric_columns(design).items()
    }
    for name, encoding in categories(design, rows).items():
        variables[name] = profiler.of_category(encoding)
    return Population(
        variables=variables,
        scores=[profiler.of_score(design.y[rows] - residual[rows]) for residual in residuals],
        non_event=design.outcome.non_event,
    )

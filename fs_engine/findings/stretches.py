"""The periods that need the more complex model.

Neither model knows the time, so neither can learn from the whole series a relation that holds for
part of it: both may just flag those rows. So the series is cut where the size of the baseline's
misfit changes, and both models are fitted again within each piece. A burst of noise, a shift in
level or a change of slope helps the baseline as much as the challenger, and is not reported.
"""

from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from fs_engine.families.base import Family
from fs_engine.findings.accuracy import Validation, columns_of, rmse
from fs_engine.findings.comparison import gain_t, gains
from fs_engine.numerics.arrays import Floats, StoredInts
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.outliers.envelopes import t_bound
from fs_engine.pipeline.searches import MainSearch

_MOST_PIECES = 7
_CUTS_TRIED = 500
_CHANGE = 4.5
_LARGEST_SCORE = 4.0
_GROSS = 10.0


class Stretches(BaseModel):
    bounds: StoredInts
    """A row (first, stop) of positions for each."""


def find_stretches(
    validation: Validation,
    families: tuple[Family, Family],
    mains: tuple[MainSearch, MainSearch],
    misfits: tuple[Floats, Floats],
    level: float,
    progress: Progress,
) -> Stretches:
    """The baseline comes first in each pair. `misfits` are out of fold."""
    design = validation.design
    shortest = max(30, *(family.rows_needed(design.X.shape[1]) for family in families))
    pieces = list(pairwise(_cuts(np.abs(mains[0].misfit), shortest)))
    flagged, columns = ~(mains[0].kept | mains[1].kept), columns_of(design.predictors)
    stages = stages_of(progress, 2 * len(pieces))
    bounds: list[list[int]] = []
    for first, stop in pieces:
        piece = slice(first, stop)
        size = np.abs(mains[0].misfit[piece])
        rows = ~flagged[piece] | (size <= _GROSS * np.median(size))
        best = []
        for family, overall in zip(families, misfits, strict=True):
            _, local = validation.held_out(family, rows, piece).judge(columns, next(stages))
            best.append(min(local[rows], overall[piece][rows], key=rmse))
        # On a short piece a flexible model overfits. Halfway to the baseline it does so far less,
        # and still gains nothing where the baseline is right.
        baseline, challenger = best[0], min(best[1], (best[0] + local[rows]) / 2, key=rmse)
        t = gain_t(gains(validation, baseline, challenger), in_time_order=True)
        if t > t_bound(2 * level - 1, len(baseline) - 1) and rmse(challenger) < rmse(baseline):
            if bounds and bounds[-1][1] == first:
                bounds[-1][1] = stop
            else:
                bounds.append([first, stop])
    return Stretches(bounds=np.array(bounds, np.int64).reshape(-1, 2))


def _cuts(sizes: Floats, shortest: int) -> list[int]:
    """Circular binary segmentation of the exponential scores of the sizes' ranks."""
    ranks = np.searchsorted(np.sort(sizes), sizes)
    scores = np.minimum(-np.log1p(-(ranks + 0.5) / len(sizes)), _LARGEST_SCORE)
    cuts = [0, len(sizes)]
    while len(cuts) < _MOST_PIECES:
        strength, *inner = max(_best_split(scores, *piece, shortest) for piece in pairwise(cuts))
        if strength < _CHANGE:
            break
        cuts = sorted({*cuts, int(inner[0]), int(inner[1])})
    return cuts


def _best_split(scores: Floats, first: int, stop: int, shortest: int) -> tuple[float, int, int]:
    """The z of the interval that differs most from the rest of a piece, and its ends."""
    own, n = scores[first:stop], stop - first
    if n < 2 * shortest or not own.std():
        return 0.0, first, stop
    inner = np.linspace(shortest, n - shortest, min(_CUTS_TRIED, n - 2 * shortest + 1))
    ends = np.concatenate([[0], inner.round().astype(np.int64), [n]])
    sums = np.append(0.0, np.cumsum(own - own.mean()))[ends]
    length = ends - ends[:, None]
    room = np.where((length >= shortest) & (length < n), length * (1 - length / n), np.inf)
    z = np.abs(sums - sums[:, None]) / np.sqrt(room) / own.std()
    begin, end = np.unravel_index(z.argmax(), z.shape)
    return float(z[begin, end]), first + int(ends[begin]), first + int(ends[end])

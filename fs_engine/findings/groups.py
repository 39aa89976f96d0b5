"""What the outliers have in common."""

import numpy as np
from scipy.special import gammaln

from fs_engine.design.matrix import Design
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.outliers.screening import Screening
from fs_engine.result.search import Cluster, CrowdedLevel

_LEAST_GROUP = 10
_ALIKE_SPREAD = 2.0
_ALIKE_SHARE = 0.8
_CHANCE = 0.01


def cluster_of(main: Screening) -> Cluster | None:
    if len(main.outliers) < _LEAST_GROUP:
        return None
    residual, reach = main.residual[main.outliers], _ALIKE_SPREAD * main.scale
    centre = float(np.median(residual))
    near = np.abs(residual - centre) <= reach + 1e-9 * abs(centre)
    # The tail of skewed errors is bunched too, but against the rows kept and not apart from them.
    edge = np.max(np.sign(centre) * main.residual[main.kept])
    if near.mean() < _ALIKE_SHARE or abs(centre) - edge <= reach:
        return None
    return Cluster(rows=int(near.sum()), residual=centre)


def crowded_levels(design: Design, outliers: Ints) -> list[CrowdedLevel]:
    found = []
    for term in design.terms:
        if term.levels is None or len(outliers) < 3:
            continue
        codes = design.level_codes(term)
        flagged = np.bincount(codes[outliers])
        level = int(flagged.argmax())
        count, size = int(flagged[level]), int(np.count_nonzero(codes == level))
        if 2 * count > len(outliers) and _chance(count, len(outliers), size, len(codes)) < _CHANCE:
            found.append(
                CrowdedLevel(
                    predictor=term.name, level=term.levels[level], outliers=count, rows=size
                )
            )
    return found


def _chance(count: int, drawn: int, size: int, rows: int) -> float:
    """That of `drawn` rows taken at random, `count` or more are among a given `size`."""

    def log_choose(n: int, k: Ints | int) -> Floats:
        return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))

    hits = np.arange(count, min(drawn, size) + 1)
    ways = log_choose(size, hits) + log_choose(rows - size, drawn - hits)
    return float(np.exp(ways - log_choose(rows, drawn)).sum())

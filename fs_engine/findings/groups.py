"""Outliers that lie together, as a second population does."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.outliers.screening import Screening, plain_residual
from fs_engine.result.search import Cluster

_LEAST_GROUP = 10  # Fewer outliers can lie together by chance.
_GROUP_RADIUS = 2.0  # In scales: it holds 95% of a group with the other rows' variance.
_SHARE_IN_GROUP = 0.8  # Of the outliers: below 95%, to allow for some strays.


def cluster_of(sample: Sample, main: Screening) -> Cluster | None:
    if len(main.outliers) < _LEAST_GROUP:
        return None
    residual, reach = main.residual[main.outliers], _GROUP_RADIUS * main.scale
    centre = float(np.median(residual))
    near = np.abs(residual - centre) <= reach + 1e-9 * abs(centre)
    # The tail of skewed errors is bunched too, but against the rows kept and not apart from them.
    edge = np.max(np.sign(centre) * main.residual[main.kept])
    if near.mean() < _SHARE_IN_GROUP or abs(centre) - edge <= reach:
        return None
    plain = plain_residual(sample, main)[main.outliers]
    return Cluster(rows=int(near.sum()), residual=float(np.median(plain)))

"""Outliers that lie together, as a second population does."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.outliers.screening import Screening, plain_residual
from fs_engine.result.search import Cluster

_LEAST_GROUP = 10
_ALIKE_SPREAD = 2.0
_ALIKE_SHARE = 0.8


def cluster_of(sample: Sample, main: Screening) -> Cluster | None:
    if len(main.outliers) < _LEAST_GROUP:
        return None
    residual, reach = main.residual[main.outliers], _ALIKE_SPREAD * main.scale
    centre = float(np.median(residual))
    near = np.abs(residual - centre) <= reach + 1e-9 * abs(centre)
    # The tail of skewed errors is bunched too, but against the rows kept and not apart from them.
    edge = np.max(np.sign(centre) * main.residual[main.kept])
    if near.mean() < _ALIKE_SHARE or abs(centre) - edge <= reach:
        return None
    plain = plain_residual(sample, main)[main.outliers]
    return Cluster(rows=int(near.sum()), residual=float(np.median(plain)))

"""A quick learner, for predictions that only serve as controls."""

from sklearn.ensemble import HistGradientBoostingRegressor

from fs_engine.design.sample import Sample
from fs_engine.fits.base import Predictor
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.quiet import quietly


def small_trees(sample: Sample, seed: int, progress: Progress) -> Predictor:
    model = HistGradientBoostingRegressor(
        learning_rate=0.3,
        max_iter=25,
        max_leaf_nodes=16,
        min_samples_leaf=5,
        early_stopping=False,
        random_state=seed,
    )
    with quietly():
        trees: Predictor = model.fit(sample.X, sample.y)
    return trees

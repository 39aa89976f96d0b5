"""LTS, S and MM estimates, monitored as their robustness varies."""

import numpy as np

from fs_engine.monitors.robust.biweight import descend


def warm_up() -> None:
    """Compile the kernel that the linear search does not share, or load it from the cache."""
    descend(np.array([[1.0, 1.0], [0.0, 1.0]]), np.zeros((1, 1)), np.ones(1), 0.5, 1e-9, 1, 0.0)

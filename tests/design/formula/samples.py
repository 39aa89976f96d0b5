import numpy as np
import pandas as pd

from fs_engine.design import build_design
from fs_engine.spec import parse_spec
from fs_engine.tables import as_table

QUICK = {"importance": False, "selection": False, "scorecard": False}


def houses(n=300, seed=0):
    """y rises with both x and z in every row, though x's slope at z = 0 is negative."""
    random = np.random.default_rng(seed)
    x, z, w = random.normal(10, 1, n), random.normal(20, 1, n), random.normal(size=n)
    g = random.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    drive = random.choice(["yes", "no"], n, p=[0.7, 0.3])
    y = 2 * x + 2 * z + 0.5 * (x - 10) * (z - 20) - (drive == "no") + random.normal(0, 0.5, n)
    return pd.DataFrame({"y": y, "x": x, "z": z, "w": w, "g": g, "drive": drive})


def design_of(frame, formula, **spec):
    return build_design(as_table(frame), parse_spec({"formula": formula, **spec}))

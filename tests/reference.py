"""Reads the reference results."""

import json
import os
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = Path(os.environ.get("FS_REFERENCE_DIR", ROOT.parent / "shared" / "reference"))
FSDA_SETS = [
    "bank_data", "fishery", "forbes", "hawkins", "hbk", "hospitalFS", "loyalty",
    "multiple_regression", "ozone", "poison", "salinity", "stack_loss", "stars", "wood", "wool",
]  # fmt: skip


def load_fsda(name, transformed=True):
    """X, y and FSDA's results for one data set."""
    stored = json.loads((REFERENCE / "fsda" / f"{name}.json").read_text())
    data = np.genfromtxt(REFERENCE / "fsda" / stored["data"], delimiter=",", names=True)
    X = np.column_stack([data[column] for column in stored["predictors"]])
    y = data[stored["response"]]
    if transformed and stored["transform"] == "log":
        y = np.log(y)
    elif transformed and name == "loyalty":
        y = y**0.4
    return X, y, stored

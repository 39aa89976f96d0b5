"""Runs seeded samples of a simulation, and resumes where an earlier run stopped."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RESULTS = Path(__file__).parent / "results"


def simulate(
    name: str, sample: Callable[[int], Mapping[str, float]], count: int, fresh: bool = False
) -> dict[str, NDArray[np.float64]]:
    """The figures of `sample(seed)` for the seeds 0 to `count` - 1, as one array a figure.

    Each sample is appended to `results/NAME.jsonl` as it ends and is never run twice, so after a
    change to the code pass `fresh`, or delete the file.
    """
    path = RESULTS / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = "" if fresh or not path.exists() else path.read_text()
    lines = stored.split("\n")[:-1]  # A line without its end was cut short by an interruption.
    path.write_text("".join(f"{line}\n" for line in lines))
    samples = [json.loads(line) for line in lines[:count]]
    with path.open("a", buffering=1) as file:
        for seed in range(len(samples), count):
            samples.append({key: float(value) for key, value in sample(seed).items()})
            file.write(json.dumps(samples[-1]) + "\n")
            if sys.stderr.isatty():
                print(f"{name}: {seed + 1} of {count}", end="\r", file=sys.stderr)
    return {key: np.array([figures[key] for figures in samples]) for key in samples[0]}

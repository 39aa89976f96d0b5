"""Runs seeded samples of a simulation, and resumes where an earlier run stopped."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RESULTS = Path(__file__).parent / "results"

Figures = Mapping[str, float]
Cases = Iterator[tuple[str, Callable[[int], Figures]]]


def simulate(
    name: str, sample: Callable[[int], Figures], count: int, fresh: bool = False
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


def run_studies(prefix: str, description: str | None, *studies: Callable[[], Cases]) -> None:
    """A command that prints each case's mean figures, or the median of a figure so named."""
    named = {study.__name__: study for study in studies}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(named)}; by default all")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--fresh", action="store_true", help="ignore the stored samples")
    asked = parser.parse_args()
    for study in asked.studies or named:
        for name, case in named[study]():

            def sample(seed: int, case: Callable[[int], Figures] = case) -> Figures:
                return case(asked.first_seed + seed)

            key = f"{prefix}-{study}-{name}-{asked.first_seed}".replace(",", "").replace(" ", "-")
            averages = (
                f"{what} {np.nanmedian(own) if 'median' in what else np.nanmean(own):.1%}"
                for what, own in simulate(key, sample, asked.samples, asked.fresh).items()
            )
            print(f"{study}: {name}: {', '.join(averages)}", flush=True)

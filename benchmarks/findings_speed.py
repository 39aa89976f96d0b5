"""What the findings cost beside the searches: `python -m benchmarks.findings_speed [CASE ...]`."""

import sys
import time
from typing import Any

import numpy as np

from benchmarks.findings_samples import named
from fs_engine.api.analysis import warm_up
from fs_engine.numerics.progress import no_progress
from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import prepare
from fs_engine.pipeline.running import run_part
from fs_engine.tables import as_table

MODELS: dict[str, Any] = {"linear": {"kind": "linear"}, "neural": {"kind": "neural", "restarts": 1}}
CASES: dict[str, tuple[int, int, str]] = {
    "small": (713, 5, "linear"),
    "long": (1_000_000, 10, "linear"),
    "wide": (1_000, 200, "linear"),
    "neural": (5_000, 10, "neural"),
    "neural-long": (50_000, 10, "neural"),
}


def measure(rows: int, predictors: int, kind: str) -> str:
    """In CPU time, with three real predictors and 5% outliers."""
    random = np.random.default_rng(0)
    X = random.normal(size=(predictors, rows))
    y = X[:3].sum(axis=0) + random.normal(size=rows) + 8 * (np.arange(rows) % 20 == 0)
    spec = {"response": "y", "models": [MODELS[kind]]}
    plan, outputs = prepare(as_table({"y": y, **named(X)}), spec), Outputs()
    (analyses,), seconds = plan.conclusions, {"searches": 0.0, "findings": 0.0}
    findings = {part.key for part in analyses.parts}
    for part in plan.parts:
        began = time.process_time()
        outputs[part.key] = run_part(part, outputs, no_progress)
        seconds["findings" if part.key in findings else "searches"] += time.process_time() - began
    began = time.process_time()
    found = analyses.findings(outputs)
    seconds["findings"] += time.process_time() - began
    times = ", ".join(f"{name} {value:.3g} s" for name, value in seconds.items())
    size = len(found.model_dump_json()) / 1000
    return f"{kind}, {rows:,} x {predictors}: {times}, {size:.0f} kB, selected {found.selected}"


if __name__ == "__main__":
    warm_up()
    measure(*CASES["small"])
    for case in sys.argv[1:] or CASES:
        print(measure(*CASES[case]), flush=True)

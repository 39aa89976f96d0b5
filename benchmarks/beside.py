"""Times analyses in this installation and in another, such as an earlier release."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

_TIMER = Path(__file__).with_name("analysis_timer.py")

Timer = Callable[[dict[str, Any], dict[str, Any]], float]
"""The CPU seconds of an analysis of these columns by this spec, on one thread."""


@contextmanager
def timer_in(python: str = sys.executable) -> Iterator[Timer]:
    """The first analysis also loads the kernels, so make it a small one."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, "-I", _TIMER], **pipes) as process:

        def seconds(table: dict[str, Any], spec: dict[str, Any]) -> float:
            columns = {name: np.asarray(own).tolist() for name, own in table.items()}
            print(json.dumps([columns, spec]), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds

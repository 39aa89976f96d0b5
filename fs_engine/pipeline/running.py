"""Runs a plan's parts on threads."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from pydantic import BaseModel

from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.progress import Progress
from fs_engine.pipeline.parts import Output, Outputs, Part
from fs_engine.pipeline.plan import Plan

_WORTH_THREADS_SECONDS = 0.1  # Quicker work gains less than threads cost.


def run_part(part: Part[Output], outputs: Outputs, progress: Progress) -> Output:
    """`outputs` holds those of the parts that this one needs."""
    with one_blas_thread():
        return part.compute(outputs, progress)


class _Stopped(Exception):
    """Ends the other parts once one has failed."""


def run_parts(
    plan: Plan,
    outputs: Outputs,
    progress: Progress,
    threads: int = 1,
    on_done: Callable[[Part[Any], BaseModel], None] | None = None,
) -> None:
    """Add to `outputs` what is missing from it. `progress` is called by one thread at a time."""
    waiting = [part for part in plan.parts if part.key not in outputs]
    total, shares = plan.seconds, dict.fromkeys(waiting, 0.0)
    done = total - sum(part.seconds for part in waiting)
    lock, stopped = threading.Lock(), threading.Event()

    def run(part: Part[Any]) -> Any:
        def report(share: float) -> None:
            nonlocal done
            if stopped.is_set():
                raise _Stopped
            with lock:
                done += max(share - shares[part], 0.0) * part.seconds
                shares[part] = max(share, shares[part])
                progress(min(done / total, 1.0))

        output = run_part(part, outputs, report)
        report(1.0)
        return output

    def keep(part: Part[Any], output: BaseModel) -> None:
        outputs[part.key] = output
        if on_done:
            on_done(part, output)

    if threads == 1 or total < _WORTH_THREADS_SECONDS:
        for part in waiting:
            keep(part, run(part))
        return
    waiting.sort(key=lambda part: -part.seconds)  # Short parts last, to even out the finish.
    running: dict[Future[Any], Part[Any]] = {}
    with ThreadPoolExecutor(threads) as pool:
        try:
            while waiting or running:
                ready = [p for p in waiting if all(need.key in outputs for need in p.needs)]
                for part in ready[: threads - len(running)]:
                    waiting.remove(part)
                    running[pool.submit(run, part)] = part
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    keep(running.pop(future), future.result())
        finally:
            stopped.set()

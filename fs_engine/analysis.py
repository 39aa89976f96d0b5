"""Runs a plan's parts on threads."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from pydantic import BaseModel

from fs_engine import robust
from fs_engine.added_variable import Added, deletion_tests
from fs_engine.blas import one_blas_thread, usable_cores
from fs_engine.families import family_of
from fs_engine.parts import Output, Outputs, Part, Progress, no_progress
from fs_engine.plan import Plan, prepare
from fs_engine.result import Result
from fs_engine.search import run_search
from fs_engine.spec import Spec, Start
from fs_engine.tables import as_table

_WORTH_THREADS_SECONDS = 0.1


def analyse(
    table: Any,
    spec: Spec | Mapping[str, Any],
    *,
    progress: Progress = no_progress,
    threads: int | None = None,
) -> Result:
    """Run every search that the spec asks for, and draw the conclusions.

    `table` comes from `read_table`, or is a DataFrame or a dict of columns. `progress` is told the
    share done, and can stop the work by raising. The result does not depend on `threads`, which is
    by default the number of cores.
    """
    return run_plan(prepare(as_table(table), spec), progress, threads)


@one_blas_thread()  # Here too: inside a caller's own limits, only the caller's thread has a say.
def run_plan(plan: Plan, progress: Progress, threads: int | None = None) -> Result:
    outputs = Outputs()
    run_parts(plan, outputs, progress, threads=threads or usable_cores())
    return plan.assemble(outputs)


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


def warm_up() -> None:
    """Compile every kernel, or load it from the cache. Safe before a fork: it starts no thread."""
    x, w, noise = np.random.default_rng(0).normal(size=(3, 200))
    X, y, added = x[:, None], x + noise, Added.of(w[:, None], in_time_order=True)
    with one_blas_thread():
        for model in ({"kind": "linear"}, {"kind": "neural", "hidden": [2]}):
            family = family_of(model)
            run_search(family, X, y, [Start()], None, 0, no_progress)
            family.deletion_search(X, y, added, Start(), 0, no_progress)
            family.added_residuals(X, y, added, 0, no_progress)
            family.fit(X, y, 0, no_progress).predict(X)
        # Large networks and the findings call from Python some kernels that the above only link.
        large = family_of({"kind": "neural", "hidden": [20, 20]})
        large.search(X[:10], y[:10], Start(rows=list(range(9))), 0, no_progress)
        deletion_tests(np.eye(2), np.ones(2), 9.0)
        robust.warm_up()

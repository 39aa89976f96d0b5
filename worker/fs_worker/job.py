"""A search as tasks, and the one function that runs them, on Celery and embedded alike."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from polars.exceptions import PanicException
from pydantic_core import to_json

from fs_engine.api.analysis import result_of
from fs_engine.errors import InputError
from fs_engine.numerics.blas import usable_cores
from fs_engine.numerics.progress import share_of
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.plan import Plan, prepare
from fs_engine.pipeline.running import run_part, run_parts
from fs_store import datasets, results, tasks
from fs_store.database import UNAVAILABLE, Database
from fs_store.errors import StorageFull
from fs_store.lifecycle import NewTask
from fs_store.searches import FailureCode
from fs_store.tasks import RESULT_TASK, Claim, LeaseLost
from fs_worker.accepted_spec import spec_to_run
from fs_worker.lease import Lease, Stopping
from fs_worker.logs import log, log_outage
from fs_worker.queue import Queue
from fs_worker.recent_plan import RecentPlan

_Answer = TypeVar("_Answer")

_ASSEMBLY_SHARE = 0.02
_recent = RecentPlan()


def tasks_of(plan: Plan, fan_out_seconds: float) -> list[NewTask]:
    """One task for a cheap search. For an expensive one, a task a part and one to assemble."""
    if plan.seconds <= fan_out_seconds:
        return [NewTask(RESULT_TASK, [], 1.0)]
    scale = (1 - _ASSEMBLY_SHARE) / plan.seconds
    parts = [
        NewTask(part.key, [need.key for need in part.needs], scale * part.seconds)
        # Short parts last, to even out the finish.
        for part in sorted(plan.parts, key=lambda part: -part.seconds)
    ]
    return [*parts, NewTask(RESULT_TASK, [part.name for part in parts], _ASSEMBLY_SHARE)]


def run_next_task(database: Database, queue: Queue, stopping: Callable[[], bool]) -> None:
    """Claim the task whose turn it is, if there is one, and run it. Never raises."""
    try:
        if not stopping() and (claim := tasks.claim_next(database)):
            with Lease(database, claim, stopping) as lease:
                _Attempt(database, queue, claim, lease).run()
    except UNAVAILABLE as error:
        log_outage("database unavailable", error, during="task")
    except StorageFull as error:
        log_outage("disk full", error, during="task")
    except Exception as error:
        log("task could not be run", logging.ERROR, error)


class _Attempt:
    def __init__(self, database: Database, queue: Queue, claim: Claim, lease: Lease) -> None:
        self.database, self.queue, self.claim, self.lease = database, queue, claim, lease
        self.ids = {"search_id": claim.search_id, "task": claim.name, "attempt": claim.attempt}

    def run(self) -> None:
        log("task started", logging.INFO, None, **self.ids)
        began = time.monotonic()
        outcome = "abandoned"
        with suppress(LeaseLost, Stopping):
            outcome = self._settle()
        seconds = round(time.monotonic() - began, 3)
        log(f"task {outcome}", logging.INFO, None, **self.ids, seconds=seconds)

    def _settle(self) -> str:
        try:
            self._compute()
        except LeaseLost:
            raise
        except Stopping:
            tasks.give_back(self.database, self.claim)
            self.queue.send(1)
            return "given back"
        except InputError as error:
            return self._fail("invalid_input", str(error))
        except MemoryError:
            return self._fail("out_of_memory", "The worker ran out of memory.")
        except StorageFull as error:
            return self._fail("storage_full", str(error))
        except UNAVAILABLE:
            raise
        except (Exception, PanicException) as error:  # Uncaught, a panic would end the thread.
            log("task raised", logging.ERROR, error, **self.ids)
            return self._fail("internal", "A fault in fwdsearch stopped it. The log has the place.")
        return "finished"

    def _compute(self) -> None:
        database, claim = self.database, self.claim
        plan, outputs = _recent.of(claim.search_id, self._plan)
        if claim.name == RESULT_TASK:
            self._assemble(plan, outputs)
        else:
            output = self._output_of_part(plan, outputs)
            seconds = self.lease.seconds_uncounted()
            ready = self._patiently(lambda: tasks.finish_part(database, claim, output, seconds))
            _recent.keep(claim.search_id, plan, outputs)
            self.queue.send(ready)

    def _plan(self) -> Plan:
        table = self._patiently(lambda: datasets.load_table(self.database, self.claim.dataset_id))
        return prepare(table, spec_to_run(self.claim, table))

    def _output_of_part(self, plan: Plan, outputs: Outputs) -> bytes | None:
        """None if another release planned or began this search: the last task makes up for it."""
        part = next((part for part in plan.parts if part.key == self.claim.name), None)
        if part is None:
            return None
        self._fetch(part.needs, outputs)
        if any(need.key not in outputs for need in part.needs):
            return None
        outputs[part.key] = run_part(part, outputs, self.lease.progress)
        return to_json(outputs[part.key])

    def _assemble(self, plan: Plan, outputs: Outputs) -> None:
        self._fetch(plan.parts, outputs)
        run_parts(plan, outputs, share_of(self.lease.progress, 0, 0.95), threads=usable_cores())
        result = result_of(plan, outputs)
        self.lease.check()
        sha256, pieces = result.provenance.result_sha256, results.documents_of(result)
        self._patiently(lambda: tasks.succeed(self.database, self.claim, sha256, pieces))

    def _fetch(self, parts: Iterable[Part[Any]], outputs: Outputs) -> None:
        """Add the stored outputs that this process does not hold already."""
        wanted = {part.key: part for part in parts if part.key not in outputs}
        stored = self._patiently(
            lambda: tasks.outputs(self.database, self.claim.search_id, list(wanted))
        )
        for key in list(stored):
            outputs[key] = wanted[key].output.model_validate_json(stored.pop(key))

    def _fail(self, code: FailureCode, detail: str) -> str:
        self._patiently(lambda: tasks.fail(self.database, self.claim, code, detail))
        return "failed"

    def _patiently(self, call: Callable[[], _Answer]) -> _Answer:
        """Wait out a restart of the database, so as not to throw finished work away."""
        deadline = time.monotonic() + max(60, self.database.settings.lease_seconds)
        while True:
            try:
                return call()
            except UNAVAILABLE:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.25)
            self.lease.check()

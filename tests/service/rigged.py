"""The `fwdsearch` command, with parts that a search's labels can hold up or break.

That puts a test in mid-search for exactly as long as it likes. The numbers are untouched.

hold     a file: the plan's last part waits, half done, for as long as it exists
pause    seconds that every part waits
journal  a file that gets the key of each part as it starts
break    `kill`, `raise`, `panic` or `memory`: how the plan's last part ends
"""

import os
import signal
import time
from pathlib import Path

from polars.exceptions import PanicException

from fs_engine.pipeline import plan as planning
from tests.service.small_disk import pretend_if_asked

_prepare = planning.prepare
_FAULTS = {"raise": RuntimeError, "panic": PanicException, "memory": MemoryError}


def _rigged(part, labels, is_last):
    compute = part.compute

    def rigged_compute(outputs, progress):
        if "journal" in labels:
            with open(labels["journal"], "a") as journal:
                print(part.key, file=journal)
        if is_last and "hold" in labels and (hold := Path(labels["hold"])).exists():
            hold.write_text(str(os.getpid()))
            while hold.exists():
                progress(0.5)
                time.sleep(0.01)
        time.sleep(float(labels.get("pause", 0)))
        fault = labels.get("break") if is_last else None
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault:
            raise _FAULTS[fault](labels.get("quoting"))
        return compute(outputs, progress)

    return rigged_compute


def prepare(table, spec):
    plan = _prepare(table, spec)
    for part in plan.parts:
        object.__setattr__(part, "compute", _rigged(part, spec.labels, part is plan.parts[-1]))
    return plan


if __name__ in ("__main__", "__mp_main__"):  # The second is a child process of the server.
    from fs_worker import job

    job.prepare = prepare
    pretend_if_asked()

if __name__ == "__main__":
    from fs_service import watching
    from fs_service.cli import main
    from fs_store.settings import read_settings

    # Under the usual lease, a waiting request that only its timer wakes is then plainly late.
    watching._LOOK_AGAIN_SECONDS = read_settings().lease_seconds
    main()

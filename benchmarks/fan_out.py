"""One neural search on one single-core worker, and on two.

python -m benchmarks.fan_out
"""

import os
import tempfile
import time
from contextlib import closing

from tests.service import samples
from tests.service.processes import Postgres
from tests.service.stack import Stack

SEARCH = samples.spec(samples.columns(713, 5), models=[{"kind": "neural"}])
WARM_UP = samples.spec(models=[{"kind": "neural"}])
REPEATS = 3


def timed(api):
    began = time.perf_counter()
    search = api.status(api.run(SEARCH))
    return time.perf_counter() - began, search["result_sha256"]


def main():
    best = []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres()) as postgres,
        Stack(folder, postgres, workers=0) as stack,
    ):
        api = stack.client()
        for core in sorted(os.sched_getaffinity(0))[:2]:
            stack.add_worker(core=core)
            stack.wait_until_ready()
            api.run(WARM_UP)
            best.append(min(timed(api) for _ in range(REPEATS)))
            print(f"{len(best)} worker(s): {best[-1][0]:.2f} s")
    (one, first_hash), (two, second_hash) = best
    print(f"speed-up {one / two:.2f}; same result: {first_hash == second_hash}")
    raise SystemExit(one / two < 1.7 or first_hash != second_hash)


if __name__ == "__main__":
    main()

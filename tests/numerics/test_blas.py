"""No result depends on how many threads BLAS has, and the caller gets its own number back."""

import threading

from threadpoolctl import threadpool_info, threadpool_limits

from fs_engine import analyse
from fs_engine.numerics.blas import one_blas_thread
from tests.samples import frame, sample


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_last_thread_out_restores_the_limit_that_another_set():
    before, steps = blas_threads(), threading.Barrier(2, timeout=60)

    def first_in_and_first_out():
        with one_blas_thread():
            steps.wait()
            steps.wait()
        steps.wait()
        steps.wait()

    other = threading.Thread(target=first_in_and_first_out)
    other.start()
    steps.wait()
    with one_blas_thread():
        steps.wait()
        steps.wait()
        inside = blas_threads()
    after = blas_threads()
    steps.wait()
    other.join()
    assert (inside, after) == ({1}, before)


def test_long_sums_do_not_depend_on_the_callers_limit():
    table, hashes = frame(*sample("contaminated", 30_000, 2)), set()
    for limit in (1, 2):
        with threadpool_limits(limit):
            hashes.add(analyse(table, {"response": "y"}, threads=2).provenance.result_sha256)
    assert len(hashes) == 1

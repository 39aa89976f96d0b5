"""Times a trace of 50 S estimates beside one S fit, and beside robustbase's lmrob.S 50 times.

Needs Rscript with robustbase (Debian's r-cran-robustbase). Times are CPU seconds on one core.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fs_engine.monitors.robust.biweight import breakdown_point, tuning
from fs_engine.monitors.robust.estimates import lts_estimates, mm_estimates, s_estimates
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.numerics.progress import no_progress
from fs_engine.spec.monitors import RobustTraceOptions

OPTIONS = RobustTraceOptions()
R_PROGRAM = """
library(robustbase); set.seed(1)
data <- as.matrix(read.table("data")); levels <- read.table("levels")
x <- cbind(1, data[, -1])
fit <- function(b, c) lmrob.S(x, data[, 1], lmrob.control(bb = b, tuning.chi = c))$scale
seconds <- system.time(scales <- mapply(fit, levels[, 1], levels[, 2]))
cat(format(c(sum(seconds[1:2]), scales), digits = 15))
"""


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def robustbase(X: Floats, y: Floats) -> tuple[float, Floats]:
    """Its time for all the levels, without starting R or reading the data, and its scales."""
    levels = OPTIONS.breakdown_points
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "data"), np.column_stack([y, X]))
        np.savetxt(
            Path(folder, "levels"), np.column_stack([levels, tuning(breakdown_point, levels)])
        )
        printed = subprocess.check_output(["Rscript", "-e", R_PROGRAM], cwd=folder, text=True)
    numbers = np.array(printed.split(), np.float64)
    return float(numbers[0]), numbers[1:]


def compare(name: str, X: Floats, y: Floats) -> None:
    def s_scales(levels: list[float]) -> Floats:
        problem = RobustProblem.of(X, y)
        return np.asarray(
            s_estimates(problem, levels, 0, no_progress).scales * problem.columns.scales[-1]
        )

    def all_three() -> None:
        problem = RobustProblem.of(X, y)
        s = s_estimates(problem, OPTIONS.breakdown_points, 0, no_progress)
        mm_estimates(problem, OPTIONS.efficiencies, s.fits[0], float(s.scales[0]), no_progress)
        lts_estimates(problem, OPTIONS.breakdown_points, 0, no_progress)

    one, fifty = (
        seconds(lambda: s_scales([0.5])),
        seconds(lambda: s_scales(OPTIONS.breakdown_points)),
    )
    whole, (theirs, their_scales) = seconds(all_three), robustbase(X, y)
    excess = s_scales(OPTIONS.breakdown_points) / their_scales - 1
    print(
        f"{name}: one S fit {one:.3f} s; 50 levels {fifty:.3f} s, {fifty / one:.1f} times one "
        f"(target: at most 10); with LTS and MM {whole:.3f} s; robustbase {theirs:.1f} s, "
        f"{theirs / fifty:.0f} times the trace (target: at least 5); "
        f"scales from {excess.min():+.4%} to {excess.max():+.4%} of robustbase's"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000)
    parser.add_argument("--columns", type=int, default=10)
    options = parser.parse_args()
    for name, shift, leverage in (
        ("clean", 0, 0),
        ("20% outliers", 8, 0),
        ("20% leverage", -15, 2),
    ):
        random, bad = np.random.default_rng(0), slice(options.rows // 5)
        X = random.normal(size=(options.rows, options.columns))
        X[bad] += leverage
        y = X.sum(axis=1) + random.normal(size=options.rows)
        y[bad] += shift
        with one_blas_thread():
            compare(name, X, y)


if __name__ == "__main__":
    main()

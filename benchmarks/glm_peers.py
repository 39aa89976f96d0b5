"""Other ways to name the planted rows of `glm_rates`: `python -m benchmarks.glm_peers [SAMPLES]`.

It needs R with Debian's r-cran-robustbase, and cleanlab, which is no dependency.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks import glm_samples as samples
from benchmarks.glm_rates import scores_of

FIRST_SEED = 10_000
GLMROB = """
for (file in commandArgs(TRUE)[-1]) {
  fit <- try(robustbase::glmrob(y ~ ., commandArgs(TRUE)[1], read.csv(file),
    weights.on.x = "hat"), silent = TRUE)
  cat(if (inherits(fit, "try-error")) "" else which(fit$w.r * fit$w.x < 0.25) - 1, "\\n")
}
"""


def cook(frame, name):
    """Above the customary 4 / n."""
    family = sm.families.Binomial() if name == "binomial" else sm.families.Poisson()
    fit = sm.GLM(frame.y, sm.add_constant(frame.drop(columns="y")), family).fit(scale="X2")
    return np.flatnonzero(fit.get_influence().cooks_distance[0] > 4 / len(frame))


def cleanlab(frame):
    y = frame.y.astype(int).to_numpy()
    chances = cross_val_predict(
        LogisticRegression(), frame.drop(columns="y"), y, method="predict_proba"
    )
    return np.flatnonzero(find_label_issues(y, chances, n_jobs=1))


def glmrob(frames, name):
    """The rows with a robustness weight below a quarter."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.csv") for index in range(len(frames))]
        for frame, file in zip(frames, files, strict=True):
            frame.to_csv(file, index=False)
        script = Path(folder, "glmrob.R")
        script.write_text(GLMROB)
        lines = subprocess.run(
            ["Rscript", script, name, *files], capture_output=True, text=True, check=True
        ).stdout
    return [np.array(line.split(), int) for line in lines.splitlines()]


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for kind, (name, _) in samples.PLANTED.items():
        drawn = [samples.planted(kind, FIRST_SEED + seed) for seed in range(count)]
        frames = [pd.DataFrame(own.columns) for own in drawn]
        named = {"Cook": [cook(own, name) for own in frames], "glmrob": glmrob(frames, name)}
        if name == "binomial":
            named["cleanlab"] = list(map(cleanlab, frames))
        for method, found in named.items():
            scores = pd.DataFrame(
                [scores_of(rows, own.planted) for rows, own in zip(found, drawn, strict=True)]
            )
            print(
                f"{kind}: {method}: "
                + ", ".join(f"{what} {own:.1%}" for what, own in scores.mean().items()),
                flush=True,
            )


if __name__ == "__main__":
    main()

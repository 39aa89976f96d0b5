"""A whole analysis of a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fs_engine.api.fitted import with_fitted_models
from fs_engine.api.index import with_index_named
from fs_engine.api.result import Result
from fs_engine.design.sample import Sample
from fs_engine.families import family_of
from fs_engine.families.searching import run_search
from fs_engine.findings.overturn import records as overturn
from fs_engine.findings.segments import rules
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.inference.covariance import Covariance
from fs_engine.likelihoods import likelihood_named
from fs_engine.monitors import robust
from fs_engine.numerics.blas import one_blas_thread, usable_cores
from fs_engine.numerics.progress import Progress, no_progress
from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import Plan, prepare
from fs_engine.pipeline.running import run_parts
from fs_engine.report.findings import ranked_findings
from fs_engine.report.wording import in_words
from fs_engine.spec import Spec, Start


def analyse(
    table: Any,
    spec: Spec | Mapping[str, Any],
    *,
    progress: Progress = no_progress,
    threads: int | None = None,
) -> Result:
    """Run every search that the spec asks for, and draw the conclusions.

    Parameters
    ----------
    table : from `read_table`, a DataFrame or a dict of columns. The spec's `id` or `time` may be
        the name of a DataFrame's index, or "index" if it has none.
    spec : a `Spec`, or its fields as a dict. Its `models` may then hold fitted scikit-learn or
        statsmodels models, which are judged as fixed ones.
    progress : is told the share done, and can stop the work by raising.
    threads : by default the number of cores. The result does not depend on it.
    """
    table = with_index_named(table, spec)
    return run_plan(prepare(*with_fitted_models(table, spec)), progress, threads)


@one_blas_thread()  # Here too: under a caller's BLAS limits, only its thread can change them.
def run_plan(plan: Plan, progress: Progress, threads: int | None = None) -> Result:
    outputs = Outputs()
    run_parts(plan, outputs, progress, threads=threads or usable_cores())
    return result_of(plan, outputs)


def result_of(plan: Plan, outputs: Outputs) -> Result:
    worded = in_words(plan.assemble(outputs))
    return Result.of(worded.model_copy(update={"findings": ranked_findings(worded)}))


def warm_up() -> None:
    """Compile every kernel, or load it from the cache. Safe before a fork: it starts no thread."""
    x, w, noise = np.random.default_rng(0).normal(size=(3, 200))
    sample = Sample(x[:, None], x + noise)
    added = Added.of(w[:, None], Covariance("cluster", np.arange(200) // 4))
    with one_blas_thread():
        for model in ({"kind": "linear"}, {"kind": "neural", "hidden": [2]}):
            family = family_of(model)
            run_search(family, sample, [Start()], None, 0, no_progress)
            family.deletion_search(sample, added, Start(), 0, no_progress)
            family.fitted(sample).adding(added)
            family.fit(sample, 0, no_progress).predict(sample.X)
        # Large networks and the findings call from Python some kernels that the above only link.
        large = family_of({"kind": "neural", "hidden": [20, 20]})
        large.search(sample.take(slice(10)), Start(rows=list(range(9))), 0, no_progress)
        deletion_tests(np.eye(2), np.ones(2), 9.0)
        robust.warm_up()
        overturn.warm_up()
        rules.warm_up()
        counts = replace(sample, y=np.exp(sample.y).round() + 1)
        poisson = likelihood_named("poisson", "log")
        family = family_of(None, distribution=poisson)
        run_search(family, counts, [Start()], None, 0, no_progress)
        family.deletion_search(counts, added, Start(), 0, no_progress)

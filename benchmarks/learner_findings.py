"""How often a small forest's verdicts and selection are right.

python -m benchmarks.learner_findings [STUDY ...] [--samples N]
"""

from functools import partial

from benchmarks import findings_rates
from benchmarks import findings_samples as samples
from benchmarks.findings_rates import output_of
from benchmarks.simulation import run_studies

FOREST = {
    "kind": "estimator",
    "estimator": "ExtraTreesRegressor",
    "params": {"n_estimators": 10, "min_samples_leaf": 3},
    "steps": 5,
}


def verdicts():
    return findings_rates.verdicts(models=[FOREST])


def selection():
    def case(has_copy, seed):
        sample = samples.three_of_ten(seed, "shift", has_copy)
        chosen = set(output_of(sample, "model-0/selection", models=[FOREST]).selected)
        if has_copy:
            return {"one of the two": len(chosen & {"x0", "x3"}) == 1}
        real = {"x0", "x1", "x2"}
        return {"exactly those": chosen == real, "all of those": chosen >= real}

    yield "three of ten", partial(case, False)
    yield "near-copies", partial(case, True)


if __name__ == "__main__":
    run_studies("learner-findings", __doc__, verdicts, selection)

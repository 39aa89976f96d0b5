"""Changes to a table that mean nothing, and what each does to the conclusions."""

import numpy as np

from fs_engine import analyse

VERDICTS_ALONE = dict.fromkeys(
    ("importance", "selection", "scorecard", "overturn", "segments", "time_order"), False
)


def _predictors(change):
    def changed(frame, spec, distribution):
        numeric = frame[spec["predictors"]].select_dtypes("number").astype(float)
        columns = {name: change(numeric[name], at) for at, name in enumerate(numeric)}
        return frame.assign(**columns), spec

    return changed


def _response(change, *distributions):
    def changed(frame, spec, distribution):
        if distribution not in distributions:
            return None
        name = spec["response"]
        return frame.assign(**{name: change(frame[name].astype(float))}), spec

    return changed


def _equal_weights(frame, spec, distribution):
    return frame.assign(equal=1.0), spec | {"weights": "equal"}


CHANGES = {
    "Equal weights": _equal_weights,
    "Predictors negated": _predictors(lambda x, at: -x),
    "Predictors' units and origins": _predictors(
        lambda x, at: (x + 3 * x.std()) * (0.0254, 1609.344, 2.2)[at % 3]
    ),
    "Response negated": _response(lambda y: -y, "normal"),
    "Response's units": _response(lambda y: y * 0.3048, "normal", "gamma", "tweedie"),
    "Response's origin": _response(lambda y: y + np.pi * y.std(), "normal"),
}


def conclusions(frame, spec):
    result = analyse(frame, {"findings": VERDICTS_ALONE} | spec)
    [model] = result.models
    return result.data.distribution, {
        "verdicts": {(name, finding.verdict) for name, finding in model.predictors.items()},
        "outliers": set(model.outliers.rows),
        "remote": {row for group in model.remote for row in group.rows},
    }


def differences(frame, spec, changes=CHANGES):
    """For each change that has any: what was lost, and what was gained."""
    distribution, before = conclusions(frame, spec)
    spec, by_change = spec | {"distribution": distribution}, {}
    for name in changes:
        if changed := CHANGES[name](frame, spec, distribution):
            after = conclusions(*changed)[1]
            by_change[name] = {
                what: (sorted(before[what] - after[what]), sorted(after[what] - before[what]))
                for what in before
                if before[what] != after[what]
            }
    return {name: differing for name, differing in by_change.items() if differing}

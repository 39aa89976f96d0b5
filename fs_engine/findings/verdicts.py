"""A predictor's verdict as a record, with its sentence."""

from collections.abc import Sequence

import numpy as np

from fs_engine.design import Design, Predictor
from fs_engine.findings.curves import jumps, significant_from
from fs_engine.findings.evidence import Evidence
from fs_engine.inference.added_variable import DeletionCurve
from fs_engine.numerics.arrays import Flags
from fs_engine.outliers.envelopes import t_bound
from fs_engine.result.findings import EffectTest, PredictorFinding
from fs_engine.search.consensus import median_curve
from fs_engine.text import counted, percent, quoted

_NEAR_COPY = 0.95
_SAME_SIZE = 1.5


def verdict_record(
    design: Design,
    predictor: Predictor,
    evidence: Evidence,
    restarts: Sequence[DeletionCurve],
    flagged: Flags,
    level: float,
    is_linear: bool,
) -> PredictorFinding:
    curve, positions = median_curve(restarts), np.array(evidence.responsible, np.int64)
    uses_f = not is_linear or len(predictor.columns) > 1
    counts = evidence.verdict not in ("not_significant", "masked")
    remarks = [_unflagged(evidence), _overlap(evidence), _hac_curve(evidence, curve, level)]
    if evidence.unequal_variances:
        remarks.append("The errors' spread changes with it, which these figures allow for.")
    claim = f"{quoted(predictor.name)} {_claim(predictor, evidence)}."
    return PredictorFinding(
        verdict=evidence.verdict,
        sentence=" ".join([claim, *filter(None, remarks)]),
        rows=design.rows[positions].tolist(),
        ids=design.ids_at(positions),
        row_count=evidence.responsible_count,
        significant_from=significant_from(curve, level, uses_f) if counts else None,
        jumps=jumps(design, curve, restarts, flagged),
        without_outliers=evidence.without_outliers,
        all_rows=evidence.all_rows,
    )


def _claim(predictor: Predictor, evidence: Evidence) -> str:
    clean, whole = evidence.without_outliers, evidence.all_rows
    aside, effect = whole.rows - clean.rows, _effect(predictor, clean)
    outliers, culprits = counted(aside, "outlying row"), evidence.responsible_count
    if 0 < culprits < aside:
        outliers += f", chiefly {culprits:,} of them"
    figures = f"({_statistic(whole)})"
    if aside:
        them = "it" if aside == 1 else "them"
        figures = f"({_statistic(clean)} without {them}, {_statistic(whole)} with {them})"
    match evidence.verdict:
        case "stable" if aside:
            return f"has {effect}, with or without the {outliers} {figures}"
        case "stable":
            return f"has {effect}, and no row is outlying {figures}"
        case "outlier_driven":
            return f"is significant only because of {outliers} {figures}"
        case "masked":
            return f"has {effect} that is hidden by {outliers} {figures}"
        case "sign_change":
            return f"has {effect} that is reversed by {outliers} {figures}"
    if whole.significant:
        return f"is borderline: it is not significant without the {outliers} {figures}"
    if whole.p is None:
        return "cannot be tested, since the other predictors all but determine it"
    allowing = " once autocorrelation is allowed for" if evidence.needs_independence else ""
    either = f", with or without the {outliers}" if aside else ""
    return f"is not significant{allowing}{either} {figures}"


def _unflagged(evidence: Evidence) -> str:
    if not evidence.remote_count:
        return ""
    return (
        f"The main search did not flag {counted(evidence.remote_count, 'such row')}, since this "
        "predictor bends the fit that way."
    )


def _overlap(evidence: Evidence) -> str:
    if evidence.verdict != "not_significant" or evidence.shared < _NEAR_COPY:
        return ""
    share = "over 99.9%" if evidence.shared > 0.999 else percent(evidence.shared)
    return f"The other predictors explain {share} of it, so it may matter once they are dropped."


def _hac_curve(evidence: Evidence, curve: DeletionCurve, level: float) -> str:
    """Where the chart would seem to contradict the sentence."""
    if curve.t_hac is None or (t := evidence.all_rows.t) is None:
        return ""
    end, bound = curve.t_hac[-1], t_bound(level, curve.t_df[-1])
    smaller, larger = sorted([abs(t), abs(end)])
    agrees = t * end > 0 and smaller > max(bound, larger / _SAME_SIZE)
    if not np.isfinite(end) or larger <= bound or agrees:
        return ""
    return (
        f"The HAC curve ends at {_named('t', end)}: unlike this test, it does not filter the "
        "errors, and it can take a run of outliers for autocorrelation."
    )


def _effect(predictor: Predictor, test: EffectTest) -> str:
    if test.sign is None:
        return "a significant effect" if predictor.levels else "a significant curved effect"
    contrast = ""
    if predictor.levels:
        contrast = f" ({quoted(predictor.levels[1])} against {quoted(predictor.levels[0])})"
    return f"a significant {test.sign} effect{contrast}"


def _statistic(test: EffectTest) -> str:
    if test.p is None:
        return "no test"
    both = ("t", test.t), ("F", test.f)
    shown = [_named(name, value) for name, value in both if value is not None]
    return " and ".join(shown) or ("an exact fit" if test.significant else "no effect at all")


def _named(name: str, value: float) -> str:
    return f"{name} = {value:z,.{1 if abs(value) >= 10 else 2}f}"

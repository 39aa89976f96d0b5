"""A predictor's verdict, in plain words."""

from collections.abc import Iterator

from fs_engine.result import ModelResult
from fs_engine.result.display import FRAGILE, findings_by_concern, with_verdict
from fs_engine.result.findings import EffectTest, PredictorFinding
from fs_engine.result.row_sets import RowSet
from fs_engine.text import counted, listed, percent, printable, quoted, them

_NEAR_COPY_R2 = 0.95  # A variance inflation of 20, twice the usual alarm.
_T_THAT_LOOKS_SIGNIFICANT = 3.0  # Readers expect this to pass at 1%, so a failure needs its p.
_FEW_DF = 30  # Below this a t's critical value is well above the normal's.
COVARIANCES_IN_WORDS = {
    "hc3": "unequal variances",
    "hac": "autocorrelation",
    "cluster": "clustered errors",
    "two_way": "errors that are alike within a cluster and within a period",
}


def verdict_sentence(
    name: str, finding: PredictorFinding, levels: list[str] | None, is_learner: bool = False
) -> str:
    text = f"{quoted(finding.contrast or name)} {_claim(finding, levels)}."
    if finding.inside and is_learner:
        text += f" It was tested without {listed(finding.inside, 3)}, which could stand in for it."
    elif finding.inside:
        text += (
            f" This is its effect on average, as it is also part of {listed(finding.inside, 3)}."
        )
    if _is_near_copy(finding):
        shared = finding.explained_by_others or 0.0
        share = "over 99.9%" if shared > 0.999 else percent(shared)
        text += (
            f" The other predictors explain {share} of it, so it may matter once they are dropped."
        )
    return text + _reminders(finding)


def without_reminders(finding: PredictorFinding) -> str:
    """Its sentence, for a page that says once what holds for every predictor."""
    return (finding.sentence or "").removesuffix(_reminders(finding))


def with_its_rows(model: ModelResult, name: str) -> str:
    predictor = model.predictors[name]
    names = RowSet(model, "responsible", predictor.rows, predictor.ids).names(predictor.row_count)
    return without_reminders(predictor) + f" Responsible: {names}." * bool(predictor.rows)


def remarks_on(model: ModelResult) -> list[str]:
    """The sentences that say more of a predictor than its line in the table does."""
    return [
        printable(with_its_rows(model, name))
        for name, predictor in findings_by_concern(model).items()
        if predictor.verdict in (*FRAGILE, "inconclusive")
        or _is_near_copy(predictor)
        or is_borderline(predictor)
    ]


def is_borderline(finding: PredictorFinding) -> bool:
    """Whether it is `not_significant` although one of its two tests is significant."""
    tests = (finding.all_rows, finding.without_outliers)
    return finding.verdict == "not_significant" and any(test and test.significant for test in tests)


def inconclusive_reasons(model: ModelResult) -> Iterator[tuple[list[str], str, str]]:
    """For each reason: the predictors that have it, a sentence, and what to do."""
    unsure = with_verdict(model, "inconclusive")
    if changed := [name for name in unsure if model.predictors[name].filtered]:
        reason = "the conclusion changes once the persistent errors are filtered out"
        action = "Model the changes from one period to the next, or add the response's lag."
        yield changed, f"{listed(changed)}: {reason}.", action
    if untested := [name for name in unsure if name not in changed]:
        text = f"{listed(untested)} {_untestable(len(untested), bool(model.deployed))}."
        yield untested, text, "Draw no conclusion on that. A model without near-copies can test it."


def _untestable(count: int = 1, is_fixed: bool = False) -> str:
    cause = "prediction all but determines" if is_fixed else "other predictors all but determine"
    return f"cannot be tested, since the {cause} {them(count)}"


def _is_near_copy(finding: PredictorFinding) -> bool:
    return (
        finding.verdict == "not_significant" and (finding.explained_by_others or 0) >= _NEAR_COPY_R2
    )


def _reminders(finding: PredictorFinding) -> str:
    text = ""
    if finding.remote_count and finding.verdict in FRAGILE:
        text += " A remote row is one that the main search keeps because the fit bends to it."
    if (test := finding.without_outliers) and test.covariance in COVARIANCES_IN_WORDS:
        text += f" The test allows for {COVARIANCES_IN_WORDS[test.covariance]}."
    return text


def _claim(finding: PredictorFinding, levels: list[str] | None) -> str:
    clean, whole = finding.without_outliers, finding.all_rows
    assert clean
    assert whole
    aside, effect = whole.rows - clean.rows, _effect(levels, clean)
    outliers, culprits = rows_set_aside(aside, finding.remote_count), finding.row_count
    those = them(aside)
    if 0 < culprits < aside:
        outliers += f", chiefly {culprits:,} of them"
        those = "both" if aside == 2 else f"all {aside:,}"
    figures = f"({_statistic(whole)})"
    if aside:
        figures = f"({_statistic(clean)} without {those}, "
        figures += f"{_statistic(whole)} with {them(aside)})"
    match finding.verdict:
        case "inconclusive" if finding.filtered:
            return _disagreement(
                whole if finding.filtered.rows == whole.rows else clean, finding.filtered
            )
        case "inconclusive":
            return _untestable()
        case "stable" if aside:
            return f"has {effect}, with or without the {outliers} {figures}"
        case "stable":
            return f"has {effect} {figures}"
        case "outlier_driven":
            return f"is significant only because of {outliers} {figures}"
        case "masked":
            return f"has {effect} that is hidden by {outliers} {figures}"
        case "size_change":
            return f"has {effect} whose size is changed by {outliers} {figures}"
        case "sign_change":
            return f"has {effect} that is reversed by {outliers} {figures}"
    if whole.significant or clean.significant:
        return (
            f"is borderline: it is significant only {'with' if whole.significant else 'without'} "
            f"the {outliers}, but the two tests differ too little to blame "
            f"{them(aside)} {figures}"
        )
    either = f", with or without the {outliers}" if aside else ""
    if (
        abs(clean.t or 0.0) >= _T_THAT_LOOKS_SIGNIFICANT
        and clean.p
        and clean.df
        and clean.df < _FEW_DF
    ):
        figures += f": its p is {clean.p:.2g}, on {clean.df:.3g} degrees of freedom"
    return f"is not significant{either} {figures}"


def rows_set_aside(count: int, remote: int) -> str:
    if 0 < remote < count:
        return f"{count - remote:,} outlying and {counted(remote, 'remote row')}"
    return counted(count, "remote row" if remote else "outlying row")


def _disagreement(levels: EffectTest, filtered: EffectTest) -> str:
    claim = "is significant in levels, but not"
    if not levels.significant:
        claim = "is not significant in levels, but is"
    elif filtered.significant:
        claim = "is significant in levels, but its test changes sign"
    return (
        f"is inconclusive: it {claim} once the persistent errors are filtered out "
        f"({_statistic(levels)} in levels, {_statistic(filtered)} filtered)"
    )


def _effect(levels: list[str] | None, test: EffectTest) -> str:
    if test.sign is None:
        is_joint = levels or test.t is None
        return "a significant effect" if is_joint else "a significant curved effect"
    return f"a significant {test.sign} effect" + (f" against {quoted(levels[0])}" if levels else "")


def _statistic(test: EffectTest) -> str:
    if test.p is None:
        return "no test"
    both = ("t", test.t), ("F", test.f)
    shown = [_named(name, value) for name, value in both if value is not None]
    return " and ".join(shown) or ("an exact fit" if test.significant else "no effect at all")


def _named(name: str, value: float) -> str:
    return f"{name} = {value:z,.{1 if abs(value) >= 10 else 2}f}"

"""A predictor's verdict, in plain words."""

from fs_engine.result.findings import EffectTest, PredictorFinding
from fs_engine.text import counted, percent, quoted

_NEAR_COPY = 0.95


def verdict_sentence(name: str, finding: PredictorFinding, levels: list[str] | None) -> str:
    text = f"{quoted(name)} {_claim(finding, levels)}."
    if finding.remote_count:
        text += (
            f" The main search did not flag {counted(finding.remote_count, 'such row')}, since "
            "this predictor bends the fit that way."
        )
    if (
        finding.verdict == "not_significant"
        and (shared := finding.explained_by_others or 0) >= _NEAR_COPY
    ):
        share = "over 99.9%" if shared > 0.999 else percent(shared)
        text += (
            f" The other predictors explain {share} of it, so it may matter once they are dropped."
        )
    return text


def _claim(finding: PredictorFinding, levels: list[str] | None) -> str:
    clean, whole = finding.without_outliers, finding.all_rows
    assert clean
    assert whole
    aside, effect = whole.rows - clean.rows, _effect(levels, clean)
    outliers, culprits = counted(aside, "outlying row"), finding.row_count
    if 0 < culprits < aside:
        outliers += f", chiefly {culprits:,} of them"
    figures = f"({_statistic(whole)})"
    if aside:
        them = "it" if aside == 1 else "them"
        figures = f"({_statistic(clean)} without {them}, {_statistic(whole)} with {them})"
    match finding.verdict:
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
    either = f", with or without the {outliers}" if aside else ""
    return f"is not significant{either} {figures}"


def _effect(levels: list[str] | None, test: EffectTest) -> str:
    if test.sign is None:
        return "a significant effect" if levels else "a significant curved effect"
    contrast = ""
    if levels:
        contrast = f" ({quoted(levels[1])} against {quoted(levels[0])})"
    return f"a significant {test.sign} effect{contrast}"


def _statistic(test: EffectTest) -> str:
    if test.p is None:
        return "no test"
    both = ("t", test.t), ("F", test.f)
    shown = [_named(name, value) for name, value in both if value is not None]
    return " and ".join(shown) or ("an exact fit" if test.significant else "no effect at all")


def _named(name: str, value: float) -> str:
    return f"{name} = {value:z,.{1 if abs(value) >= 10 else 2}f}"

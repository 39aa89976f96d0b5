"""Sentences on predictions as they are: their bias, what they miss, and a holdout."""

from fs_engine.report.wording.verdicts import rows_set_aside, verdict_sentence
from fs_engine.result import ModelResult, Result
from fs_engine.result.deployed import Bias, Deployed, HoldoutFindings
from fs_engine.result.display import SIGNIFICANT_ON_KEPT
from fs_engine.result.findings import Accuracy, RuleOutcome, Score
from fs_engine.spec.findings import Gate
from fs_engine.text import counted, figure, listed, percent, quoted

_NOTABLE_MIX = 0.1  # A smaller change in the expected loss would not alter the reading.
_LARGE_LOSS_RATIO = 2  # A loss this large is never called none, even if it may be chance.


def _of_the_mean(share: float) -> str:
    return f"{percent(abs(share))} of the response's mean size"


def _faults(whole: Bias) -> str:
    faults = []
    if whole.biased:
        is_high = (whole.mean_predicted or 0.0) > (whole.mean_observed or 0.0)
        size = "" if whole.share is None else f", a gap of {_of_the_mean(whole.share)}"
        faults.append(
            f"The predictions are too {'high' if is_high else 'low'}: they average "
            f"{figure(whole.mean_predicted)} against {figure(whole.mean_observed)} observed{size}."
        )
    if whole.miscalibrated and whole.slope is not None:
        too_much = "vary too much" if whole.slope > 0 else "point the wrong way"
        way = "vary too little" if whole.slope > 1 else too_much
        faults.append(
            f"{'They' if faults else 'The predictions'} {way}: the calibration slope is "
            f"{whole.slope:.2f}, where 1 is right."
        )
    return " ".join(faults)


def bias_sentence(whole: Bias, kept: Bias, remote: int = 0) -> str:
    aside = rows_set_aside(whole.rows - kept.rows, remote)
    if faults := _faults(whole):
        return faults + f" That is due to {aside}." * (not _faults(kept))
    slope = "" if whole.slope is None else f", and the calibration slope is {whole.slope:.2f}"
    text = (
        f"No bias is shown: the predictions average {figure(whole.mean_predicted)} "
        f"against {figure(whole.mean_observed)} observed{slope}."
    )
    return f"{text} Without {aside} there is one. {_faults(kept)}" if _faults(kept) else text


def deployed_sentence(deployed: Deployed, remote: int) -> str:
    text = bias_sentence(deployed.bias, deployed.bias_without_outliers, remote)
    if deployed.coefficients is None:
        return text
    checks = {term: check for term, check in deployed.coefficients.items() if check.differs}
    if not (terms := sorted(checks, key=lambda term: -abs(checks[term].t or 0.0))):
        return f"{text} The data agree with every coefficient."
    worst, several = checks[terms[0]], len(terms) > 1
    return (
        f"{text} The data disagree with the coefficient{'s' * several} of {listed(terms)}: "
        f"{f'for {quoted(terms[0])} ' * several}they give {figure(worst.estimate)}, not "
        f"{figure(worst.given)}."
    )


def miss_sentence(result: Result, model: ModelResult, name: str) -> str:
    """A fixed model's verdict is on what a predictor adds to the prediction."""
    finding = model.predictors[name]
    if finding.all_rows and finding.all_rows.p is None:
        return f"{quoted(name)} cannot add to the prediction, which all but determines it."
    is_missed = finding.verdict in SIGNIFICANT_ON_KEPT
    lead = "The model misses something: beyond" if is_missed else "Beyond"
    return f"{lead} its prediction, {verdict_sentence(result, model, name)}"


def _measure(accuracy: Accuracy, like: Accuracy) -> tuple[str, str]:
    """The name and value of the leading measure of `like`. Rows with no event have no AUC."""
    if like.auc is not None and accuracy.auc is not None:
        return "AUC", f"{accuracy.auc:.3f}"
    if accuracy.deviance is None:
        return "R²", figure(accuracy.r2)
    return "mean deviance", figure(accuracy.deviance)


def holdout_sentence(held: HoldoutFindings, development: Score | None) -> str:
    accuracy, outliers = held.accuracy, counted(len(held.outliers), "outlying row")
    text = f"On the {counted(held.rows, 'row')} held out the model has "
    text += " ".join(_measure(accuracy, accuracy))
    if development:
        text += f", against {_measure(development.accuracy_all_rows, accuracy)[1]} on the others"
    bias = bias_sentence(held.bias, held.bias_without_outliers)
    if (ratio := held.loss_ratio) is None:
        return f"{text}. {bias}"
    text += f". Its mean {'squared error' if accuracy.deviance is None else 'deviance'} there is "
    text += f"{ratio:.2f} times that of the other rows"
    expected = held.expected_loss_ratio or 1.0
    if abs(expected - 1) < _NOTABLE_MIX:
        expected = 1.0
    else:
        text += f", where its mix of predictions alone would give {expected:.2f}"
    if held.loss_from == "all_rows" and ratio < 1 < (held.trimmed_loss_ratio or 0.0):
        text += f", and {held.trimmed_loss_ratio:.2f} times without the worst rows of each"
    claim = {
        "none": (
            "That may be chance: these rows are too few or too alike to tell."
            if ratio > _LARGE_LOSS_RATIO * expected
            else "That shows no loss beyond chance."
        ),
        "few_rows": (
            f"That loss comes from {outliers}: on the rest it has "
            f"{' '.join(_measure(held.accuracy_without_outliers, accuracy))}."
        ),
        "all_rows": "That loss is spread over the rows, and is not due to a few.",
    }[held.loss_from]
    return f"{text}. {claim} {bias}"


def accuracy_rule_sentence(rule: RuleOutcome, gate: Gate, model: ModelResult) -> str:
    unheld = "on all rows" if model.kind == "fixed" else "out of fold"
    where = "on the holdout" if model.holdout else unheld
    if rule.rule == "max_bias":
        gap = "undefined" if rule.value is None else _of_the_mean(rule.value)
        return f"The bias {where} is {gap}, and the limit is {percent(gate.max_bias or 0.0)}."
    name, least = ("R²", gate.min_r2) if rule.rule == "min_r2" else ("AUC", gate.min_auc)
    return f"The {name} {where} is {figure(rule.value)}, and must be at least {least:g}."

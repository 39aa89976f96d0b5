"""Whether the models pass the user's own rules."""

from collections.abc import Iterator, Sequence
from functools import partial

from fs_engine.result import ModelResult
from fs_engine.result.deployed import Bias
from fs_engine.result.findings import (
    GateOutcome,
    Outcome,
    PredictorFinding,
    RuleOutcome,
    Score,
    worst_of,
)
from fs_engine.result.row_sets import count_set_aside
from fs_engine.spec.findings import Gate, Sign


def gate_outcome(
    gate: Gate,
    models: Sequence[ModelResult],
    rows: int,
    scores: Sequence[Score] = (),
    biases: Sequence[Bias] = (),
) -> GateOutcome:
    """`scores` and `biases` have one entry a model, if the gate has rules on them."""
    judged = {at: m for at, m in enumerate(models) if m.name in (gate.models or [m.name])}
    rules = [rule for model in judged.values() for rule in _rules(gate, model, rows)]
    for at, model in judged.items():
        rules += _accuracy_rules(gate, model, scores[at]) if scores else []
        rules += [_bias_rule(gate.max_bias or 0.0, model, biases[at])] if biases else []
    return GateOutcome(outcome=worst_of(rule.outcome for rule in rules), rules=rules)


def _rules(gate: Gate, model: ModelResult, rows: int) -> Iterator[RuleOutcome]:
    rule = partial(RuleOutcome, model=model.name)
    if gate.max_outlier_share is not None:
        yield rule(rule="max_outlier_share", outcome=_share(gate.max_outlier_share, model, rows))
    if model.kind == "fixed":  # Its verdicts are on what it misses.
        return
    for name in gate.stable:
        yield rule(rule="stable", predictor=name, outcome=_stable(model.predictors[name]))
    terms = {finding.contrast: name for name, finding in model.predictors.items()}
    for asked, sign in gate.signs.items():
        name = terms.get(asked, asked)
        yield rule(rule="signs", predictor=name, outcome=_signed(model.predictors[name], sign))
    for name, least in gate.min_rows_to_overturn.items() if model.kind == "linear" else ():
        outcome = _withstands(model.predictors.get(name, PredictorFinding()), least)
        yield rule(rule="min_rows_to_overturn", predictor=name, outcome=outcome)


def _accuracy_rules(gate: Gate, model: ModelResult, score: Score) -> Iterator[RuleOutcome]:
    rule = partial(RuleOutcome, model=model.name)
    accuracy = model.holdout.accuracy if model.holdout else score.accuracy_all_rows
    limits = ("min_r2", gate.min_r2, accuracy.r2), ("min_auc", gate.min_auc, accuracy.auc)
    for name, least, value in limits:
        if least is not None:
            outcome = "inconclusive" if value is None else "pass" if value >= least else "fail"
            yield rule(rule=name, value=value, outcome=outcome)


def _bias_rule(limit: float, model: ModelResult, bias: Bias) -> RuleOutcome:
    rule = partial(RuleOutcome, rule="max_bias", model=model.name)
    if bias.share is None:  # If it is biased, events were predicted and there were none.
        return rule(outcome="fail" if bias.biased else "inconclusive")
    # A wrong slope can leave the mean right. It counts only once it is significant.
    value = max(abs(bias.share), (bias.systematic_share or 0.0) * bias.miscalibrated)
    return rule(value=value, outcome="pass" if value <= limit else "fail")


def _share(limit: float, model: ModelResult, rows: int) -> Outcome:
    count, by_start = count_set_aside(model), model.outliers.counts_by_start
    remote = count - len(model.outliers.rows)
    if (min(by_start) + remote) / rows <= limit < (max(by_start) + remote) / rows:
        return "inconclusive"
    return "pass" if count / rows <= limit else "fail"


def _stable(finding: PredictorFinding) -> Outcome:
    if finding.verdict == "inconclusive" and not finding.estimator_use:
        return "inconclusive"
    return "pass" if finding.verdict == "stable" else "fail"


def _withstands(finding: PredictorFinding, least: int) -> Outcome:
    if (sets := finding.overturn) is None:
        return "inconclusive"
    if not sets.significant or (sets.significance and sets.significance.count < least):
        return "fail"
    is_decided = least <= sets.limit + 1 and finding.verdict != "inconclusive"
    return "pass" if is_decided else "inconclusive"


def _signed(finding: PredictorFinding, expected: Sign) -> Outcome:
    """The sign must be shown both on the rows kept and on all rows, and opposed by neither."""
    signs = {test and test.sign for test in (finding.without_outliers, finding.all_rows)}
    if signs - {expected, None} or finding.verdict == "sign_change" or finding.estimator_use:
        return "fail"
    is_resized = finding.verdict == "size_change" and finding.strict and finding.strict.significant
    is_shown = signs == {expected} and (finding.verdict == "stable" or is_resized)
    return "pass" if is_shown else "inconclusive"

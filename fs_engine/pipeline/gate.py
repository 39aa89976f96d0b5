"""The user's own rules for accepting the models."""

from collections.abc import Iterator, Sequence
from functools import partial

from fs_engine.design import Design, Term
from fs_engine.design.roles import find_column
from fs_engine.errors import InputError
from fs_engine.result import ModelResult
from fs_engine.result.deployed import Bias
from fs_engine.result.findings import GateOutcome, Outcome, PredictorFinding, RuleOutcome, Score
from fs_engine.spec import Spec
from fs_engine.spec.findings import Gate, Sign
from fs_engine.tables.names import matches
from fs_engine.text import listed, quoted


def checked_gate(spec: Spec, design: Design) -> Gate | None:
    """The gate with its names as the data and the named models have them. Raises InputError."""
    if (gate := spec.gate) is None:
        return None
    if (gate.stable or gate.signs) and not spec.findings.verdicts:
        message = "The gate has rules on predictors, which need the verdicts: switch them on."
        raise InputError(message, "findings.verdicts")
    models = [str(model.name) for model in spec.models]
    for name in gate.models or ():
        if name not in models:
            message = f"The gate names the model {quoted(name)}. The models are {listed(models)}."
            raise InputError(message, "gate.models")
    judged = [model for model in spec.models if model.name in (gate.models or models)]
    if (gate.stable or gate.signs) and all(model.kind == "fixed" for model in judged):
        message = 'Rules on predictors need a model that is fitted. Add {"kind": "linear"}.'
        raise InputError(message, "gate")
    if not spec.findings.scorecard and {gate.min_r2, gate.min_auc, gate.max_bias} != {None}:
        raise InputError(
            "Rules on accuracy need the scorecard: switch it on.", "findings.scorecard"
        )
    if gate.min_auc is not None and design.outcome.distribution != "binomial":
        raise InputError("Only a binomial response has an AUC.", "gate.min_auc")
    signs: dict[str, Sign] = {}
    for asked, sign in gate.signs.items():
        name, sign = _signed_rule(design, asked, sign)
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"The gate gives {quoted(name)} both signs.", "gate.signs")
    stable = list(dict.fromkeys(_term(design, name, "gate.stable")[0].name for name in gate.stable))
    rules = {
        "stable": stable,
        "signs": signs,
        "min_rows_to_overturn": _overturn_rules(gate, spec, design),
    }
    return gate.model_copy(update=rules | {"models": gate.models or models})


def _overturn_rules(gate: Gate, spec: Spec, design: Design) -> dict[str, int]:
    field, rules = "gate.min_rows_to_overturn", dict[str, int]()
    kinds = {own.kind for own in spec.models if gate.models is None or own.name in gate.models}
    for asked, least in gate.min_rows_to_overturn.items():
        if not spec.findings.overturn:
            raise InputError(
                "The gate has a rule on overturning sets: switch them on.", "findings.overturn"
            )
        if "linear" not in kinds:
            raise InputError('Overturning sets need coefficients. Add {"kind": "linear"}.', field)
        if len((term := _term(design, asked, field)[0]).columns) > 1:
            message = f"{quoted(term.name)} has several coefficients. Require it stable instead."
            raise InputError(message, field)
        rules[term.name] = max(least, rules.get(term.name, 0))
    return rules


def _term(design: Design, asked: str, field: str) -> tuple[Term, str]:
    """The term that a rule names, by itself or by one of two levels, and the name that matched."""
    terms = {term.name: term for term in design.terms}
    by_name = terms
    for term in design.terms:
        if contrast := design.contrast(term):
            reference = [f"{term.name}={term.levels[0]}"] if term.levels else []
            by_name = dict.fromkeys([contrast, *reference], term) | by_name
    for spelling in (asked, asked.replace('"', "'").replace("^", "**")):
        if matches(spelling, list(by_name)):
            name = find_column(spelling, list(by_name), field)
            return by_name[name], name
    message = f"The gate names {quoted(asked)}, which is not a predictor."
    raise InputError(f"{message} The predictors are {listed(list(terms), 250)}.", field)


def _signed_rule(design: Design, asked: str, sign: Sign) -> tuple[str, Sign]:
    """The same rule, about a coefficient: one on a reference level is turned round."""
    term, name = _term(design, asked, "gate.signs")
    contrast = design.contrast(term)
    if len(term.columns) > 1:
        has = "levels" if term.levels else "several columns"
        message = f"{quoted(name)} has {has}, and so no one sign. Require it stable instead."
        raise InputError(message, "gate.signs")
    if contrast and name == term.name:
        message = f"{quoted(name)} has levels, so a sign does not say which should be higher."
        raise InputError(f"{message} Name the level, as in {quoted(contrast)}.", "gate.signs")
    if contrast and name != contrast:
        sign = "negative" if sign == "positive" else "positive"
    return contrast or name, sign


def gate_outcome(
    gate: Gate,
    models: Sequence[ModelResult],
    rows: int,
    scores: Sequence[Score] = (),
    biases: Sequence[Bias] = (),
) -> GateOutcome:
    """`scores` and `biases` have one entry a model, if the gate has rules on them."""
    judged = [model for model in models if gate.models is None or model.name in gate.models]
    rules = [rule for model in judged for rule in _rules(gate, model, rows)]
    for index, model in enumerate(models):
        if gate.models is None or model.name in gate.models:
            rules += _accuracy_rules(
                gate, model, scores[index : index + 1], biases[index : index + 1]
            )
    ranking: list[Outcome] = ["pass", "inconclusive", "fail"]
    worst = max(ranking.index(rule.outcome) for rule in rules)
    return GateOutcome(outcome=ranking[worst], rules=rules)


def _rules(gate: Gate, model: ModelResult, rows: int) -> Iterator[RuleOutcome]:
    rule = partial(RuleOutcome, model=model.name)
    if gate.max_outlier_share is not None:
        yield rule(rule="max_outlier_share", outcome=_share(gate.max_outlier_share, model, rows))
    if model.kind == "fixed":  # Its verdicts are on what it misses.
        return
    for name in gate.stable:
        yield rule(rule="stable", predictor=name, outcome=_stable(model.predictors[name]))
    terms = {own.contrast: name for name, own in model.predictors.items()}
    for asked, sign in gate.signs.items():
        name = terms.get(asked, asked)
        yield rule(rule="signs", predictor=name, outcome=_signed(model.predictors[name], sign))
    for name, least in gate.min_rows_to_overturn.items() if model.kind == "linear" else ():
        outcome = _withstands(model.predictors.get(name, PredictorFinding()), least)
        yield rule(rule="min_rows_to_overturn", predictor=name, outcome=outcome)


def _accuracy_rules(
    gate: Gate, model: ModelResult, score: Sequence[Score], bias: Sequence[Bias]
) -> Iterator[RuleOutcome]:
    rule = partial(RuleOutcome, model=model.name)
    for own in score:
        found = model.holdout.accuracy if model.holdout else own.accuracy_all_rows
        for name, least, value in (
            ("min_r2", gate.min_r2, found.r2),
            ("min_auc", gate.min_auc, found.auc),
        ):
            if least is not None:
                yield rule(
                    rule=name,
                    value=value,
                    outcome="inconclusive"
                    if value is None
                    else "pass"
                    if value >= least
                    else "fail",
                )
    for each in bias:
        # A wrong slope can leave the mean right. It counts only once it is beyond chance.
        shares = [
            own
            for own in (each.share, each.miscalibrated and each.systematic_share)
            if own is not None
        ]
        value = max(map(abs, shares)) if each.share is not None else None
        outcome = (
            "inconclusive" if value is None else "pass" if value <= (gate.max_bias or 0) else "fail"
        )
        if value is None and each.biased:  # Events were predicted, and there were none.
            outcome = "fail"
        yield rule(rule="max_bias", value=value, outcome=outcome)


def _share(limit: float, model: ModelResult, rows: int) -> Outcome:
    if min(by_start := model.outliers.counts_by_start) / rows <= limit < max(by_start) / rows:
        return "inconclusive"
    return "pass" if len(model.outliers.rows) / rows <= limit else "fail"


def _stable(finding: PredictorFinding) -> Outcome:
    if finding.verdict == "inconclusive":
        return "inconclusive"
    return "pass" if finding.verdict == "stable" else "fail"


def _withstands(finding: PredictorFinding, least: int) -> Outcome:
    if (own := finding.overturn) is None:
        return "inconclusive"
    if not own.significant or (own.significance and own.significance.count < least):
        return "fail"
    return (
        "pass" if least <= own.limit + 1 and finding.verdict != "inconclusive" else "inconclusive"
    )


def _signed(finding: PredictorFinding, expected: Sign) -> Outcome:
    """The sign must be shown both with and without the outliers, and opposed by neither."""
    found = {test and test.sign for test in (finding.without_outliers, finding.all_rows)}
    if found - {expected, None} or finding.verdict == "sign_change":
        return "fail"
    return "pass" if found == {expected} and finding.verdict == "stable" else "inconclusive"

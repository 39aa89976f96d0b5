"""The user's own rules for accepting the models."""

from collections.abc import Iterator, Sequence
from functools import partial

from fs_engine.design import Design
from fs_engine.design.roles import find_column
from fs_engine.errors import InputError
from fs_engine.result import ModelResult
from fs_engine.result.findings import GateOutcome, Outcome, PredictorFinding, RuleOutcome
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
    levels = {predictor.name: predictor.levels for predictor in design.terms}

    def named(name: str, field: str) -> str:
        if not matches(name, list(levels)):
            message = f"The gate names {quoted(name)}, which is not a predictor."
            raise InputError(f"{message} The predictors are {listed(list(levels), 250)}.", field)
        return find_column(name, list(levels), field)

    signs: dict[str, Sign] = {}
    for asked, sign in gate.signs.items():
        name = named(asked, "gate.signs")
        if levels[name] is not None:
            message = f"{quoted(name)} has levels, so a sign does not say which should be higher."
            raise InputError(f"{message} Code it as 0 and 1, or require it stable.", "gate.signs")
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"The gate gives {quoted(name)} both signs.", "gate.signs")
    stable = list(dict.fromkeys(named(name, "gate.stable") for name in gate.stable))
    return gate.model_copy(
        update={"stable": stable, "signs": signs, "models": gate.models or models}
    )


def gate_outcome(gate: Gate, models: Sequence[ModelResult], rows: int) -> GateOutcome:
    judged = [model for model in models if gate.models is None or model.name in gate.models]
    rules = [rule for model in judged for rule in _rules(gate, model, rows)]
    ranking: list[Outcome] = ["pass", "inconclusive", "fail"]
    worst = max(ranking.index(rule.outcome) for rule in rules)
    return GateOutcome(outcome=ranking[worst], rules=rules)


def _rules(gate: Gate, model: ModelResult, rows: int) -> Iterator[RuleOutcome]:
    rule = partial(RuleOutcome, model=model.name)
    if gate.max_outlier_share is not None:
        yield rule(rule="max_outlier_share", outcome=_share(gate.max_outlier_share, model, rows))
    for name in gate.stable:
        yield rule(rule="stable", predictor=name, outcome=_stable(model.predictors[name]))
    for name, sign in gate.signs.items():
        yield rule(rule="signs", predictor=name, outcome=_signed(model.predictors[name], sign))


def _share(limit: float, model: ModelResult, rows: int) -> Outcome:
    if min(by_start := model.outliers.counts_by_start) / rows <= limit < max(by_start) / rows:
        return "inconclusive"
    return "pass" if len(model.outliers.rows) / rows <= limit else "fail"


def _stable(finding: PredictorFinding) -> Outcome:
    if finding.verdict == "inconclusive":
        return "inconclusive"
    return "pass" if finding.verdict == "stable" else "fail"


def _signed(finding: PredictorFinding, expected: Sign) -> Outcome:
    """The sign must be shown both with and without the outliers, and opposed by neither."""
    found = {test and test.sign for test in (finding.without_outliers, finding.all_rows)}
    if found - {expected, None} or finding.verdict == "sign_change":
        return "fail"
    return "pass" if found == {expected} and finding.verdict == "stable" else "inconclusive"

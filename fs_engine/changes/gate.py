"""The user's rules for accepting the later result. What cannot be compared never passes."""

from typing import Literal

from fs_engine.result.changes import ChangeGateOutcome, ChangeRule, Changes, Drift
from fs_engine.result.findings import Outcome, worst_of
from fs_engine.spec.findings import ChangeGate


def gate_outcome(
    gate: ChangeGate, changes: Changes, new_models: list[str]
) -> ChangeGateOutcome | None:
    rules, unmatched = [], [f"model {name}" for name in new_models]
    if gate.max_drift is not None:
        rules.append(_most_drift(gate.max_drift, changes, unmatched))
    if gate.no_worse_verdict:
        rules.append(_no_worse_verdict(changes, unmatched))
    if not rules:
        return None
    outcome = worst_of(rule.outcome for rule in rules)
    return ChangeGateOutcome(outcome=outcome, asked=gate, rules=rules)


def _most_drift(limit: float, changes: Changes, unmatched: list[str]) -> ChangeRule:
    drifts: list[tuple[str, Drift | None]] = [
        *changes.drift.items(),
        *((f"score of {model.name}", model.score) for model in changes.models),
    ]
    over = [(name, drift) for name, drift in drifts if drift is None or drift.psi > limit]
    failing = [name for name, drift in over if drift and drift.beyond_chance]
    undecided = [name for name, drift in over if not (drift and drift.beyond_chance)]
    return _rule("max_drift", failing, [*undecided, *changes.drift_unknown, *unmatched])


def _no_worse_verdict(changes: Changes, unmatched: list[str]) -> ChangeRule:
    def that_are(wanted: str) -> list[str]:
        return [
            f"{name} ({model.name})" if len(changes.models) > 1 else name
            for model in changes.models
            for name, change in model.predictors.items()
            if change.verdict_change == wanted
        ]

    return _rule("no_worse_verdict", that_are("worse"), [*that_are("unknown"), *unmatched])


def _rule(
    rule: Literal["max_drift", "no_worse_verdict"], failing: list[str], undecided: list[str]
) -> ChangeRule:
    outcome: Outcome = "fail" if failing else "inconclusive" if undecided else "pass"
    return ChangeRule(rule=rule, outcome=outcome, failing=failing, undecided=undecided)

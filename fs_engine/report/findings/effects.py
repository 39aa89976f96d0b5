"""Findings on predictors: what each effect rests on."""

from collections.abc import Iterator

from fs_engine.report.findings.finding import CHECK_THE_ROWS, MOST_ALIKE, finding, what_they_carry
from fs_engine.report.wording.overturn import estimate_of, needed_if_clean
from fs_engine.report.wording.same_rows import by_same_rows, what_else_they_decide
from fs_engine.report.wording.verdicts import inconclusive_reasons, is_borderline, with_its_rows
from fs_engine.result import ModelResult, Result
from fs_engine.result.display import FRAGILE, allows_for_clusters, with_verdict
from fs_engine.result.overturn import Overturn, OverturningSet
from fs_engine.result.ranked import Finding, Severity
from fs_engine.result.row_sets import RowSet, deciding_sets
from fs_engine.text import counted, figure, listed, quoted, them

RESTS_ON_FEW, MOVED_BY_FEW = "rests_on_few_rows", "moved_by_a_few"
_WEAK_ROWS, _WEAK_SHARE = 5, 0.01  # One batch of errors could end an effect that so few do.
_ACTIONS = {
    "outlier_driven": "do not rely on the effect",
    "masked": "do not drop the predictor",
    "sign_change": "do not rely on the sign",
    "size_change": "do not rely on its size",
    RESTS_ON_FEW: "do not rely on its test",
    MOVED_BY_FEW: "quote the estimate with and without them",
}


def fragile_verdicts(result: Result, model: ModelResult) -> Iterator[Finding]:
    for name in with_verdict(model, *FRAGILE):
        predictor = model.predictors[name]
        rows = RowSet(model, "responsible", predictor.rows, predictor.ids, name)
        code, text = str(predictor.verdict), with_its_rows(model, name)
        text += what_they_carry(result, rows)
        yield finding(code, "high", text, _action(code), predictors=[name], rows=rows)


def decided_by_few_rows(result: Result, model: ModelResult) -> Iterator[Finding]:
    """One for each set of rows, however many predictors it decides."""
    severities: dict[str, Severity] = {RESTS_ON_FEW: "high", MOVED_BY_FEW: "medium"}
    gravest = _gravest_sets(result, model).values()
    for code, severity in severities.items():
        groups = by_same_rows(rows for its_code, rows in gravest if its_code == code)
        for group in groups[:MOST_ALIKE]:
            text = _without(result, group[0], code) + what_else_they_decide(group)
            names = [rows.predictor for rows in group]
            yield finding(code, severity, text, _action(code), predictors=names, rows=group[0])
        if names := [rows.predictor for group in groups[MOST_ALIKE:] for rows in group]:
            what = "significance" if code == RESTS_ON_FEW else "size"
            text = f"A few rows also decide the {what} of {listed(names)}."
            action = "Find them in the tables of overturning sets, and check them at their source."
            yield finding(code, severity, text, action, predictors=names)


def missed(result: Result, model: ModelResult) -> Iterator[Finding]:
    if model.deployed and (names := with_verdict(model, "stable")):
        text = f"The predictions would be better if they allowed for {listed(names)}."
        action = f"Refit the model with {them(len(names))}, or record why it does without."
        yield finding("missed", "medium", text, action, predictors=names)


def inconclusive(result: Result, model: ModelResult) -> Iterator[Finding]:
    for names, text, action in inconclusive_reasons(model):
        yield finding("inconclusive", "medium", text, action, predictors=names)


def other_verdicts(result: Result, model: ModelResult) -> Iterator[Finding]:
    """By name, those whose test no other finding puts in doubt."""
    predictors, gravest = model.predictors, _gravest_sets(result, model)
    told = {name for name, (code, _) in gravest.items() if code == RESTS_ON_FEW}
    stable, idle = (
        [name for name in with_verdict(model, verdict) if name not in told]
        for verdict in ("stable", "not_significant")
    )
    few = max(_WEAK_ROWS, _WEAK_SHARE * result.data.rows_used)
    weak = [name for name in stable if _falls_within(predictors[name].overturn, few)]
    borderline = [name for name in idle if is_borderline(predictors[name])]
    allowing = ", allowing for time order" * bool(result.points.time)
    allowing = ", allowing for clusters" if allows_for_clusters(model) else allowing

    def by_name(code: str, names: list[str], claim: str, action: str = "") -> Iterator[Finding]:
        if names:
            text = claim.format(listed(names) + allowing)
            yield finding(code, "low", text, action, predictors=names)

    if not model.deployed:
        sound = [name for name in stable if name not in weak]
        yield from by_name("stable", sound, "The evidence holds for {}.")
    more = "Confirm it on more data."
    claim = "The evidence is weak for {}: a few rows would end it, as for any effect of that size."
    yield from by_name("weak", weak, claim, more)
    for name in borderline[:MOST_ALIKE]:
        yield finding("borderline", "low", with_its_rows(model, name), more, predictors=[name])
    yield from by_name("borderline", borderline[MOST_ALIKE:], "It is borderline for {} too.", more)
    idle = [name for name in idle if name not in borderline]
    if model.deployed:
        yield from by_name("not_missed", idle, "Nothing is shown to be missed in {}.")
    else:
        action = f"Ask why the model has {them(len(idle))}."
        yield from by_name("not_significant", idle, "No effect is shown for {}.", action)


def _action(code: str) -> str:
    return f"{CHECK_THE_ROWS}. Until they are explained, {_ACTIONS[code]}."


def _falls_within(overturn: Overturn | None, rows: float) -> bool:
    return bool(overturn and overturn.significance and overturn.significance.count <= rows)


def _gravest_sets(result: Result, model: ModelResult) -> dict[str, tuple[str, RowSet]]:
    """By predictor whose verdict is not fragile, the gravest first: a code, and its best proof."""
    graded: list[tuple[tuple[int, float], str, RowSet]] = []
    for rows in deciding_sets(model):
        predictor = model.predictors[rows.predictor]
        if predictor.verdict in FRAGILE or not (overturn := predictor.overturn):
            continue
        movers = {"held_down_by": overturn.held_down_by, "held_up_by": overturn.held_up_by}
        if rows.of == "significance" and overturn.is_fragile():
            graded.append(((0, len(rows.rows)), RESTS_ON_FEW, rows))
        elif (mover := movers.get(rows.of)) and (without := mover.handful):
            # The size alone, unless they hide its significance, make it, or turn it round.
            is_shown = _is_significant(result, without.p)
            is_turned = is_shown and (without.t or 0.0) * overturn.t <= 0
            decides = is_shown != overturn.significant or is_turned
            grade = 1 if decides else 2, -abs(mover.shift or 0.0)
            graded.append((grade, RESTS_ON_FEW if decides else MOVED_BY_FEW, rows))
    gravest: dict[str, tuple[str, RowSet]] = {}
    for _, code, rows in sorted(graded, key=lambda entry: entry[0]):
        gravest.setdefault(rows.predictor, (code, rows))
    return gravest


def _is_significant(result: Result, p: float | None) -> bool:
    return p is not None and p < 1 - result.provenance.spec.level


def _without(result: Result, rows: RowSet, code: str) -> str:
    """What becomes of the estimate without the rows."""
    name, count = rows.predictor, len(rows.rows)
    predictor = rows.model.predictors[name]
    named = f"{counted(count, 'row')} ({rows.names(noun='number')})"
    overturn, without = predictor.overturn, rows.removal
    assert overturn
    if isinstance(without, OverturningSet):
        return (
            f"The effect of {quoted(predictor.contrast or name)} is no longer significant without "
            f"{named}. In well-behaved data that would take {needed_if_clean(without)}."
            f"{what_they_carry(result, rows)}"
        )
    # Not "the effect": rows that hold a negative coefficient down make its effect stronger.
    subject = estimate_of(name, predictor)
    subject += ", which is not significant," * (not overturn.significant)
    outcome = f", and {'no longer ' * (not _is_significant(result, without.p))}significant"
    return (
        f"T{subject[1:]} is held {'down' if rows.of == 'held_down_by' else 'up'} by {named}. "
        f"Without {them(count)} it is {figure(without.estimate)} instead of "
        f"{figure(overturn.estimate)}{outcome * (code == RESTS_ON_FEW)}."
        f"{what_they_carry(result, rows)}"
    )

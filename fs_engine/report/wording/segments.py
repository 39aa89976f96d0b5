"""What a set of rows shares, in plain words."""

from collections.abc import Sequence

from fs_engine.result.segments import Condition, Segment
from fs_engine.text import percent, quoted


def segment_sentence(segment: Segment) -> str:
    name = "the challenger's gain" if segment.predictor is None else quoted(segment.predictor)
    rows = {
        "outliers": "outliers",
        "responsible": f"rows responsible for the verdict on {name}",
        "significance": f"rows that the significance of {name} rests on",
        "sign": f"rows that the sign of {name} rests on",
        "held_down_by": f"rows that hold the coefficient of {name} down",
        "held_up_by": f"rows that hold the coefficient of {name} up",
        "gain": "rows that gain clearly from the challenger",
    }[segment.of]
    some = "All" if segment.matching == segment.row_count else f"{segment.matching:,} of the"
    share, count = segment.others_matching / segment.others, f"{segment.others_matching:,}"
    rest = percent(share, 2) if share >= 0.01 else count if share else "none"
    verb = "have" if all(on.value_row is None for on in segment.conditions) else "share"
    return (
        f"{some} {segment.row_count:,} {rows} {verb} {rule_in_words(segment.conditions)}, against "
        f"{rest} of the other {segment.others:,} rows."
    )


def rule_in_words(conditions: Sequence[Condition]) -> str:
    phrases = (
        _condition(condition)
        if condition.value_row is None
        else _without_value(condition.column, conditions)
        for condition in conditions
    )
    return " and ".join(dict.fromkeys(phrases))


def _without_value(column: str, conditions: Sequence[Condition]) -> str:
    relation, *others = (on.relation for on in conditions if on.column == column)
    values = {"=": "one value", ">=": "high values", "<": "low values"}.get(relation)
    return f"{values if values and not others else 'some of the values'} of {quoted(column)}"


def _condition(condition: Condition) -> str:
    name, value, relation = quoted(condition.column), condition.value, condition.relation
    if relation == "missing":
        return f"no value of {name}"
    if isinstance(value, str) and relation in (">=", "<"):
        return f"{name} {'before' if relation == '<' else 'on or after'} {value}"
    if isinstance(value, str):
        shown = quoted(value)
    else:  # Years are written without a comma.
        shown = f"{value:z{',' * (abs(value or 0) >= 1e4)}.15g}"
    words = {"=": "=", "!=": "other than", ">=": "at least", "<": "below"}[relation]
    return f"{name} {words} {shown}"

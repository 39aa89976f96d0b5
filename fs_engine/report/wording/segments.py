"""What a set of rows shares, in plain words."""

from collections.abc import Sequence

from fs_engine.result import Result
from fs_engine.result.segments import Condition, Segment
from fs_engine.text import percent, quoted


def word_the_segments(result: Result) -> None:
    of_models = [each for own in result.models for each in own.segments]
    for found in (*of_models, *(each for own in result.comparisons for each in own.segments)):
        found.sentence = _sentence(found)


def _sentence(found: Segment) -> str:
    name = "the challenger's gain" if found.predictor is None else quoted(found.predictor)
    rows = {
        "outliers": "outliers",
        "responsible": f"rows responsible for the verdict on {name}",
        "significance": f"rows that the significance of {name} rests on",
        "sign": f"rows that the sign of {name} rests on",
        "held_down_by": f"rows that hold the coefficient of {name} down",
        "held_up_by": f"rows that hold the coefficient of {name} up",
        "gain": "rows that gain clearly from the challenger",
    }[found.of]
    return shared_by(found, rows)


def shared_by(found: Segment, rows: str) -> str:
    some = "All" if found.matching == found.row_count else f"{found.matching:,} of the"
    share, count = found.others_matching / found.others, f"{found.others_matching:,}"
    rest = percent(share, 2) if share >= 0.01 else count if share else "none"
    return (
        f"{some} {found.row_count:,} {rows} have {rule_in_words(found.conditions)}, against "
        f"{rest} of the other {found.others:,} rows."
    )


def rule_in_words(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(_condition, conditions))


def _condition(own: Condition) -> str:
    name, value = quoted(own.column), own.value
    if own.relation == "missing":
        return f"no value of {name}"
    if isinstance(value, str) and own.relation in (">=", "<"):
        return f"{name} {'before' if own.relation == '<' else 'on or after'} {value}"
    # Years are written without a comma.
    shown = (
        quoted(value)
        if isinstance(value, str)
        else f"{value:z{',' * (abs(value or 0) >= 1e4)}.15g}"
    )
    words = {"=": "=", "!=": "other than", ">=": "at least", "<": "below"}[own.relation]
    return f"{name} {words} {shown}"

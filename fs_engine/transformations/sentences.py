"""What the fan found, in plain words."""

from fs_engine.result.fan import Fan
from fs_engine.spec.monitors import PowerFamily

_FAMILY_NAMES = {"box_cox": "Box-Cox", "yeo_johnson": "Yeo-Johnson"}
_KNOWN = {-1.0: "reciprocal", -0.5: "reciprocal square root", 0.0: "logarithm", 0.5: "square root"}
_ROWS_IN_WORDS = 5


def scale_in_words(family: PowerFamily, power: float) -> str:
    if power == 1:
        return "the response as it is (lambda = 1)"
    if family == "box_cox" and power in _KNOWN:
        return f"the {_KNOWN[power]} of the response (lambda = {power:g})"
    return f"the {_FAMILY_NAMES[family]} transformation with lambda = {power:g}"


def fan_sentence(fan: Fan, score: float) -> str:
    """`score` is the recommended lambda's, without its outliers."""
    if fan.recommended is None:
        return "The data cannot choose a lambda: several fit most of the rows exactly."
    scale = scale_in_words(fan.family, fan.recommended)
    others = [power for power in fan.supported if power != fan.recommended]
    if fan.recommended not in fan.supported:
        found = (
            f"The best of the scales tried is {scale}, but the score test rejects it too, and "
            f"points to a {'larger' if score > 0 else 'smaller'} lambda."
        )
    elif 1 in others:
        found = f"The best scale is {scale}, but the data also accept the response as it is."
    else:
        also = f" They also accept {', '.join(f'{x:g}' for x in others)}." if others else ""
        found = f"The data support {scale}.{also}"
    return f"{found} {_influence(fan)}"


def _influence(fan: Fan) -> str:
    count, rows = fan.influential_count, fan.influential_rows[:_ROWS_IN_WORDS]
    if not count:
        return "No outlier changes this choice."
    them = "it" if count == 1 else "them"
    if fan.alternative is not None:
        scale = scale_in_words(fan.family, fan.alternative)
        effect = f"without {them}, {scale} is accepted and fits better"
    elif fan.best_on_all_rows == fan.recommended:
        effect = f"with {them}, this lambda is rejected"
    else:
        effect = f"with {them}, lambda = {fan.best_on_all_rows:g} seems best"
    if count == 1:
        return f"Row {rows[0]} changes the choice: {effect}."
    named = [*map(str, rows), *([f"{count - len(rows):,} more"] if count > len(rows) else [])]
    return f"Rows {', '.join(named[:-1])} and {named[-1]} change the choice: {effect}."

"""Sets that are much the same rows are told once, with all that they decide."""

from collections.abc import Iterable, Sequence

from fs_engine.result import ModelResult
from fs_engine.result.display import OF_SIZE, DecidingSet
from fs_engine.text import counted, figure, joined, quoted

_MOST_EFFECTS = 6
_DEEDS = {
    "outlier_driven": "make the effect of",
    "masked": "hide the effect of",
    "sign_change": "reverse the effect of",
    "significance": "carry the significance of",
    "held_down_by": "hold down the estimate for",
    "held_up_by": "hold up the estimate for",
}


def by_same_rows(sets: Iterable[DecidingSet]) -> list[list[DecidingSet]]:
    """A set joins the first group whose leader shares with it half of the larger of the two."""
    groups: list[tuple[set[int], list[DecidingSet]]] = []
    for own in sets:
        rows = set(own.rows)
        for leading, members in groups:
            if 2 * len(rows & leading) >= max(len(rows), len(leading)):
                members.append(own)
                break
        else:
            groups.append((rows, [own]))
    return [members for _, members in groups]


def what_else_they_decide(model: ModelResult, group: Sequence[DecidingSet]) -> str:
    """To follow a sentence on the group's leader. Empty if it is alone."""
    leader, *others = group
    if not others:
        return ""
    effects: dict[str, list[str]] = {}
    for own in others[:_MOST_EFFECTS]:
        finding, rows = model.predictors[own.predictor], counted(len(own.rows), "row")
        if own.of in OF_SIZE and (overturn := finding.overturn):
            without = figure(overturn.sets()[own.of].estimate)
            rows = f"{figure(overturn.estimate)}, or {without} without {rows}"
        deed = _DEEDS[str(finding.verdict) if own.of == "responsible" else own.of]
        effects.setdefault(deed, []).append(f"{quoted(finding.contrast or own.predictor)} ({rows})")
    deeds = [f"{deed} {joined(names)}" for deed, names in effects.items()]
    if more := len(others[_MOST_EFFECTS:]):
        deeds.append(f"bear on {more:,} more")
    is_same = all(set(own.rows) == set(leader.rows) for own in others)
    if is_same and len(leader.rows) == 1:
        return f" The same row {'; '.join(map(_in_the_singular, deeds))}."
    return f" {'The' if is_same else 'Much the'} same rows {'; '.join(deeds)}."


def _in_the_singular(deed: str) -> str:
    verb, rest = deed.split(" ", 1)
    return f"{'carries' if verb == 'carry' else verb + 's'} {rest}"

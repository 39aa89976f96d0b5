"""Sets that are much the same rows are told once, with all that they decide."""

from collections.abc import Iterable, Sequence

from fs_engine.result.row_sets import RowSet
from fs_engine.text import counted, figure, joined, quoted

_MOST_EFFECTS = 6  # With their figures they fill three lines.
_DEEDS = {
    "significance": ("carry", "carries", "the significance of"),
    "held_down_by": ("hold", "holds", "down the estimate for"),
    "held_up_by": ("hold", "holds", "up the estimate for"),
}


def by_same_rows(sets: Iterable[RowSet]) -> list[list[RowSet]]:
    """A set joins the first group whose leader shares with it half of the larger of the two."""
    groups: list[tuple[set[int], list[RowSet]]] = []
    for row_set in sets:
        rows = set(row_set.rows)
        for leading, members in groups:
            if 2 * len(rows & leading) >= max(len(rows), len(leading)):
                members.append(row_set)
                break
        else:
            groups.append((rows, [row_set]))
    return [members for _, members in groups]


def what_else_they_decide(group: Sequence[RowSet]) -> str:
    """To follow a sentence on the group's leader. Empty if it is alone."""
    leader, *others = group
    if not others:
        return ""
    is_same = all(set(other.rows) == set(leader.rows) for other in others)
    is_one = is_same and len(leader.rows) == 1
    effects: dict[str, list[str]] = {}
    for other in others[:_MOST_EFFECTS]:
        predictor, rows = other.model.predictors[other.predictor], counted(len(other.rows), "row")
        if other.of != "significance" and (overturn := predictor.overturn):
            rows = (
                f"{figure(overturn.estimate)}, or {figure(other.removal.estimate)} without {rows}"
            )
        *verbs, deed = _DEEDS[other.of]
        name = quoted(predictor.contrast or other.predictor)
        effects.setdefault(f"{verbs[is_one]} {deed}", []).append(f"{name} ({rows})")
    deeds = [f"{deed} {joined(names)}" for deed, names in effects.items()]
    if more := len(others[_MOST_EFFECTS:]):
        deeds.append(f"bear{'s' * is_one} on {more:,} more")
    return f" {'The' if is_same else 'Much the'} same row{'s' * (not is_one)} {'; '.join(deeds)}."

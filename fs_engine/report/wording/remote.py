"""The remote rows, in words that are true of an error and of a curve alike."""

from fs_engine.result import ModelResult
from fs_engine.result.row_sets import RowSet
from fs_engine.result.search import RemoteRows
from fs_engine.text import counted, figure, quoted, them

_MOST_GROUPS = 3  # Each takes two lines. The table has them all.


def region_of(group: RemoteRows) -> str:
    """Empty for rows that no cut in the predictor sets apart."""
    ends = {"below": group.below, "above": group.above}
    return " or ".join(f"{side} {_cut(at)}" for side, at in ends.items() if at is not None)


def _cut(value: float) -> str:
    """Unrounded, so that it picks the same rows. Years are written without a comma."""
    return f"{value:z{',' * (abs(value) >= 1e4)}.10g}"


def remote_sentence(model: ModelResult) -> str:
    groups = model.remote[:_MOST_GROUPS]
    last = {group.predictor: group for group in groups}
    text = " ".join(
        _group(model, group) + _slopes(model, group.predictor) * (last[group.predictor] is group)
        for group in groups
    )
    more = len(model.remote) - len(groups)
    return text + f" The table of remote rows has {counted(more, 'more group')}." * bool(more)


def remote_advice(model: ModelResult) -> str:
    if not any(map(region_of, model.remote)):
        return "Check the values. If they are right, quote the estimate both ways."
    return "Check the values. If they are right, let the effect curve, or limit the model's range."


def _group(model: ModelResult, group: RemoteRows) -> str:
    count, names = len(group.rows), RowSet(model, "remote", group.rows, group.ids).names()
    rows, name = counted(count, "row"), quoted(group.predictor)
    if region := region_of(group):
        if model.outliers.rows:  # Those in the region are not of the group.
            rows += " that is not an outlier" if count == 1 else " that are not outliers"
        return f"{rows} {'has' if count == 1 else 'have'} {name} {region}: {names}."
    reason = f"the pull on {name}" if group.predictor else f"the fit's bending to {them(count)}"
    return f"{rows} {'is' if count == 1 else 'are'} set aside for {reason}: {names}."


def _slopes(model: ModelResult, name: str | None) -> str:
    finding = model.predictors.get(name or "")
    kept, whole = (finding.without_outliers, finding.all_rows) if finding else (None, None)
    if not (kept and whole) or kept.estimate is None or whole.estimate is None:
        return ""
    slope = "the slope that the model misses" if model.deployed else "its slope"
    return (
        f" On the {kept.rows:,} rows kept {slope} is {figure(kept.estimate)}; on all "
        f"{whole.rows:,} it is {figure(whole.estimate)}."
    )

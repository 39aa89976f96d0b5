"""Outliers and remote rows that are new, gone or still there."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from fs_engine.changes.pair import Pair
from fs_engine.result import ModelResult
from fs_engine.result.changes import MAX_LISTED_IDS, IdList, OutlierChange
from fs_engine.result.display import row_names
from fs_engine.result.row_sets import count_set_aside, outlier_set, remote_set

_MOST_ROWS_NAMED = 10
"""As many as a sentence can name."""

_Key = tuple[str | None, str | None]


def outlier_change(pair: Pair, old: ModelResult, new: ModelResult) -> OutlierChange:
    change = OutlierChange(
        earlier=count_set_aside(old),
        later=count_set_aside(new),
        worst_earlier=_worst(old),
        worst_later=_worst(new),
    )
    if pair.later.provenance.spec.id is None or pair.asked_otherwise("id"):
        return change
    # An id with one row may come back at a later time. One with several is known by its time too.
    timed = {*old.outliers.repeated_ids, *new.outliers.repeated_ids}
    if pair.later.provenance.spec.time is None or pair.asked_otherwise("time"):
        timed = set()
    before, after = _set_aside(old, timed), _set_aside(new, timed)
    gone = [key for key in before if key not in after]
    change.new = _listed([label for key, label in after.items() if key not in before])
    change.still = _listed([label for key, label in after.items() if key in before])
    change.gone = _listed([before[key] for key in gone])
    if new.rows and new.rows.id:
        present = (key for key, _ in _keyed(new.rows.id, new.rows.time, timed))
        change.gone_from_the_data = len(set(gone).difference(present))
    return change


def _keyed(
    ids: Sequence[str | None], times: Sequence[str] | None, timed: set[str]
) -> Iterator[tuple[_Key, str]]:
    """What each row is matched by, and its name."""
    for label, time in zip(ids, times or repeat(""), strict=False):
        if label in timed:  # A time's text depends on its file: 2003 beside 2003.5 is 2003.0.
            yield (label, time.removesuffix(".0").removesuffix(" 00:00:00")), f"{label} at {time}"
        else:
            yield (label, None), label or ""


def _set_aside(model: ModelResult, timed: set[str]) -> dict[_Key, str]:
    """The outliers, the furthest first, and then the remote rows."""
    keyed = list(_keyed(model.outliers.ids or (), model.outliers.times, timed))
    keyed = [keyed[at] for at in model.outliers.furthest_first() if keyed]
    for group in model.remote:
        keyed += _keyed(group.ids or (), group.times, timed)
    return {key: name for key, name in keyed if name}


def _worst(model: ModelResult) -> list[str]:
    return [
        name
        for rows in (outlier_set(model), remote_set(model))
        for name in row_names(model, rows.rows[:_MOST_ROWS_NAMED], rows.ids)
    ][:_MOST_ROWS_NAMED]


def _listed(ids: list[str]) -> IdList:
    return IdList(count=len(ids), ids=ids[:MAX_LISTED_IDS])

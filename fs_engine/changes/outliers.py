"""Outliers that are new, gone or still there."""

from collections.abc import Sequence

from fs_engine.changes.pair import Pair
from fs_engine.result import ModelResult
from fs_engine.result.changes import MAX_LISTED_IDS, IdList, OutlierChange
from fs_engine.result.display import ids_repeat, row_names

_WORST = 10


def outlier_change(pair: Pair, old: ModelResult, new: ModelResult) -> OutlierChange:
    change = OutlierChange(
        earlier=len(old.outliers.rows),
        later=len(new.outliers.rows),
        worst_earlier=_worst(old),
        worst_later=_worst(new),
    )
    if pair.later.provenance.spec.id is None or pair.asked_otherwise("id"):
        return change
    # In a panel a row is an id at a time. Elsewhere the time may be that of the snapshot.
    is_panel = all(own.point_rows.time for own in (old, new)) and any(
        ids_repeat(own, own.outliers.rows, own.outliers.ids or ()) for own in (old, new)
    )
    before, after = _furthest_first(old, is_panel), _furthest_first(new, is_panel)
    gone = [own for own in before if own not in after]
    change.new = _listed([own for own in after if own not in before])
    change.still = _listed([own for own in after if own in before])
    change.gone = _listed(gone)
    if new.rows and new.rows.id:
        present = _keys(new.rows.id, new.rows.time if is_panel else None)
        change.gone_from_the_data = len(set(gone).difference(present))
    return change


def _keys(ids: Sequence[str | None], times: Sequence[str] | None) -> Sequence[str | None]:
    if not times:
        return ids
    return [own and f"{own} at {time}" for own, time in zip(ids, times, strict=True)]


def _furthest_first(model: ModelResult, is_panel: bool) -> dict[str, None]:
    """The outliers' keys, as an ordered set."""
    outliers = model.outliers
    keys = _keys(outliers.ids or (), outliers.times if is_panel else None)
    return dict.fromkeys(key for at in outliers.furthest_first() if keys and (key := keys[at]))


def _worst(model: ModelResult) -> list[str]:
    outliers, places = model.outliers, model.outliers.furthest_first()[:_WORST]
    ids = [outliers.ids[at] for at in places] if outliers.ids else None
    return row_names(model, [outliers.rows[at] for at in places], ids)


def _listed(ids: list[str]) -> IdList:
    return IdList(count=len(ids), ids=ids[:MAX_LISTED_IDS])

"""Outliers that are new, gone or still there."""

from fs_engine.changes.pair import Pair
from fs_engine.result import ModelResult
from fs_engine.result.changes import MAX_LISTED_IDS, IdList, OutlierChange
from fs_engine.result.search import Outliers

_WORST = 10


def outlier_change(pair: Pair, old: ModelResult, new: ModelResult) -> OutlierChange:
    was, now = _worst_first(old.outliers), _worst_first(new.outliers)
    change = OutlierChange(
        earlier=len(was), later=len(now), worst_earlier=_labels(was), worst_later=_labels(now)
    )
    if pair.later.provenance.spec.id is None or pair.asked_otherwise("id"):
        return change
    before, after = (dict.fromkeys(id_ for _, id_ in own if id_ is not None) for own in (was, now))
    gone = [own for own in before if own not in after]
    change.new = _listed([own for own in after if own not in before])
    change.still = _listed([own for own in after if own in before])
    change.gone = _listed(gone)
    if new.rows and new.rows.id:
        change.gone_from_the_data = len(set(gone) - set(new.rows.id))
    return change


def _worst_first(outliers: Outliers) -> list[tuple[int, str | None]]:
    order = outliers.furthest_first()
    return [(outliers.rows[at], outliers.ids[at] if outliers.ids else None) for at in order]


def _labels(outliers: list[tuple[int, str | None]]) -> list[str]:
    return list(dict.fromkeys(id_ or f"row {row}" for row, id_ in outliers))[:_WORST]


def _listed(ids: list[str]) -> IdList:
    return IdList(count=len(ids), ids=ids[:MAX_LISTED_IDS])

"""The sets of rows that a model's findings are about, and the one way to name them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from fs_engine.result import ModelResult
from fs_engine.result.display import findings_by_concern, row_names, times_of
from fs_engine.result.overturn import Removal
from fs_engine.result.segments import Segment, SetKind
from fs_engine.text import joined, printable

_MOST_NAMED = 10  # About a line of ids. The tables have every row.
_MOST_DATED = 3  # A row's number with its date is three times as long as an id.
_LONGEST_ID = 40  # Half a terminal's line.


@dataclass(frozen=True)
class RowSet:
    """The most influential row comes first, or of outliers the furthest out."""

    model: ModelResult = field(repr=False)
    of: SetKind | Literal["remote"]
    rows: list[int]
    ids: list[str | None] | None = None
    predictor: str = ""
    """Whose verdict or coefficient rests on them, if any's does."""

    @property
    def key(self) -> str:
        """It holds none of the user's text: `sign-2`."""
        if not self.predictor:
            return self.of
        return f"{self.of}-{list(self.model.predictors).index(self.predictor)}"

    @property
    def segment(self) -> Segment | None:
        """What the rows share."""
        segments = {(rule.of, rule.predictor or ""): rule for rule in self.model.segments}
        return None if self.of == "remote" else segments.get((self.of, self.predictor))

    @property
    def removal(self) -> Removal:
        """The refit without them. Only the sets of an `Overturn` have one."""
        overturn = self.model.predictors[self.predictor].overturn
        assert overturn
        assert self.of != "remote"
        return overturn.sets()[self.of]

    @property
    def share(self) -> float | None:
        """Of the response's total."""
        if (named := self.model.named_rows) is None or named.share is None:
            return None
        return sum(named.share[bisect_left(named.row, row)] or 0.0 for row in self.rows)

    def names(self, count: int = 0, noun: str = "row") -> str:
        """The first few of `count`: by their ids, or else by their numbers and any times."""
        copies = Counter(self.rows)  # With `counts`, a row is listed once for each.
        rows = list(copies)[:_MOST_NAMED]
        if self.ids:
            id_of = dict(zip(self.rows, self.ids, strict=False))
            ids = list(id_of.values())
            labels = row_names(self.model, rows, ids, lambda id: printable(id, _LONGEST_ID))
        else:
            times = times_of(self.model, rows)
            labels = [f"{row} ({times[row]})" if row in times else str(row) for row in rows]
            labels = labels[: _MOST_DATED if times else None]
        named = [
            label + f" ×{copies[row]:,}" * (copies[row] > 1)
            for row, label in zip(rows, labels, strict=False)
        ]
        count = max(count, len(self.rows)) - sum(copies[row] - 1 for row in rows[: len(named)])
        return f"{noun}{'s' * (count > 1)} " * (not self.ids) + joined(named, count)


def outlier_set(model: ModelResult) -> RowSet:
    outliers, order = model.outliers, model.outliers.furthest_first()
    ids = [outliers.ids[at] for at in order] if outliers.ids else None
    return RowSet(model, "outliers", [outliers.rows[at] for at in order], ids)


def remote_set(model: ModelResult) -> RowSet:
    return RowSet(model, "remote", model.regression.remote_rows if model.regression else [])


def deciding_sets(model: ModelResult) -> Sequence[RowSet]:
    """Those on which a predictor's verdict or coefficient rests, by concern."""
    sets = []
    for name, predictor in findings_by_concern(model).items():
        if predictor.rows:
            sets.append(RowSet(model, "responsible", predictor.rows, predictor.ids, name))
        for of, removal in predictor.overturn.sets().items() if predictor.overturn else ():
            sets.append(RowSet(model, of, removal.rows, removal.ids, name))
    return sets


def rows_named(model: ModelResult) -> list[int]:
    """Each outlier, and each row behind a verdict, a coefficient or a jump, in the file's order."""
    jumps = (jump.rows for predictor in model.predictors.values() for jump in predictor.jumps)
    deciding = (row_set.rows for row_set in deciding_sets(model))
    return sorted(set(model.outliers.rows).union(*deciding, *jumps))

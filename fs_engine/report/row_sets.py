"""The sets of rows that a model's findings name, for a reader to pick from."""

from collections.abc import Sequence
from dataclasses import dataclass

from fs_engine.report import table as cell
from fs_engine.report.row_tables import SET_NAMES
from fs_engine.report.wording.segments import rule_in_words
from fs_engine.result import ModelResult
from fs_engine.result.display import deciding_sets
from fs_engine.result.segments import Segment
from fs_engine.text import printable


@dataclass(frozen=True)
class NamedSet:
    title: str
    subject: str
    """A predictor as the tables name it, or a segment's sentence."""
    rows: Sequence[int] = ()
    segment: Segment | None = None
    """In place of `rows`: all that meet its rule, which only the data can list."""

    @property
    def count(self) -> int:
        own = self.segment
        return own.matching + own.others_matching if own else len(self.rows)


def row_sets(model: ModelResult) -> dict[str, NamedSet]:
    """By a key that holds none of the user's text, such as `sign-2`."""
    sets = {}
    if model.outliers.rows:
        sets["outliers"] = NamedSet("The outliers", "", model.outliers.rows)
    for index, segment in enumerate(model.segments):
        title = printable(f"Rows with {rule_in_words(segment.conditions)}")
        sets[f"segment-{index}"] = NamedSet(title, printable(segment.sentence), segment=segment)
    places = {name: index for index, name in enumerate(model.predictors)}
    for own in deciding_sets(model):
        name = cell.name(model.predictors[own.predictor].contrast or own.predictor)
        title = f"{name}: the set that {SET_NAMES[own.of]}"
        sets[f"{own.of}-{places[own.predictor]}"] = NamedSet(title, name, own.rows)
    return sets

"""How large a design will be, told without the table's values."""

from typing import NamedTuple, Self

from pydantic import Field

from fs_engine.design.gaps import ZERO_IS_A_GAP
from fs_engine.design.roles import find_column, objections
from fs_engine.result.base import Record
from fs_engine.result.data import TableProfile
from fs_engine.spec import Spec
from fs_engine.tables import Table

_ROLES = ("response", "time", "id", "cluster", "offset", *ZERO_IS_A_GAP)
# Any other field may take rows or columns away.
_UNDERSTOOD = {
    *_ROLES,
    *("predictors", "categorical", "date_format", "models", "start", "test_from", "level", "seed"),
    *("labels", "findings", "gate", "transform", "fan", "robust_trace", "errors", "describe_by"),
    *("distribution", "link", "event", "tweedie_power"),
}


class Shape(NamedTuple):
    rows: int
    terms: int
    columns: int
    is_exact: bool = True
    """Otherwise the design is at least this large."""


class Outline(Record):
    """What the profile lacks for that. It is small, and kept beside a stored table."""

    observations: int
    usable: list[str]
    """The columns that are predictors by default."""
    zeros: dict[str, int] = Field(default_factory=dict)
    """How many each column of numbers has."""

    @classmethod
    def of(cls, table: Table) -> Self:
        reasons = objections(table, table.frame.columns)
        return cls(
            observations=table.rows - len(table.reading.not_observations),
            usable=[name for name, reason in reasons.items() if not reason],
            zeros={
                column.name: int((column == 0).sum())
                for column in table.frame
                if column.dtype.is_numeric()
            },
        )

    def least_shape(self, profile: TableProfile, spec: Spec) -> Shape | None:
        """None where only the values can tell."""
        if spec.formula is not None:
            from fs_engine.design.formula.parsing import parse_formula

            # A faulty formula is refused before the table is loaded.
            parse_formula(spec.formula, [column.name for column in profile.columns])
        if spec.model_dump(exclude_defaults=True).keys() - _UNDERSTOOD:
            return None
        columns = {column.name: column for column in profile.columns}
        names = list(columns)
        roles = {
            field: find_column(wanted, names, field)
            for field in _ROLES
            if (wanted := getattr(spec, field)) is not None
        }
        predictors = set(self.usable) - {*roles.values()}
        if spec.predictors is not None:
            predictors = {find_column(name, names, "predictors") for name in spec.predictors}
        gaps = sum(columns[name].missing for name in {*roles.values(), *predictors})
        gaps += sum(
            self.zeros.get(name, self.observations)
            for field, name in roles.items()
            if field in ZERO_IS_A_GAP
        )
        if not predictors or gaps >= self.observations:
            return None
        has_levels = spec.categorical or any(columns[name].type == "text" for name in predictors)
        count = len(predictors)
        return Shape(self.observations - gaps, count, count, is_exact=not (gaps or has_levels))

"""What a reader has asked to see, beyond what a chart would choose for itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Focus:
    predictor: str | None = None
    """It comes first, wherever there is not room for every predictor."""
    rows: frozenset[int] | None = None
    """They are lit, and no sample leaves out those that are among the result's points."""


NO_FOCUS = Focus()

"""What a model's errors are like, where they are not normal with one variance."""

from typing import Literal

from fs_engine.result.base import Note, Record
from fs_engine.spec import Errors
from fs_engine.spec.distributions import DistributionName


class SpreadDriver(Record):
    kind: Literal["predictor", "fitted", "weight", "time"]
    predictor: str | None = None


class ErrorTail(Record):
    df: float | None
    """Of the t distribution that fits it, 4 at the least. Null for the normal."""
    heavy: bool
    """Beyond chance, and by enough to matter."""


class MissingCurve(Record):
    predictor: str | None
    """Null for a curve in the fitted value."""
    share: float
    """Of the residual variance, or else of the deviance, that the curve would explain."""


class RegimeChange(Record):
    """The one time at which the model's errors change most."""

    kind: Literal["relation", "spread"]
    """`spread`: the earlier fit still serves, but its errors change in size."""
    row: int
    time: str
    """With `row`, the first of the later regime."""
    scale_before: float
    scale_after: float
    """The residual standard deviation of each regime, about a fit of its own."""
    error_carried_over: float
    """The root mean square error on the later rows of the fit to the earlier ones."""


class ErrorFindings(Record):
    """Of the rows kept. A spread, curve or regime is given only if it is sure and large."""

    law: Errors
    """By which the outliers were judged."""
    normal_outliers: int
    """How many rows the normal-theory test flags."""
    spread_follows: list[SpreadDriver] = []
    """The strongest first."""
    spread_ratio: float | None = None
    """Of the spread's 95th percentile over the rows to its 5th. Null for an exact fit."""
    lower_tail: ErrorTail | None = None
    upper_tail: ErrorTail | None = None
    skew: float | None = None
    """From -1 to 1: how much further the 95th percentile lies from the median than the 5th."""
    skewed: bool = False
    curve: MissingCurve | None = None
    regime: RegimeChange | None = None
    better_distribution: DistributionName | None = None
    """One that would suit the response better than the normal."""
    notes: list[Note] = []
    """Each fault with its remedy. The codes are `regime`, `curve`, `spread`, `skew`, `tails` and
    `distribution`. For other distributions `curve`, `link`, `dispersion` and `separation`."""
    sentence: str = ""
    """All of it in words."""

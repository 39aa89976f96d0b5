"""Robust estimates, from the most robust to nearly least squares."""

from fs_engine.result.base import Record, Series


class RobustFit(Record):
    level: float
    """The breakdown point of an LTS or S estimate, or the efficiency of an MM estimate."""
    scale: float | None
    """Consistent for the standard deviation of normal errors. 0 for an exact fit."""
    coefficients: dict[str, float | None]
    t: dict[str, float | None]
    """Each coefficient over its robust standard error. Null for an exact fit."""
    outlier_count: int
    """How many rows have a scaled residual beyond the trace's `cutoff`."""
    residuals: Series
    """Of the trace's `rows`, in units of `scale` (of the response, for an exact fit)."""


class Switches(Record):
    """The first level at which each fit has gone over to least squares. Null if there is none."""

    lts: float | None
    s: float | None
    mm: float | None


class Agreement(Record):
    """The outliers of the S estimate at a breakdown point of 0.5, beside the Forward Search's."""

    agree: bool
    """Whether the two lists are the same, but for rows that both fits put near the cutoff."""
    robust_count: int
    forward_search_count: int
    shared_count: int
    only_robust: list[int]
    """Rows that the robust fit alone flags, the worst first: at most 100."""
    only_forward_search: list[int]


class RobustTrace(Record):
    lts: list[RobustFit]
    """Least trimmed squares, by falling breakdown point."""
    s: list[RobustFit]
    """S estimates with Tukey's biweight, by falling breakdown point."""
    mm: list[RobustFit]
    """MM estimates by rising efficiency. All keep the scale of the S estimate at 0.5."""
    rows: list[int]
    """The rows whose residuals are given: all up to 200, else the 100 worst and an even spread of
    100 more."""
    ids: list[str | None] | None = None
    cutoff: float
    """A row is an outlier when its scaled residual passes this Bonferroni bound, at 1%."""
    switches: Switches
    agreement: Agreement
    outliers_move_the_fit: bool | None = None
    """Whether their Cook's distance, as a group, is above 1."""
    sentence: str = ""
    """The findings in plain words: where the fit switches, and whether the outliers agree."""

"""What the kinds of finding share."""

from collections.abc import Sequence

from fs_engine.result import Result
from fs_engine.result.ranked import Finding, Severity
from fs_engine.result.row_sets import RowSet
from fs_engine.text import percent, quoted

MOST_ALIKE = 3  # Of sentences that differ only in their figures. The tables have the others.
_NOTABLE_SHARE = 0.01  # A smaller share of the response's total changes no decision.


def finding(
    code: str,
    severity: Severity,
    sentence: str,
    action: str = "",
    *,
    title: str = "",
    predictors: Sequence[str] = (),
    rows: RowSet | None = None,
) -> Finding:
    """The title is by default the code in words."""
    return Finding(
        code=code,
        severity=severity,
        title=title or code.replace("_", " ").capitalize(),
        predictor=predictors[0] if predictors else None,
        other_predictors=list(predictors[1:]),
        rows=rows.rows if rows else [],
        ids=rows.ids if rows else None,
        row_set=rows.key if rows and rows.rows else None,
        sentence=sentence,
        action=action,
    )


def check_the_rows(count: int) -> str:
    return "Check that row at its source" if count == 1 else "Check these rows at their source"


def what_they_carry(result: Result, row_set: RowSet) -> str:
    """To follow a sentence on the rows. Empty unless a reader could care."""
    named, share, count = row_set.model.named_rows, row_set.share, len(row_set.rows)
    if not named or share is None or share < _NOTABLE_SHARE:
        return ""
    they = "That row carries" if count == 1 else f"These {count:,} carry"
    total = "events" if result.data.event else f"total of {quoted(named.total_of)}"
    return f" {they} {percent(share)} of the {total}."

"""The fan plot: which power of the response the data support, and which rows decide it."""

from fs_engine.result.base import Record, Series
from fs_engine.spec.monitors import PowerFamily


class Fan(Record):
    """One search for each lambda, on that power of the response as it is in the data."""

    family: PowerFamily
    lambdas: list[float]
    m: list[int]
    """The size of the subset. Above 10,000 steps, a grid and the last 1,000."""
    score: list[Series]
    """`score[i][j]` is the score statistic at step `m[i]` for `lambdas[j]`. A positive score asks
    for a larger lambda, a negative one for a smaller."""
    envelope: Series
    """For the right lambda the score stays roughly between this and its negative."""
    rejected_from: list[int | None]
    """For each lambda, the subset size from which its score stays outside the envelope."""
    last_rows: list[list[int]]
    """For each lambda, the last rows to enter its search, in order: at most 10."""
    recommended: float | None
    """The most likely lambda, allowing for outliers. Null if the data cannot tell them apart."""
    supported: list[float]
    """The lambdas that the score test accepts without the recommended scale's outliers. If the
    recommended one is missing, try a finer list."""
    outlier_count: int
    """How many rows the recommendation sets aside as outliers on its scale."""
    best_on_all_rows: float | None
    """The most likely lambda when no row is set aside."""
    alternative: float | None = None
    """A lambda that is rejected, but only for a few rows: without them it beats the recommended.
    The data cannot say whether those rows are errors or evidence for the scale: check them."""
    influential_count: int
    """How many rows change the choice: outliers of the `alternative`, or else the recommended."""
    influential_rows: list[int]
    """Those rows, the worst first: at most 100."""
    influential_ids: list[str | None] | None = None
    recommended_score: float | None = None
    """The score of the recommended lambda, without its outliers."""
    sentence: str = ""
    """The finding in plain words."""


class SuggestedTransform(Record):
    """A power of the response on which the model's errors are better behaved."""

    family: PowerFamily
    power: float
    outliers: int
    """How many rows a search on that scale flags."""

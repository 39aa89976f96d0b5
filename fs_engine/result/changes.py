"""What changed between two results."""

from typing import Annotated, Literal

from fs_engine.result.base import Note, Record
from fs_engine.result.data import Source
from fs_engine.result.deployed import Bias
from fs_engine.result.findings import Outcome, Verdict
from fs_engine.spec import ReportHeading
from fs_engine.spec.base import echoed
from fs_engine.spec.distributions import DistributionName
from fs_engine.spec.findings import ChangeGate, Sign

MAX_LISTED_IDS = 1_000  # More than anyone would follow up, and still a small comparison.

Shift = Literal["none", "shifted", "outlier_driven", "inconclusive", "not_comparable"]
Obstacle = Literal["response", "event", "link", "offset", "predictors", "coding", "undetermined"]
"""What differs so that a coefficient means another thing; or that one result cannot estimate it."""


class Difference(Record):
    """One coefficient in both results, with the earlier one's event and the later one's reference
    levels."""

    earlier: float
    later: float
    standard_error: float | None = None
    """Of the difference."""
    df: float | None = None
    t: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    """Holm's, over the model's coefficients."""


class CoefficientChange(Record):
    shift: Shift
    """`outlier_driven`: it differs on all rows because of outlying rows. `inconclusive`: it
    differs only once they are set aside."""
    obstacle: Obstacle | None = None
    all_rows: Difference | None = None
    without_outliers: Difference | None = None
    moved_in: Literal["earlier", "later"] | None = None
    """If outlier driven: the result whose outliers move it more."""
    error_is_bound: bool = False
    """The earlier coefficient was moved to the later reference level, with the largest standard
    error that this can have."""


class PredictorChange(Record):
    earlier: Verdict | None
    later: Verdict | None
    earlier_sign: Sign | None = None
    """Without the outliers. Both signs take the earlier event and the later reference level."""
    later_sign: Sign | None = None
    verdict_change: Literal["same", "better", "worse", "different", "unknown"]
    shifted: bool | None
    """Whether a coefficient differs beyond chance, and not because of outliers. Null if that
    is inconclusive, or none can be compared."""
    shift: Shift
    coefficients: dict[str, CoefficientChange] = {}
    sentence: str = ""


class IdList(Record):
    count: int
    ids: list[str]
    """The furthest from the fit first: at most 1,000. One that repeats reads `ne at 1984`."""


class OutlierChange(Record):
    """Of the rows set aside: the outliers, and then the remote rows."""

    earlier: int
    later: int
    worst_earlier: list[str]
    """The ids, or else the rows, of the first 10, the furthest from the fit first."""
    worst_later: list[str]
    new: IdList | None = None
    """This and the next two are null unless both results have the same `id` column."""
    gone: IdList | None = None
    still: IdList | None = None
    gone_from_the_data: int | None = None
    """How many of `gone` the later result has no row for. Null above 10,000 rows."""
    sentence: str = ""


class Drift(Record):
    psi: float
    """The population stability index over `bins`."""
    p_adjusted: float
    """Of a chi-squared test on the same bins: Holm's, over all variables and scores."""
    beyond_chance: bool
    drifted: bool
    """Beyond chance, with an index of 0.1 or more."""
    bins: list[str]
    earlier: list[float]
    """Each bin's share of the weight."""
    later: list[float]


class Measure(Record):
    earlier: float
    later: float


class BiasChange(Record):
    earlier: Bias
    later: Bias
    is_new: bool
    """The later predictions are biased or miscalibrated, and the earlier ones were neither."""
    sentence: str = ""


class ModelChanges(Record):
    name: str
    earlier_name: str
    kind: str
    predictors: dict[str, PredictorChange]
    intercept: CoefficientChange | None = None
    outliers: OutlierChange
    score: Drift | None = None
    accuracy: dict[str, Measure] = {}
    """The scorecard's measures that both results have, on the rows kept."""
    accuracy_all_rows: dict[str, Measure] = {}
    holdout_accuracy: dict[str, Measure] = {}
    """On all the rows that each result held out."""
    bias: BiasChange | None = None
    """Of a fixed model, on the rows that were not held out."""
    holdout_bias: BiasChange | None = None

    @property
    def biases(self) -> list[BiasChange]:
        return [bias for bias in (self.bias, self.holdout_bias) if bias]


class Compared(Record):
    """Which result this is."""

    response: str
    distribution: DistributionName
    event: str | None
    rows_used: int
    first_time: str | None
    last_time: str | None
    labels: dict[str, str]
    version: str | None
    data_sha256: str
    result_sha256: str
    reading: Source | None = None
    """The file, and the options with which it was read."""
    date: str | None = None
    """Of the analysis, in UTC and ISO 8601."""
    report: Annotated[ReportHeading, echoed(ReportHeading)] = ReportHeading()


class ChangeRule(Record):
    rule: Literal["max_drift", "no_worse_verdict"]
    outcome: Outcome
    failing: list[str]
    undecided: list[str]
    sentence: str = ""


class ChangeGateOutcome(Record):
    outcome: Outcome
    asked: Annotated[ChangeGate, echoed(ChangeGate)]
    rules: list[ChangeRule]


class Changes(Record):
    format_version: int = 1
    earlier: Compared
    later: Compared
    models: list[ModelChanges]
    drift: dict[str, Drift]
    """Of each predictor that both results describe."""
    drift_unknown: list[str] = []
    """The later result's other predictors."""
    response_drift: Drift | None = None
    gate: ChangeGateOutcome | None = None
    notes: list[Note] = []
    """What differs in the two analyses, and what could not be compared."""

"""What is wrong with a model's errors: their spread, tails and skew, a curve, a regime."""

from collections.abc import Sequence

import numpy as np

from fs_engine.design.matrix import Design
from fs_engine.findings.missing_curves import missing_curve
from fs_engine.findings.regimes import regime_change
from fs_engine.inference.serial import autocorrelation
from fs_engine.outliers.screening import Driver, Screening, TailShape
from fs_engine.result.errors import ErrorFindings, ErrorTail, SpreadDriver
from fs_engine.result.odd_rows import DataError
from fs_engine.spec import Errors

# Each fault must be significant, and large enough to matter however many rows there are.
_HEAVY_TAIL_GAIN = 5.0  # In log-likelihood over the normal: a ratio of about 150 to 1.
_HEAVY_TAIL_DF = 8.0  # With more, a t's 99% limit is within a seventh of a normal's of equal sd.
_SKEW_Z = 3.5  # Normal errors pass it about once in 2,000.
_MATERIAL_SKEW = 0.15  # One tail then reaches a third further from the median than the other.


def error_findings(
    design: Design, main: Screening, law: Errors, is_straight: bool, wrong: Sequence[DataError]
) -> ErrorFindings:
    faults, shape = ErrorFindings(law=law, normal_outliers=len(main.candidates)), main.errors
    if is_straight and not main.is_exact:
        faults.curve = missing_curve(design, main, [row for error in wrong for row in error.rows])
    if shape is None:
        return faults
    # Persistent errors are worth fewer rows.
    rho = max(autocorrelation(main.residual[main.kept]), 0.0) if design.sample.in_time_order else 0
    worth = (1 - rho) / (1 + rho)

    def tail(side: TailShape) -> ErrorTail:
        heavy = worth * side.gain >= _HEAVY_TAIL_GAIN and (side.df or np.inf) <= _HEAVY_TAIL_DF
        return ErrorTail(df=side.df, heavy=heavy)

    if shape.model_copy(update={"spread_strength": worth * shape.spread_strength}).spread_varies:
        drivers = [_named(design, driver) for driver in shape.spread_follows]
        faults.spread_follows = [new for i, new in enumerate(drivers) if new not in drivers[:i]]
    faults.spread_ratio, faults.skew = shape.spread_ratio, shape.skew
    faults.lower_tail, faults.upper_tail = tail(shape.lower), tail(shape.upper)
    # In normal errors this measure of skew has a standard error of 1 over the root of the rows.
    skew_error = float(worth * main.kept.sum()) ** -0.5
    faults.skewed = abs(shape.skew) >= max(_MATERIAL_SKEW, _SKEW_Z * skew_error)
    faults.regime = regime_change(design, main, is_straight)
    return faults


def _named(design: Design, driver: Driver) -> SpreadDriver:
    if not isinstance(driver, int):
        return SpreadDriver(kind=driver)
    name = next(term.name for term in design.terms if driver in term.columns)
    return SpreadDriver(kind="predictor", predictor=name)

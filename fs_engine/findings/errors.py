"""What is wrong with a model's errors: their spread, tails and skew, a curve, a regime."""

import numpy as np

from fs_engine.design.matrix import Design
from fs_engine.findings.missing_curves import missing_bend, missing_curve
from fs_engine.findings.regimes import regime_change
from fs_engine.inference.serial import autocorrelation
from fs_engine.outliers.screening import Driver, Screening, TailShape
from fs_engine.result.errors import ErrorFindings, ErrorTail, SpreadDriver
from fs_engine.spec import Errors

# Each fault must be beyond chance, and large enough to matter however many rows there are.
_HEAVY_GAIN, _HEAVY_DF = 5.0, 8.0
_SKEW_Z, _SKEW = 3.5, 0.15


def error_findings(
    design: Design, main: Screening, law: Errors, is_straight: bool
) -> ErrorFindings:
    found, shape = ErrorFindings(law=law, normal_outliers=len(main.candidates)), main.errors
    if main.fitted is not None and is_straight:
        found.curve = missing_bend(design, main, main.fitted)
    if shape is None:
        return found
    # Persistent errors are worth fewer rows.
    rho = max(autocorrelation(main.residual[main.kept]), 0.0) if design.sample.in_time_order else 0
    worth = (1 - rho) / (1 + rho)

    def tail(own: TailShape) -> ErrorTail:
        heavy = worth * own.gain >= _HEAVY_GAIN and (own.df or np.inf) <= _HEAVY_DF
        return ErrorTail(df=own.df, heavy=heavy)

    if shape.model_copy(update={"spread_strength": worth * shape.spread_strength}).spread_varies:
        drivers = [_named(design, own) for own in shape.spread_follows]
        found.spread_follows = [own for i, own in enumerate(drivers) if own not in drivers[:i]]
    found.spread_ratio, found.skew = shape.spread_ratio, shape.skew
    found.lower_tail, found.upper_tail = tail(shape.lower), tail(shape.upper)
    # In normal errors this measure of skew has a standard error of 1 over the root of the rows.
    found.skewed = abs(shape.skew) >= max(_SKEW, _SKEW_Z / float(np.sqrt(worth * main.kept.sum())))
    found.curve = missing_curve(design, main, worth) if is_straight else None
    found.regime = regime_change(design, main, is_straight)
    return found


def _named(design: Design, driver: Driver) -> SpreadDriver:
    if not isinstance(driver, int):
        return SpreadDriver(kind=driver)
    name = next(term.name for term in design.terms if driver in term.columns)
    return SpreadDriver(kind="predictor", predictor=name)

"""The Box-Cox and Yeo-Johnson families, measured from the response's median.

A linear model with an intercept does not see a shift or a change of units. Leaving both out keeps
every digit: as written in the books, (y^-1 - 1) / -1 is 0.999999999 for any y near a billion.

With B(k, v) = (exp(k v) - 1) / k, Box-Cox is B(lambda, log y). Yeo-Johnson is
B(lambda, log(1 + y)) from zero up and -B(2 - lambda, log(1 - y)) below.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fs_engine.design import Design
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Floats
from fs_engine.spec.monitors import PowerFamily
from fs_engine.text import quoted

SATURATED = 1e60
"""Powers are held below this, so that the fourth powers in a test statistic stay finite."""
_LARGEST_EXPONENT = 300.0  # The product of two such powers is still finite.


def family_for(design: Design, asked: PowerFamily | None, field: str) -> PowerFamily:
    lowest = design.y.argmin()
    if design.y[lowest] > 0:
        return asked or "box_cox"
    if asked == "box_cox":
        raise InputError(
            f"A logarithm or other Box-Cox power needs a positive response, but "
            f"{quoted(design.response)} is {design.y[lowest]:g} in row {design.rows[lowest]}. "
            "Use the family `yeo_johnson`, which a plain lambda such as 0 then stands for.",
            field,
        )
    return "yeo_johnson"


@dataclass(frozen=True)
class Powers:
    """Every power of one response."""

    side: float
    """The sign of the median."""
    centre: float
    """The median's logarithm."""
    near: Floats
    """The logarithm on the median's side of zero, less `centre`."""
    far: Floats | float
    """The logarithm on the other side."""

    @classmethod
    def of(cls, y: Floats, family: PowerFamily) -> "Powers":
        median = np.partition(y, len(y) // 2)[len(y) // 2]
        if family == "box_cox":
            return cls(1.0, np.log(median), _log_ratio(y, median, 0.0), 0.0)
        side = 1.0 if median >= 0 else -1.0
        near = _log_ratio(np.maximum(side * y, 0.0), abs(median), 1.0)
        return cls(side, np.log1p(abs(median)), near, np.log1p(np.maximum(-side * y, 0.0)))

    @property
    def log_slopes(self) -> Floats:
        """The logarithm of each row's Jacobian is this times (lambda - 1), plus a constant."""
        return self.side * (self.near - self.far)

    def exponent(self, power: float) -> float:
        """The power that applies on the median's side of zero."""
        return power if self.side > 0 else 2.0 - power

    def values(self, power: float) -> Floats:
        k = self.exponent(power)
        values = _box_cox(k, self.near) - _box_cox(2.0 - k, self.far) * self._far_weight(k)
        return np.asarray(np.clip(self.side * values, -SATURATED, SATURATED))

    def log_jacobians(self, power: float) -> Floats:
        """Up to a constant that the powers share. A saturated value has no likelihood."""
        saturated = np.abs(self.values(power)) >= SATURATED
        return np.where(saturated, -np.inf, (power - 1) * self.log_slopes)

    def derivatives(self, power: float) -> Floats:
        """Of `values`, in lambda."""
        k = self.exponent(power)
        far = _box_cox_derivative(2.0 - k, self.far) + self.centre * _box_cox(2.0 - k, self.far)
        derivatives = _box_cox_derivative(k, self.near) + far * self._far_weight(k)
        return np.asarray(np.clip(derivatives, -1e3 * SATURATED, 1e3 * SATURATED))

    def _far_weight(self, k: float) -> float:
        return float(np.exp(min(-k * self.centre, _LARGEST_EXPONENT)))


def _log_ratio(values: Floats, middle: float, offset: float) -> Floats:
    """log((offset + values) / (offset + middle)), accurate both near the middle and far from it."""
    logarithm = np.log1p if offset else np.log
    ratios = logarithm(values) - logarithm(middle)
    close = np.abs(ratios) < 1.0
    ratios[close] = np.log1p((values[close] - middle) / (offset + middle))
    return np.asarray(ratios)


def _box_cox(k: float, logs: Floats | float) -> Floats:
    return np.asarray(logs * special.exprel(np.minimum(k * logs, _LARGEST_EXPONENT)))


def _box_cox_derivative(k: float, logs: Floats | float) -> Floats:
    x = np.minimum(k * logs, _LARGEST_EXPONENT)
    small = np.abs(x) < 1e-3  # The closed form cancels there, and its series does not.
    closed = (np.exp(x) - special.exprel(x)) / np.where(small, 1.0, x)
    return np.asarray(
        logs * logs * np.where(small, 1 / 2 + x * (1 / 3 + x * (1 / 8 + x / 30)), closed)
    )

"""How a response scatters about a model's mean."""

from typing import Protocol

from fs_engine.numerics.arrays import Floats


class Distribution(Protocol):
    def residual(self, y: Floats, mean: Floats) -> Floats:
        """The deviance residual: its square is the row's loss, and its sign that of y - mean."""


class Normal:
    def residual(self, y: Floats, mean: Floats) -> Floats:
        return y - mean

"""Which numbers are drawn, and over what range."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.result.base import Series

_WILD_SPREADS = 25  # In ranges of the middle 80%. A value further out would flatten the rest.
_LAST_POINTS = 30  # Never thinned, since single rows move a curve at its end.


class Span(NamedTuple):
    low: float
    high: float

    def padded(self, share: float = 0.04) -> "Span":
        # A range of rounding errors is no range, and is not magnified into a shape.
        size = max(abs(self.low), abs(self.high))
        is_flat = self.high - self.low <= 1e-11 * size
        margin = (0.1 * size or 1.0) if is_flat else share * (self.high - self.low)
        return Span(self.low - margin, self.high + margin)


def floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, np.float64)


def tame_span(values: Floats, least_spread: float = 0.0) -> Span | None:
    """The range of the values, but for any so wild that the rest would shrink to a line."""
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    if reach := _WILD_SPREADS * max(high - low, least_spread):
        values = values[(values >= low - reach) & (values <= high + reach)]
    return Span(float(values.min()), float(values.max()))


def covering(spans: Iterable[Span | None]) -> Span:
    lows, highs = zip(*([span for span in spans if span] or [Span(0, 0)]), strict=True)
    return Span(min(lows), max(highs))


def off_axis(values: Floats, span: Span) -> float | None:
    """The furthest value outside the span."""
    beyond = values[(values < span.low) | (values > span.high)]
    return float(beyond[np.argmax(np.abs(beyond))]) if len(beyond) else None


def thinned(x: Floats, y: Floats, stretches: int) -> Ints:
    """Where a curve is drawn: its start, its end, and its lowest and highest in each stretch."""
    if len(x) <= 2 * stretches + _LAST_POINTS:
        return np.arange(len(x))
    defined = np.flatnonzero(np.isfinite(y))
    stretch = ((x[defined] - x[0]) / (x[-1] - x[0]) * stretches).astype(np.int64)
    order = defined[np.lexsort((y[defined], stretch))]
    changes = np.flatnonzero(np.diff(stretch))
    gaps = np.flatnonzero(np.diff(np.isfinite(y)))
    ends = np.arange(len(x) - _LAST_POINTS, len(x))
    return np.unique(np.r_[0, order[:1], order[changes], order[changes + 1], gaps, gaps + 1, ends])


def rounded(values: Floats, span: Span | None = None) -> Series:
    """Far finer than a pixel of the span, and a third of the length in JSON."""
    digits = 6
    if span:
        digits = 5 + max(0, int(np.log10(max(map(abs, span)) / (span.high - span.low))))
    return [float(f"{value:.{digits}g}") if value == value else None for value in values.tolist()]


def has_values(values: Series | None) -> bool:
    return any(value is not None for value in values or ())


def defined(m: list[int], values: Series) -> tuple[list[int], Series]:
    """Without the gaps. A curve that is all gaps stays, so that its axis has ends."""
    if not (steps := [step for step, value in enumerate(values) if value is not None]):
        return m, values
    return [m[step] for step in steps], [values[step] for step in steps]

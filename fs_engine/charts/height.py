"""The y axis that several curves share."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np

from fs_engine.charts import style
from fs_engine.charts.chart import Records
from fs_engine.charts.curves import Along, Curve
from fs_engine.charts.numbers import Span, covering, floats, tame_span
from fs_engine.numerics.arrays import Floats
from fs_engine.text import printable

_COMPRESSED_FROM_RATIO = 12  # Of the largest value to the usual range, which would look flat.
_LINEAR_WITHIN = 3.0  # A compressed axis stays nearly linear where a t turns significant.
_LABEL_CHARACTERS = 20  # About what fits in the right margin.
_LABEL_HEIGHT = 12  # In pixels: one line of a label.


@dataclass(frozen=True)
class Height:
    span: Span
    pixels: int
    compressed: bool
    """Logarithmic away from 0, where the band that decides significance would else be a line."""

    @classmethod
    def fitting(cls, curves: Sequence[Curve], along: Along, usual: Span, pixels: int) -> "Height":
        """`usual` is where the curves lie in clean data with no effects. It is always shown."""
        least = usual.high - usual.low
        spans = [usual, *(tame_span(c.settled(along), least) for c in curves if not c.row)]
        if rows := [curve.settled(along) for curve in curves if curve.row]:
            # One wild row must not set the scale, nor the last steps at which it pulls all others.
            typical = np.median(np.nan_to_num(rows), axis=1)
            low, high = covering([usual, tame_span(typical, least)]).padded(2)
            values = np.concatenate(rows)
            spans.append(tame_span(values[(values >= low) & (values <= high)], least))
        span = covering(spans)
        if max(map(abs, span)) < _COMPRESSED_FROM_RATIO * usual.high:
            return cls(span.padded(), pixels, compressed=False)
        ends = floats(Span(*_compress(floats(span))).padded())
        low, high = (np.sign(ends) * _LINEAR_WITHIN * np.expm1(np.abs(ends))).tolist()
        return cls(Span(low, high), pixels, compressed=True)

    def channel(self, title: str) -> alt.Y:
        scale = alt.Scale(domain=list(self.span), nice=False, zero=False)
        axis = alt.Axis(title=title, tickCount=6, labelExpr=style.NUMBER_LABEL)
        if self.compressed:
            scale.type, scale.constant = "symlog", _LINEAR_WITHIN
            axis.values, axis.tickCount, axis.labelOverlap = self._ticks(), alt.Undefined, "greedy"
        return alt.Y("y:Q", scale=scale, axis=axis)

    def labels(self, curves: Sequence[Curve], along: Along) -> Records:
        """Each name beside the end of its curve, moved just clear of its neighbours."""
        labels: Records = []
        for curve in curves:
            if curve.labelled and len(defined := np.flatnonzero(np.isfinite(floats(curve.y)))):
                last = curve.y[defined[-1]] or 0.0
                end = min(max(last, self.span.low), self.span.high)
                labels.append(
                    {
                        "text": printable(curve.name, _LABEL_CHARACTERS),
                        "colour": curve.colour,
                        "dot": not curve.dashed and not curve.row and end == last,
                        along.field: curve.x[defined[-1]],
                        "y": end,
                    }
                )
        labels.sort(key=lambda label: -label["y"])
        stacked = np.arange(len(labels)) * _LABEL_HEIGHT
        wanted = self._from_the_top(floats([label["y"] for label in labels])) - stacked
        down, up = np.maximum.accumulate(wanted), np.minimum.accumulate(wanted[::-1])[::-1]
        room = self.pixels - _LABEL_HEIGHT * (len(labels) - 1)
        pixels = np.clip((down + up) / 2, 0, room) + stacked
        return [label | {"pixel": round(at)} for label, at in zip(labels, pixels, strict=True)]

    def _from_the_top(self, values: Floats) -> Floats:
        values = np.r_[self.span, values]
        low, high, *others = _compress(values) if self.compressed else values
        return np.asarray((high - floats(others)) / (high - low) * self.pixels)

    def _ticks(self) -> list[float]:
        decades = int(np.log10(max(map(abs, self.span)))) + 1
        sizes = [10.0**power for power in range(1, decades, 1 + decades // 7)]
        sizes += [3 * 10.0**power for power in range(decades if decades < 5 else 0)]
        ticks = sorted([0.0, *sizes, *(-size for size in sizes)])
        return [tick for tick in ticks if self.span.low <= tick <= self.span.high]


def _compress(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values) / _LINEAR_WITHIN))

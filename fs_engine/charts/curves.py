"""Draws curves along a search: together on one pair of axes, or one to a panel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import altair as alt
import numpy as np

from fs_engine.arrays import Floats
from fs_engine.charts import style
from fs_engine.charts.chart import Drawing, Records, from_dataset
from fs_engine.charts.numbers import Span, covering, floats, off_axis, rounded, tame_span, thinned
from fs_engine.display import printable
from fs_engine.result.base import Series

_LABEL_CHARACTERS = 20
_LABEL_WIDTH, _LABEL_HEIGHT = 120, 12
_POINTS_A_CHART = 6_000
_UNSETTLED_SHARE = 0.1


@dataclass(frozen=True)
class Along:
    """What the x axis shows."""

    field: str
    title: str
    falling: bool = False


STEPS = Along("m", "Subset size m")


@dataclass(frozen=True)
class Curve:
    name: str
    x: Sequence[float]
    y: Series
    colour: str = style.BLUE
    width: float = 1.5
    labelled: bool = True
    dashed: bool = False
    row: dict[str, Any] = field(default_factory=dict)
    """The `row` and `entry` step of a curve that follows one row."""

    def settled(self, along: Along) -> Floats:
        """Without the first steps, whose few rows give values that would dwarf the rest."""
        x, y = floats(self.x), floats(self.y)
        return (
            y[x >= _UNSETTLED_SHARE * x[-1] + (1 - _UNSETTLED_SHARE) * x[0]]
            if along is STEPS
            else y
        )


@dataclass(frozen=True)
class Band:
    x: Sequence[float]
    low: Series
    high: Series
    colour: str = style.GREY


def guide(name: str, x: Sequence[float], y: Series) -> Curve:
    return Curve(name, x, y, style.GREY, 1, labelled=bool(name), dashed=True)


def overlaid(
    curves: Sequence[Curve],
    y_title: str,
    *,
    along: Along = STEPS,
    bands: Sequence[Band] = (),
    span: Span | None = None,
    marker: tuple[float, str] | None = None,
    height: int = 260,
    remark: str = "",
) -> Drawing:
    """`span` is a range that the y axis must cover, and rows' curves widen it only as a group."""
    settled = [curve.settled(along) for curve in curves]
    own = [values for curve, values in zip(curves, settled, strict=True) if not curve.row]
    pooled = [values for curve, values in zip(curves, settled, strict=True) if curve.row]
    groups = [*own, np.concatenate(pooled)] if pooled else own
    least = span.high - span.low if span else 0.0
    span = covering([span, *(tame_span(values, least) for values in groups)]).padded()
    width = style.WIDTH - style.AXIS_WIDTH - _LABEL_WIDTH
    x = _x_axis(along, curves, 8)
    y = alt.Y(
        "y:Q",
        scale=alt.Scale(domain=list(span), nice=False, zero=False),
        axis=alt.Axis(title=printable(y_title, 45), tickCount=6, labelExpr=style.NUMBER_LABEL),
    )
    stretches = min(250, max(12, _POINTS_A_CHART // (2 * len(curves))))
    datasets = {
        "bands": [_band_record(band, along, span) for band in bands],
        # The first curve is drawn last, on top.
        "curves": [
            _curve_record(curve, along, span, stretches) | {"curve": index}
            for index, curve in enumerate(reversed(curves))
        ],
        "labels": _labels(curves, span, height),
    }
    colour = alt.Color("colour:N", scale=None)
    layers = [
        from_dataset("bands")
        .transform_flatten([along.field, "y", "high"])
        .mark_area(opacity=0.16, clip=True)
        .encode(x, y, alt.Y2("high"), colour),
        *_selectable(_lines(from_dataset("curves"), along, x, y, bool(pooled)), along),
        from_dataset("labels")
        .mark_text(align="left", x=width + 5, fontSize=11)
        .encode(alt.Y("pixel:Q", scale=None, axis=None), alt.Text("text:N"), colour),
    ]
    if marker:
        datasets["marker"] = [{along.field: marker[0], "text": marker[1]}]
        at = from_dataset("marker").encode(x)
        layers.append(at.mark_rule(color=style.INK, strokeDash=[2, 2]))
        layers.append(at.mark_text(align="right", dx=-4, y=6, fontSize=11).encode(text="text:N"))
    marks = alt.layer(*layers, width=width, height=height)
    furthest = off_axis(np.concatenate(settled), span)
    beyond = "" if furthest is None else f"Values as far as {furthest:,.3g} run off the axis."
    return Drawing(marks, datasets, {"lit": None}, [remark, beyond])


def panels(groups: Sequence[Sequence[Curve]], *, along: Along = STEPS, remark: str = "") -> Drawing:
    """A panel for each group of curves, named after its first, with a y axis of its own."""
    records: Records = []
    cut = False
    for panel, curves in enumerate(groups):
        settled = [curve.settled(along) for curve in curves]
        span = covering(map(_panel_span, settled)).padded()
        cut |= off_axis(np.concatenate(settled), span) is not None
        for curve in curves:
            record = _curve_record(curve, along, span, 100, overshoot=0)
            records.append(record | {"panel": panel, "curve": len(records)})
    columns = 2 if len(groups) in (1, 2, 4) else 3
    y = alt.Y(
        "y:Q",
        scale=alt.Scale(zero=False, nice=False),
        axis=alt.Axis(title=None, tickCount=4, labelExpr=style.NUMBER_LABEL),
    )
    lines = _lines(alt.Chart(), along, _x_axis(along, groups[0], 4), y, of_rows=False)
    header = alt.Header(title=None, labelExpr="names[datum.value]")
    marks = (
        alt.layer(*_selectable(lines, along), data=alt.NamedData(name="curves"))
        .properties(width=style.WIDTH // columns - style.AXIS_WIDTH - 8, height=105)
        .facet(alt.Facet("panel:O", header=header), columns=columns, spacing=12)
        .resolve_scale(y="independent")
    )
    names = [printable(curves[0].name, 90 // columns) for curves in groups]
    beyond = "Values far off a panel's scale are drawn at its edge." if cut else ""
    return Drawing(marks, {"curves": records}, {"lit": None, "names": names}, [remark, beyond])


def _panel_span(values: Floats) -> Span | None:
    # A jump of many times a steady coefficient's wobble is the very thing to show.
    defined = values[np.isfinite(values)]
    return tame_span(defined, abs(float(np.median(defined)))) if len(defined) else None


def _x_axis(along: Along, curves: Sequence[Curve], ticks: int) -> alt.X:
    ends = [end for curve in curves for end in (curve.x[0], curve.x[-1])]
    return alt.X(
        f"{along.field}:Q",
        scale=alt.Scale(domain=[min(ends), max(ends)], nice=False, reverse=along.falling),
        axis=alt.Axis(title=along.title, tickCount=ticks, tickMinStep=int(along is STEPS)),
    )


def _lines(source: alt.Chart, along: Along, x: alt.X, y: alt.Y, of_rows: bool) -> alt.Chart:
    dimmed = f"lit && isDefined(datum.row) && !{style.LIT}"
    lit_grey = f"lit && {style.LIT} && datum.colour == '{style.GREY}'"
    lines: alt.Chart = (
        source.transform_flatten([along.field, "y"])
        .mark_line(
            clip=True,
            strokeJoin="round",
            stroke=alt.ExprRef(f"{lit_grey} ? '{style.BLUE}' : datum.colour"),
            strokeWidth=alt.ExprRef("datum.width"),
            strokeDash=alt.ExprRef("datum.dashed ? [4, 3] : [1, 0]"),
            strokeOpacity=alt.ExprRef(f"{dimmed} ? 0.08 : 1") if of_rows else 1,
        )
        .encode(x, y, alt.Detail("curve:O"), alt.Tooltip("name:N", title="Curve"))
    )
    return lines


def _selectable(lines: alt.Chart, along: Along) -> list[alt.Chart]:
    """Over m, a drag selects `steps`, and the steps in `lit` are shaded."""
    if along is not STEPS:
        return [lines]
    shade = (
        alt.Chart(alt.sequence(0, 1))
        .transform_filter("lit")
        .transform_calculate(m="lit[0] - 0.5", last="lit[1] + 0.5")
        .mark_rect(color=style.SELECTION, opacity=0.3, clip=True)
        .encode(lines.encoding.x, alt.X2("last"))
    )
    brush = alt.BrushConfig(fillOpacity=0.04, stroke=style.GREY)
    steps = alt.selection_interval("steps", encodings=["x"], zoom=False, mark=brush)
    return [shade, lines.add_params(steps)]


def _curve_record(
    curve: Curve, along: Along, span: Span, stretches: int, overshoot: float = 10
) -> dict[str, Any]:
    x, y = floats(curve.x), floats(curve.y)
    drawn = thinned(x, y, stretches)
    return curve.row | {
        "name": printable(curve.name, 200),
        "colour": curve.colour,
        "width": curve.width,
        "dashed": curve.dashed,
        along.field: [curve.x[index] for index in drawn],
        "y": rounded(np.clip(y[drawn], *span.padded(overshoot)), span),
    }


def _band_record(band: Band, along: Along, span: Span) -> dict[str, Any]:
    x, low, high = floats(band.x), floats(band.low), floats(band.high)
    drawn = np.union1d(thinned(x, low, 60), thinned(x, high, 60))
    low, high = np.clip([low[drawn], high[drawn]], *span.padded(10))
    return {
        "colour": band.colour,
        along.field: [band.x[index] for index in drawn],
        "y": rounded(low, span),
        "high": rounded(high, span),
    }


def _labels(curves: Sequence[Curve], span: Span, height: int) -> Records:
    """Each name beside the end of its curve, moved just clear of its neighbours."""
    labels: Records = []
    for curve in curves:
        last = next((value for value in reversed(curve.y) if value is not None), None)
        if curve.labelled and last is not None:
            share = (span.high - min(max(last, span.low), span.high)) / (span.high - span.low)
            text = printable(curve.name, _LABEL_CHARACTERS)
            labels.append({"text": text, "colour": curve.colour, "pixel": share * height})
    labels.sort(key=lambda label: label["pixel"])
    stacked = np.arange(len(labels)) * _LABEL_HEIGHT
    wanted = floats([label["pixel"] for label in labels]) - stacked
    pushed_down, pushed_up = (
        np.maximum.accumulate(wanted),
        np.minimum.accumulate(wanted[::-1])[::-1],
    )
    room = height - _LABEL_HEIGHT * (len(labels) - 1)
    pixels = np.clip((pushed_down + pushed_up) / 2, 0, room) + stacked
    return [label | {"pixel": round(pixel)} for label, pixel in zip(labels, pixels, strict=True)]

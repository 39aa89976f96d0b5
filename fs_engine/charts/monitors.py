"""The fan plot, and the traces of other robust estimators."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

from fs_engine.charts import style
from fs_engine.charts.chart import Chart, Drawing, shown_of
from fs_engine.charts.curves import Along, Band, Curve
from fs_engine.charts.lines import overlaid, panels
from fs_engine.charts.numbers import Span
from fs_engine.charts.search import WORST_ROWS, leading_terms, row_curves
from fs_engine.result import ModelResult
from fs_engine.result.display import fits_exactly
from fs_engine.result.fan import Fan
from fs_engine.result.robust_trace import RobustFit, RobustTrace

_BREAKDOWN = Along("level", "Breakdown point", falling=True)
_ESTIMATORS = {"s": _BREAKDOWN, "lts": _BREAKDOWN, "mm": Along("level", "Efficiency")}


def monitor_charts(model: ModelResult) -> Iterator[tuple[str, Chart]]:
    if model.fan:
        caption = (
            "The score test of each power λ of the response, along a search of its own. The data "
            "support a λ whose curve stays in the grey band; one that leaves it only at the end is "
            "rejected by the last rows alone."
        )
        yield "fan", Chart("Fan plot", caption, partial(_fan, model.fan))
    if not (trace := model.robust_trace):
        return
    for estimator in _ESTIMATORS:
        name = f"{estimator.upper()} estimates"
        caption = (
            "Each line is one row's residual, from the most robust fit on the left to nearly least "
            "squares. Rows outside the grey band are outliers; the Forward Search's are orange."
        )
        draw = partial(_residuals, model, trace, estimator)
        yield f"robust-{estimator}-residuals", Chart(f"Residuals of {name}", caption, draw)
        caption = "A step marks the level at which the outliers take hold of the fit."
        draw = partial(_coefficients, model, trace, estimator)
        yield f"robust-{estimator}-coefficients", Chart(f"Coefficients of {name}", caption, draw)


def _fan(fan: Fan) -> Drawing:
    curves = []
    for index, (power, colour) in enumerate(zip(fan.lambdas, cycle(style.PALETTE), strict=False)):
        chosen = power == fan.recommended
        name = f"λ = {power:g}{', best' * chosen}"
        scores = [step[index] for step in fan.score]
        curves.append(Curve(name, fan.m, scores, colour, 2.5 if chosen else 1.5))
    band = Band.about_zero(fan.m, fan.envelope)
    return overlaid(curves, "Score statistic", Span(-4, 4), bands=[band], pixels=280)


def _residuals(model: ModelResult, trace: RobustTrace, estimator: str) -> Drawing:
    fits: list[RobustFit] = getattr(trace, estimator)
    levels, switch = [fit.level for fit in fits], getattr(trace.switches, estimator)
    by_row = [list(values) for values in zip(*(fit.residuals for fit in fits), strict=True)]
    curves = row_curves(model, trace.rows, levels, by_row)
    is_sample = len(curves) < model.steps.m[-1]
    band = Band.about_zero(levels, [trace.cutoff] * len(levels))
    return overlaid(
        [*band.edges(), *curves],
        "Scaled residual",
        Span(-trace.cutoff, trace.cutoff),
        along=_ESTIMATORS[estimator],
        bands=[band],
        marker=None if switch is None else (switch, f"least squares from {switch:g}"),
        pixels=190,
        remark=f"The {WORST_ROWS} rows furthest out, and a spread of others." * is_sample,
    )


def _coefficients(model: ModelResult, trace: RobustTrace, estimator: str) -> Drawing:
    fits: list[RobustFit] = getattr(trace, estimator)
    levels, terms = [fit.level for fit in fits], list(fits[0].coefficients)
    groups = [
        [Curve(term, levels, [fit.coefficients[term] for fit in fits])]
        for term in leading_terms(model, terms)
    ]
    remark = shown_of(len(groups), len(terms), "terms")
    return panels(groups, along=_ESTIMATORS[estimator], in_full=fits_exactly(model), remark=remark)

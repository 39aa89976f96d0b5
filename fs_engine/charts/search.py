"""The charts that follow one model's searches step by step."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np

from fs_engine.charts import style
from fs_engine.charts.chart import Chart, Drawing
from fs_engine.charts.curves import Band, Curve, guide
from fs_engine.charts.lines import overlaid, panels
from fs_engine.charts.numbers import Span, floats
from fs_engine.numerics.arrays import series
from fs_engine.result import ModelResult, Result
from fs_engine.result.base import Series
from fs_engine.result.display import (
    FRAGILE,
    average_effect_of,
    fits_exactly,
    for_display,
    known_entry_steps,
)
from fs_engine.result.search import DeletionSeries
from fs_engine.text import counted

MOST_PANELS = 12
WORST_ROWS = 50
_MOST_NAMED_CURVES = 16
_LABELLED_ROWS = 4
_CLOSE_UP_FROM_ROWS = 300
_ENVELOPES = {"0.01": "1%", "0.5": "50%", "0.99": "99%", "0.9999": "99.99%"}


def search_charts(
    result: Result, model: ModelResult, lead: str | None
) -> Iterator[tuple[str, Chart]]:
    curves, steps = model.deletion_t.values(), model.steps
    level = f"{100 * result.provenance.spec.level:g}%"
    is_normal, is_blind = result.data.distribution == "normal", model.blind_order
    search = "whose order ignores the response" if is_blind else "that was run without it"
    if any(has_values(curve.t) for curve in curves):
        ranges = " Shading spans the restarts." * any(curve.t_low for curve in curves)
        caption = (
            f"Each predictor's t, along a search {search}. Outside the grey band it "
            f"is significant at {level}; a jump near the end shows rows that it rests on.{ranges}"
        )
        if any(has_values(curve.t_hac) for curve in curves):
            caption += " These are ordinary t statistics: the verdicts use the robust ones."
        yield (
            "deletion-t",
            Chart("Deletion t", caption, partial(_deletion_t, model, lead, hac=False)),
        )
    if any(has_values(curve.t_hac) for curve in curves):
        caption = (
            "The same curves at some steps, with the standard errors that the verdicts use. The "
            "band is for a predictor with the usual degrees of freedom."
        )
        title = "Deletion t, with robust standard errors"
        yield "deletion-t-hac", Chart(title, caption, partial(_deletion_t, model, lead, hac=True))
    if _tested_by_f(result, model):
        caption = (
            "The test of a category's levels together, or of a curved effect that a t would miss. "
            f"Above the dashed line it is significant at {level}."
        )
        yield "deletion-f", Chart("Deletion F", caption, partial(_deletion_f, result, model))
    if has_values(steps.mdr):
        caption = f"How far out the nearest row outside the subset lies. {_reading_of_mdr(model)}"
        title = "Minimum deletion residual"
        yield "mdr", Chart(title, caption, partial(_minimum_deletion_residual, model, 0, is_normal))
        if first := _close_up_start(model):
            caption = "The last steps of the same curve, where any outliers enter."
            close_up = partial(_minimum_deletion_residual, model, first, is_normal)
            yield "mdr-end", Chart(f"{title}: the end of the search", caption, close_up)
    caption = "The fit on the subset worsens smoothly as it grows."
    if is_blind:
        caption = "Rows enter whatever their response, so the fit on the subset drifts slowly."
    caption += " A kink marks rows of another kind."
    title = "Fit along the search" if is_normal else "Deviance along the search"
    yield "fit", Chart(title, caption, partial(_fit, result, model))
    if steps.coefficients:
        units = "In the data's own units" if is_normal else f"On the {result.data.link} scale"
        caption = (
            f"{units}. A level curve is a coefficient that all rows agree on; a "
            "bend at the end is the pull of the last rows."
        )
        title = "Coefficients along the search"
        yield "coefficients", Chart(title, caption, partial(_coefficients, model, lead))
    if result.data.event is not None:  # The residual of a 0 or a 1 only repeats its prediction.
        return
    caption = (
        f"Each line is one row's {'' if is_normal else 'deviance '}residual, scaled by the spread "
        "of the rows kept; outliers are orange. Lines that close in at the end are outliers that a "
        "fit to all rows would hide."
    )
    title = "Residuals along the search"
    yield "trajectories", Chart(title, caption, partial(_trajectories, model))


def has_values(values: Series | None) -> bool:
    return any(value is not None for value in values or ())


def negated(values: Series) -> Series:
    return series(-floats(values))


def shown_of(shown: int, count: int, things: str) -> str:
    return f"{shown} of {count:,} {things}, the fragile and the strongest first." * (shown < count)


def defined(m: list[int], values: Series) -> tuple[list[int], Series]:
    steps = [step for step, value in enumerate(values) if value is not None]
    return [m[step] for step in steps], [values[step] for step in steps]


def _robust_envelope(model: ModelResult) -> tuple[list[int], Series]:
    """That of the predictor whose bound is the median at the end."""
    bounds = [
        defined(own.m, own.t_hac_envelope or own.envelope)
        for own in model.deletion_t.values()
        if has_values(own.t_hac)
    ]
    return sorted(bounds, key=lambda own: own[1][-1] or 0.0)[len(bounds) // 2]


def _f_curves(name: str, own: DeletionSeries) -> list[Curve]:
    """Under the covariance that the verdict uses."""
    if own.f_hac and own.f_hac_envelope and has_values(own.f_hac):
        return [
            Curve(name, *defined(own.m, own.f_hac)),
            guide("bound", *defined(own.m, own.f_hac_envelope)),
        ]
    return [Curve(name, own.m, own.f), guide("bound", own.m, own.f_envelope)]


def _deletion_t(model: ModelResult, lead: str | None, hac: bool) -> Drawing:
    ranked = for_display(model, len(style.PALETTE), lead)
    names = [name for name in ranked if has_values(model.deletion_t[name].t)]
    named = names[: len(style.PALETTE)]
    verdicts = {name: own.verdict for name, own in model.predictors.items()}
    named += [name for name in names[len(named) :] if verdicts.get(name) in FRAGILE]
    named = named[:_MOST_NAMED_CURVES]
    # In the data's order, so that with few predictors each keeps its colour from model to model.
    colours = dict(
        zip((n for n in model.deletion_t if n in named), cycle(style.PALETTE), strict=False)
    )
    first = model.deletion_t[names[0]]
    steps, envelope = _robust_envelope(model) if hac else (first.m, first.envelope)
    curves, bands = [], [Band(steps, negated(envelope), envelope)]
    for name in names:
        own = model.deletion_t[name]
        m, t = own.m, own.t
        if hac:
            m, t = defined(m, own.t_hac) if own.t_hac else (m, t)
        elif name in colours and own.t_low and own.t_high:
            bands.append(Band(m, own.t_low, own.t_high, colours[name]))
        if m and name in colours:
            curves.append(Curve(name, m, t, colours[name]))
        elif m:
            curves.append(Curve(name, m, t, style.GREY, 0.5, labelled=False))
    bound = 1.5 * (envelope[-1] or 3.0)
    others = len(names) - len(named)
    if others or len(bands) > 1:
        curves = [*bands[0].edges(), *curves]
    remark = f"The fragile and the strongest predictors are named. {others:,} more are grey."
    return overlaid(
        curves, "Deletion t", Span(-bound, bound), bands=bands, remark=remark * bool(others)
    )


def _tested_by_f(result: Result, model: ModelResult) -> list[str]:
    return [
        name
        for name in for_display(model, MOST_PANELS)
        if (model.kind != "linear" or len(result.data.coefficients_of(name)) > 1)
        and has_values(model.deletion_t[name].f)
    ]


def _deletion_f(result: Result, model: ModelResult) -> Drawing:
    names = _tested_by_f(result, model)
    groups = [
        _f_curves(name, own) for name in names[:MOST_PANELS] for own in [model.deletion_t[name]]
    ]
    return panels(groups, remark=shown_of(len(groups), len(names), "predictors"))


def _reading_of_mdr(model: ModelResult) -> str:
    if not model.steps.mdr_envelopes:
        return "A sharp rise marks the first row that the others do not explain."
    return (
        "With normal errors it stays among the dashed quantiles, drawn from where the test "
        "begins; a peak above them marks rows that normal errors do not explain."
    )


def _taken_back(model: ModelResult) -> str:
    normal, count = model.errors.normal_outliers if model.errors else 0, len(model.outliers.rows)
    left = f"only {count:,}" if count else "none"
    text = f"Normal theory flags {counted(normal, 'row')}, and the fitted error law {left}."
    return text * (normal > count)


def _close_up_start(model: ModelResult) -> int:
    """The index of the step where a closer look begins, or 0 if the whole curve is clear enough."""
    m, outliers = model.steps.m, len(model.outliers.rows)
    if m[-1] < _CLOSE_UP_FROM_ROWS or not model.steps.mdr_envelopes:
        return 0
    with_signal = 3 * (m[-1] - (model.outliers.signal_step or m[-1])) // 2
    length = max(60, 2 * outliers, with_signal if with_signal < m[-1] / 4 else 0)
    return bisect_left(m, m[-1] - length) if length < m[-1] / 4 else 0


def _minimum_deletion_residual(model: ModelResult, first: int, is_normal: bool) -> Drawing:
    steps, signal = model.steps, model.outliers.signal_step
    m, envelopes = steps.m[first:], steps.mdr_envelopes or {}
    curves = [Curve("observed", m, steps.mdr[first:])]
    tested = max(first, bisect_left(steps.m, model.outliers.test_from or 0))
    curves += [
        guide(name, steps.m[tested:], envelopes[level][tested:])
        for level, name in _ENVELOPES.items()
        if level in envelopes
    ]
    marker = (
        None
        if signal is None or signal < m[0] or not is_normal
        else (signal, f"normal-theory signal at m = {signal:,}")
    )
    return overlaid(
        curves,
        "Deletion residual",
        Span(2, 4),
        marker=marker,
        remark=_taken_back(model) * is_normal,
        pixels=200,
    )


def _fit(result: Result, model: ModelResult) -> Drawing:
    steps, spec = model.steps, result.provenance.spec
    shown = {"Residual standard deviation": series(np.sqrt(floats(steps.s2))), "R²": steps.r2}
    has_offset = result.data.distribution != "normal" and bool(spec.exposure or spec.offset)
    if result.data.distribution != "normal":
        each = series(floats(steps.deviance) / steps.m) if steps.deviance else steps.loss_subset
        shown = {"Deviance per row": each or steps.s2}
        shown["R²" if model.deployed and not has_offset else "Share explained"] = steps.r2
        if steps.deviance and result.data.event is None:
            shown["Pearson's dispersion"] = steps.s2
    return panels(
        [
            [Curve(name, *(defined(steps.m, values) if has_offset else (steps.m, values)))]
            for name, values in shown.items()
        ],
        in_full=fits_exactly(model),
    )


def leading_terms(model: ModelResult, terms: list[str], lead: str | None = None) -> list[str]:
    """The terms of a linear model that get a panel."""
    if len(terms) <= MOST_PANELS:
        return terms
    places = dict.fromkeys(terms, (len(terms), 0))
    for rank, name in enumerate(for_display(model, MOST_PANELS, lead)):
        own = [term for term in (average_effect_of(name), name) if term in places]
        own = own or [term for term in terms if term.startswith((f"{name}=", f"{name}["))]
        # Three levels at a time, so that one category does not take every panel.
        places.update({term: (level // 3, rank) for level, term in enumerate(own)})
    return sorted(terms, key=places.__getitem__)[:MOST_PANELS]


def _coefficients(model: ModelResult, lead: str | None) -> Drawing:
    paths = model.steps.coefficients or {}
    paths, m = {term: own for term, own in paths.items() if has_values(own)}, model.steps.m
    terms, given = (
        leading_terms(model, list(paths), lead),
        model.deployed and model.deployed.coefficients,
    )
    groups = [[Curve(term, m, paths[term])] for term in terms]
    for term, group in zip(terms, groups, strict=True):
        if given and term in given:
            group.append(guide("given", [m[0], m[-1]], [given[term].given] * 2))
    return panels(
        groups, in_full=fits_exactly(model), remark=shown_of(len(terms), len(paths), "terms")
    )


def row_curves(
    model: ModelResult, rows: list[int], x: Sequence[float], residuals: list[Series]
) -> list[Curve]:
    """The outliers or other rows furthest out, the worst named, and an even spread of the rest."""
    size = np.median(np.abs(np.nan_to_num(np.array(residuals, np.float64))), axis=1)
    order = np.lexsort((-size, ~np.isin(rows, model.outliers.rows)))
    if len(order) > 2 * WORST_ROWS:
        others = np.linspace(WORST_ROWS, len(order) - 1, WORST_ROWS).astype(np.int64)
        order = np.r_[order[:WORST_ROWS], order[others]]
    outliers, entries, table = set(model.outliers.rows), known_entry_steps(model), model.point_rows
    names = dict(zip(table.row, table.id or table.time or (), strict=False))
    curves = []
    for place, index in enumerate(order):
        row = rows[index]
        colour = style.VERMILION if row in outliers else style.GREY
        labelled = place < _LABELLED_ROWS and row in outliers
        in_search = {"row": row, "entry": entries.get(row)}
        name = names.get(row) or f"row {row}"
        curves.append(Curve(name, x, residuals[index], colour, 0.6, labelled, row=in_search))
    return curves


def _trajectories(model: ModelResult) -> Drawing:
    paths, count = model.trajectories, model.steps.m[-1]
    curves = row_curves(model, paths.rows, paths.m, paths.residuals)
    title = "Residual, in the response's units" if fits_exactly(model) else "Scaled residual"
    bands, remark = [], ""
    if paths.bands:
        bands = [Band(paths.m, paths.bands["0.05"], paths.bands["0.95"])]
        remark = f"{len(curves)} of the rows furthest out. The band holds 90% of all {count:,}."
    elif len(curves) < count:
        remark = f"The {WORST_ROWS} rows furthest out, and {WORST_ROWS} of the others."
    return overlaid(curves, title, Span(-3, 3), bands=bands, remark=remark)

"""What a reader should know before relying on a model's outliers."""

import numpy as np

from fs_engine.design import Design
from fs_engine.design.levels import level_notes
from fs_engine.pipeline.searches import MainSearch
from fs_engine.result.base import Note
from fs_engine.result.findings import TimeOrder
from fs_engine.text import counted, percent

_MANY = 0.15
_LEAST_GROUP = 10
_ALIKE_SPREAD = 2.0
_ALIKE_SHARE = 0.8
_STRONG_AUTOCORRELATION = 0.3


def model_notes(design: Design, main: MainSearch, order: TimeOrder | None) -> list[Note]:
    found = [_dependence_on_start(main), _second_population(main), _serial(design, main, order)]
    return [*filter(None, found), *level_notes(design, main.flagged)]


def _dependence_on_start(main: MainSearch) -> Note | None:
    if main.outliers.starts_agree:
        return None
    counts = main.outliers.counts_by_start
    low, high = min(counts), max(counts)
    found = f"between {low:,} and {high:,} rows" if low < high else "different rows"
    text = (
        f"The outliers depend on the start: {len(counts)} starts flagged {found}. The result shows "
        f"the best supported answer, {counted(len(main.flagged), 'row')}."
    )
    return Note(code="starts_disagree", text=text)


def _second_population(main: MainSearch) -> Note | None:
    count, n = len(main.flagged), len(main.misfit)
    if count < _LEAST_GROUP:
        return None
    misfit, scale = main.misfit[main.flagged], main.outliers.scale or 0.0
    centre = float(np.median(misfit))
    near = np.abs(misfit - centre) <= _ALIKE_SPREAD * scale + 1e-9 * abs(centre)
    # The tail of skewed errors is bunched too, but against the rows kept and not apart from them.
    edge = np.max(np.sign(centre) * main.misfit[main.kept])
    reasons = []
    if count >= _MANY * n:
        reasons.append(f"they are {percent(count / n)} of the rows")
    if near.mean() >= _ALIKE_SHARE and abs(centre) - edge > _ALIKE_SPREAD * scale:
        side = "above" if centre > 0 else "below"
        reasons.append(f"{near.sum():,} of them lie about {abs(centre):.3g} {side} the fit")
    if not reasons:
        return None
    text = (
        f"The {count:,} outliers look like a second population and not like stray errors: "
        f"{', and '.join(reasons)}. Look for what they share, or for a term that the model lacks."
    )
    return Note(code="second_population", text=text)


def _serial(design: Design, main: MainSearch, order: TimeOrder | None) -> Note | None:
    if order is None or order.autocorrelation is None:
        return None
    if order.autocorrelation < max(_STRONG_AUTOCORRELATION, 3 / np.sqrt(len(main.misfit))):
        return None
    statistic = f"strongly autocorrelated (Durbin-Watson {order.durbin_watson:.2f})"
    if design.times is None:
        text = (
            f"In the order of the file the residuals are {statistic}. If the rows are a time "
            "series, name the time column: without it the verdicts overstate significance."
        )
        return Note(code="autocorrelated_without_time", text=text)
    text = f"The residuals are {statistic}. The verdicts allow for that, and the plain t does not."
    if len(main.flagged):
        text += (
            " Nor does the outlier test: persistent errors make it flag runs of sound rows, so "
            "read a run as a period that the model fits badly."
        )
    return Note(code="autocorrelated", text=text)

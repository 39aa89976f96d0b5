"""Two models against each other, row by row."""

from typing import Literal

import numpy as np
from scipy import special

from fs_engine.findings.accuracy import Validation, rmse
from fs_engine.findings.time_order import periods
from fs_engine.inference.covariance import long_run_variance
from fs_engine.numerics.arrays import Floats, Ints, number, series
from fs_engine.pipeline.searches import MainSearch
from fs_engine.result.findings import Comparison, Period
from fs_engine.text import counted, figure, quoted

_MAX_ROWS = 1_000
_CLEAR_GAIN = 2.0


def gains(validation: Validation, baseline: Floats, challenger: Floats) -> Floats:
    """In the size of each row's misfit. Squares would let a few rows decide every test."""
    gain = np.abs(baseline) - np.abs(challenger)
    gain[np.abs(gain) <= validation.rounding] = 0.0
    return np.asarray(gain)


def gain_t(gain: Floats, in_time_order: bool) -> float:
    """The paired t, or with a time column Diebold and Mariano's if that is smaller."""
    centred = gain - gain.mean()
    variance = centred @ centred * len(gain) / (len(gain) - 1)
    if in_time_order and variance:
        variance = max(variance, long_run_variance(centred))
    return float(gain.sum() / np.sqrt(variance)) if variance else 0.0


def compare(
    validation: Validation,
    names: tuple[str, str],
    mains: tuple[MainSearch, MainSearch],
    misfits: tuple[Floats, Floats],
    stretches: Ints,
    level: float,
) -> Comparison:
    """The baseline comes first in each pair. `stretches` has a row (first, stop) a period."""
    design, rows = validation.design, np.flatnonzero(mains[0].kept | mains[1].kept)
    gain = gains(validation, misfits[0][rows], misfits[1][rows])
    errors = rmse(misfits[0][rows]), rmse(misfits[1][rows])
    t = gain_t(gain, design.times is not None)
    p = 2 * float(special.stdtr(len(rows) - 1, -abs(t)))
    better: Literal["baseline", "challenger", "neither"] = "neither"
    if p < 1 - level and (t > 0) == (errors[1] < errors[0]):
        better = "challenger" if t > 0 else "baseline"

    clear = np.flatnonzero(gain > _CLEAR_GAIN * min(errors))
    shown = clear[np.argsort(-gain[clear], kind="stable")[:_MAX_ROWS]]
    earlier = mains[1].entry_step[rows[clear]] < mains[0].entry_step[rows[clear]]
    firsts, stops = stretches.T
    dated = [] if design.times is None else periods(design, firsts, stops - 1, stops - firsts)
    sentence = _sentence(names, errors, better, len(clear), int(earlier.sum()), dated)
    if not np.array_equal(mains[0].flagged, mains[1].flagged):
        sentence += (
            " Each model is fitted without its own outliers, and judged on the "
            f"{counted(len(rows), 'row')} that either keeps."
        )
    return Comparison(
        baseline=names[0],
        challenger=names[1],
        rows_compared=len(rows),
        baseline_rmse=number(errors[0]),
        challenger_rmse=number(errors[1]),
        t=number(t),
        p=number(p),
        better=better,
        rows=design.rows[rows[shown]].tolist(),
        ids=design.ids_at(rows[shown]),
        row_count=len(clear),
        entering_earlier=int(earlier.sum()),
        gains=series(gain[shown]),
        baseline_entry_steps=mains[0].entry_step[rows[shown]].tolist(),
        challenger_entry_steps=mains[1].entry_step[rows[shown]].tolist(),
        periods=dated,
        sentence=sentence,
    )


def _sentence(
    names: tuple[str, str],
    errors: tuple[float, float],
    better: str,
    gaining: int,
    earlier: int,
    dated: list[Period],
) -> str:
    baseline, challenger = map(quoted, names)
    claim = {
        "challenger": f"predicts better than {baseline}, beyond chance",
        "baseline": f"predicts worse than {baseline}, beyond chance",
        "neither": f"is not shown to predict better or worse than {baseline}",
    }[better]
    text = (
        f"{challenger} {claim} (out-of-fold RMSE {figure(errors[1])} against {figure(errors[0])})."
    )
    if gaining and better == "challenger":
        text += (
            f" The gain is clear on {counted(gaining, 'row')}, with an earlier entry into the "
            f"search for {earlier:,}."
        )
    if dated:
        spans = ", and ".join(f"from {period.from_} to {period.to}" for period in dated)
        text += f" Fitted to a period alone, it captures what {baseline} misses {spans}."
    return text

"""Whether a row's numbers are the statistic that its label names."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from fs_engine.numerics.arrays import Flags, Floats

_WEIGHT_COLUMNS_TRIED = 20  # For a mean. Trying all would cost the square of the width.
_STATISTICS: dict[str, Callable[[Floats], list[float]]] = {
    "median": lambda x: [float(np.median(x))],
    "min(?:imum)?": lambda x: [x.min()],
    "max(?:imum)?": lambda x: [x.max()],
    "count|n": lambda x: [len(x)],
    r"std?\.? ?dev|std|sd": lambda x: [x.std(), x.std(ddof=1)],
    "variance": lambda x: [x.var(), x.var(ddof=1)],
}
MEAN = "average|avg|mean|mittelwert|durchschnitt|moyenne"
STATISTIC = "|".join([*_STATISTICS, MEAN, "overall|all|check"])


def summarises(label: str, numbers: Sequence[pl.Series], row: int, others: Flags) -> bool:
    """A label that names no one statistic, such as Total or All, allows sums and means."""
    word = label.lower().strip(" :.*")
    named = next((how for name, how in _STATISTICS.items() if re.fullmatch(name, word)), None)
    columns = [series.cast(pl.Float64).to_numpy() for series in numbers]
    weights = [np.nan_to_num(column[others]) for column in columns[:_WEIGHT_COLUMNS_TRIED]]
    agrees = []
    for column in columns:
        stated, values = float(column[row]), column[others]
        known = np.abs(values) < 1e100
        values = values[known]
        if not np.isfinite(stated) or len(values) < 2:
            continue
        if values.min() == values.max() == stated:
            continue  # A constant is its own mean, median and maximum.
        if named:
            expected = named(values)
        else:
            # A total may also cover rows that are not listed.
            if values.min() >= 0 and stated >= max(0.99 * values.sum(), 2 * values.max()) > 0:
                return True
            expected = [values.sum(), values.mean()]
            usable = (weight[known] for weight in weights if weight[known].min() >= 0)
            expected += [values @ (w / w.sum()) for w in usable if 0 < w.sum() < 1e200]
        agrees.append(any(_rounds_to(value, stated, values) for value in expected))
    # An ordinary row often ties with the largest or smallest value in some of its columns.
    needed = len(agrees) if named else len(agrees) // 2 + 1
    return sum(agrees) >= needed


def _rounds_to(value: float, stated: float, values: Floats) -> bool:
    decimals = len(np.format_float_positional(stated, trim="-").partition(".")[2])
    rounding = min(0.51 * 10.0**-decimals, 0.1 * values.std())
    return bool(abs(value - stated) <= rounding + 1e-3 * values.std())

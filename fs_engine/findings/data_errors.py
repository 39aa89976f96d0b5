"""What went wrong in the rows set aside, where the values of one column show it."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import special

from fs_engine.design import Design
from fs_engine.numerics.arrays import Flags, Floats, mask_of
from fs_engine.outliers.ends import far_rows
from fs_engine.result.odd_rows import DataError

_LEAST_ROWS = 4  # Three values can hardly fail the test that they are like the others.
_VALUES_BEFORE_A_PILE = 3  # More than one, since rounding favours every other value.
_ALIKE_LEVEL = 0.05  # Of Kolmogorov and Smirnov's test. At 0.01 a real ratio's long tail passes.
_TAIL_LEVEL = 0.001  # Strict, since several cuts at both ends of every column are tried.
_TAIL_SHARE = 0.25  # Of the other rows: those that show how their tail thins out.
_GAP_SPACINGS = 10  # Beside a cap, one spacing outdoes the ten before it once in 1,000.
_GAPS_TRIED = 3  # The rows set aside may hold a sound tail too, from which a gap parts the batch.


def data_errors(design: Design, kept: Flags) -> Iterator[DataError]:
    """In the table's own columns, since a formula's logarithm would hide a factor."""
    if kept.all():
        return
    firsts = np.flatnonzero(np.diff(design.rows, prepend=-1))  # Copies by `counts` are no evidence.
    sources = (name for term in design.quoted_terms if not term.levels for name in term.sources)
    for name in dict.fromkeys([*sources, *(design.response_sources or [design.roles.response])]):
        if not design.table[name].dtype.is_numeric():
            continue
        values = design.table[name].gather(design.rows[firsts]).cast(pl.Float64).to_numpy()
        known, values = firsts[np.isfinite(values)], values[np.isfinite(values)]
        for is_named, fields in _errors(values, kept[known]):
            positions = design.in_file_order(known[is_named])
            named = {"rows": design.rows[positions].tolist(), "ids": design.ids_at(positions)}
            yield DataError.model_validate({"column": name} | named | fields)


def _errors(values: Floats, kept: Flags) -> Iterator[tuple[Flags, dict[str, object]]]:
    """At each end: a batch that shows its cause, and any other rows set aside that are far out."""
    if kept.all() or not kept.any():
        return
    is_far = mask_of(far_rows(values), len(values))
    others = values[~is_far].min(), values[~is_far].max()
    for side in (1, -1):
        outward, is_named = side * values, np.zeros(len(values), np.bool_)
        if (beyond := int(np.count_nonzero(outward > outward[kept].max()))) >= _LEAST_ROWS:
            rising = np.sort(outward)
            cuts = _cuts(rising, len(rising) - beyond)
            if any(_is_pile(rising, cut) for cut in cuts):
                is_named, before = outward == rising[-1], np.unique(rising)[-_GAP_SPACINGS - 2 : -1]
                is_parted = rising[-1] - before[-1] > np.ptp(before) > 0
                kind = "one_value" if is_parted or is_far[is_named].all() else "pile"
                yield is_named, {"kind": kind, "value": side * rising[-1]}
            elif fits := [(cut, by) for cut in cuts if (by := _factor(rising, cut))]:
                cut, factor = fits[0]
                is_named = outward >= rising[cut]
                yield is_named, {"kind": "rescaled" if factor > 0 else "negated", "factor": factor}
        if (rest := (outward > outward[~is_far].max()) & ~kept & ~is_named).any():
            yield rest, {"kind": "far", "value": side * outward[rest].min(), "others": others}


def _cuts(rising: Floats, first: int) -> list[int]:
    """Where a batch may begin: after a wide gap, the widest first, or at the first value."""
    at = first + np.flatnonzero(np.diff(rising[first - 1 : 1 - _LEAST_ROWS]))
    gaps = (rising[at] - rising[at - 1]) / (np.abs(rising[at]) + np.abs(rising[at - 1]))
    widest = np.argsort(gaps * (at - len(rising)), kind="stable")[:_GAPS_TRIED]
    return list(dict.fromkeys([*at[widest].tolist(), first]))


def _is_pile(rising: Floats, cut: int) -> bool:
    """Whether most of the batch has the last value, and far more rows than the values before it."""
    others, batch = np.split(rising, [cut])
    *before, ties = np.unique(rising, return_counts=True)[1][-_VALUES_BEFORE_A_PILE - 1 :]
    if 2 * ties <= len(batch) or ties <= max(before):
        return False
    chance = special.bdtrc(ties - 1, ties + sum(before), 1 / (1 + len(before)))
    return bool(chance < _TAIL_LEVEL) or _is_apart(batch, others)


def _factor(rising: Floats, cut: int) -> float | None:
    """The only one that makes the others, cut likewise, like the batch.

    Most of them must land beyond the cut, or any long tail would pass.
    """
    others, batch = np.split(rising, [cut])
    if (sign := np.sign(batch[0])) != np.sign(batch[-1]) or not sign:
        return None
    factors, alike = [-1.0] * _is_apart(batch, others), others[np.sign(others) == sign]
    if len(alike) > 1 and _is_apart(*(sign * np.log(sign * values) for values in (batch, alike))):
        power = round(np.log10(np.median(batch) / np.median(alike)))
        factors += [10.0 ** (power + step) for step in (-1, 0, 1)]
    fits = []
    for factor in factors:
        moved = np.sort(others[others != 0] * factor)
        if 2 * len(beyond := moved[moved > others[-1]]) > len(moved):
            fits += [factor] * (_smirnov_p(batch, beyond) > _ALIKE_LEVEL)
    return fits[0] if len(fits) == 1 else None


def _is_apart(batch: Floats, others: Floats) -> bool:
    """Further out than an exponential tail would put it, or in logarithms a Pareto's.

    In such a tail the i-th spacing from the end, times i, has one exponential distribution.
    """
    count, tail = len(batch), max(int(_TAIL_SHARE * len(others)), 1)
    spacings = np.diff(np.append(others[-tail - 1 :], batch))[::-1] * np.arange(1, count + tail + 1)
    outer, inner = spacings[:count].sum(), spacings[count:].sum()
    return bool(inner and special.betainc(tail, count, inner / (inner + outer)) < _TAIL_LEVEL)


def _smirnov_p(one: Floats, other: Floats) -> float:
    """Both rise. Values that differ by rounding alone are equal."""
    at = one + 1e-9 * np.abs(one), one - 1e-9 * np.abs(one)
    shares = [np.searchsorted(values, np.append(*at)) / len(values) for values in (one, other)]
    size = len(one) * len(other) / (len(one) + len(other))
    distance = float(np.abs(shares[0] - shares[1]).max())
    return float(2 * special.smirnov(max(round(size), 1), distance))

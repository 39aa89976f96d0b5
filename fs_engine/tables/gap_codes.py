"""Numbers that stand for a gap, such as -9999."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fs_engine.numerics.arrays import Floats
from fs_engine.result.base import Note
from fs_engine.text import counted, quoted

_SAMPLE_ROWS = 5_000  # Enough to show a column's range, and sorted in no time.
_FEWEST_OTHER_VALUES = 5  # Fewer show no range for a code to be far from.
_FEWEST_SMALL_CODES = 5  # The lowest few of a real change may well tie at -7.
_CODES_PER_STRAY, _VALUES_PER_STRAY = 5, 50  # Values so much rarer than both are taken for typos.


def _with_singles(values: Floats) -> Floats:
    """Also as single precision stores them, unless that rounds 99999999 to a plain 100000000."""
    singles = values[np.abs(values) < 1e38].astype(np.float32).astype(np.float64)
    return np.union1d(values, singles[singles % 10 != 0])


def _with_both_signs(spellings: list[str]) -> Floats:
    return _with_singles(np.array([sign * float(text) for text in spellings for sign in (1, -1)]))


_FRACTIONS = ["", ".9", ".99", ".999", ".9999", ".99999"]
_NINES = ["9" * n + fraction for fraction in _FRACTIONS for n in range(1, 16 - len(fraction))]
_REPEATED = [digit * digits for digit in "78" for digits in range(4, 12)]
# Surveys and credit bureaus give each reason for a gap a code: 96 to 99, or -3 to -9.
_REASONS = ["9" * nines + last for nines in range(12) for last in "678"] + ["3", "4"]
_HUGE = ["1e20", "1e30", "1e36", "9.99e20", "9.999e20"]
_CODES = _with_both_signs([*_NINES, *_REPEATED, *_REASONS, *_HUGE, "999.25"])
_CODES = _CODES[(_CODES < 0) | (_CODES >= 96)]  # 9 and 9.99 are far likelier to be values.
_COMPANIONS = _with_both_signs(["5", "77", "88", "95", "777", "888", "995", "9995"])
"""These are codes only beside another."""


@dataclass(frozen=True)
class GapCodes:
    gaps: list[float]
    doubtful: list[float]


def declared_codes(missing: Sequence[str] | None) -> tuple[list[str], list[float] | None]:
    """The words and numbers of the option `missing`. None leaves the numbers to the data."""
    words = [c for c in missing or [] if not re.fullmatch(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?", c)]
    numbers = [float(code) for code in missing or [] if code not in words]
    return words, numbers if numbers or missing == [] else None


def find_codes(values: pl.Series, declared: list[float] | None) -> GapCodes:
    """A code is a gap when it is repeated, and far from all the column's other values."""
    if not values.dtype.is_numeric() or not values.count():
        return GapCodes([], [])
    if declared is not None:
        numbers = values.to_numpy()
        wanted = _with_singles(np.array(declared))
        return GapCodes(np.unique(numbers[np.isin(numbers, wanted)]).tolist(), [])
    # A sample rules out nearly every column, at a small part of the cost.
    sample = values.gather_every(len(values) // _SAMPLE_ROWS + 1).to_numpy()
    codes = _far_codes(np.append(sample, np.intersect1d([values.min(), values.max()], _CODES)))
    return _far_codes(values.to_numpy()) if codes.gaps or codes.doubtful else codes


def _far_codes(numbers: Floats) -> GapCodes:
    distinct, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    is_code = np.isin(distinct, _CODES)
    is_codelike = is_code | np.isin(distinct, _COMPANIONS)
    gaps, doubtful = set(), []
    for code in distinct[is_code].tolist():
        is_small = -9 < code < 0
        # Within a quarter of its size, or for one digit from -3 to -9.
        family = is_codelike & (np.abs(distinct - code) <= max(abs(code) / 4, 6))
        family &= distinct * code > 0
        # Codes of another size, such as 99 beside 9999, are no measure of the column either.
        ordinary = ~family & ~(is_code & (np.abs(distinct) >= 99))
        others = np.repeat(distinct[ordinary], counts[ordinary])
        if len(others) < _FEWEST_OTHER_VALUES or others[0] == others[-1]:
            continue
        # A count with its sign turned: nearly all of -1 to -6, and nothing above zero.
        counts_down = distinct[-1] <= 0 and np.isin(range(-1, -7, -1), distinct).sum() > 4
        if (counts_down and code >= -9) or _is_on_the_scale(code, distinct[ordinary]):
            continue
        low, high = np.quantile(others, [0.05, 0.95])
        repeats = counts[distinct == code][0]
        strays = min(repeats // _CODES_PER_STRAY, len(others) // _VALUES_PER_STRAY)
        distance = np.sort(np.abs(others - code))[strays] / max(high - low, abs(code) / 3)
        # A real change would also have values between its lowest and zero. -1 may be a code too,
        # and so may -2 beside -7.
        floor = max(-2 if code <= -7 else -1, distinct[family].max() + 3)
        is_only_negative = code < 0 and others[strays] >= floor
        is_far = is_only_negative or (distance > 1 and not is_small)
        if is_far and repeats >= (_FEWEST_SMALL_CODES if is_small else 2):
            gaps.update(distinct[family].tolist())
        elif is_far or (abs(code) >= 96 and distance > 0.25 and repeats > 2):
            doubtful.append(code)
    return GapCodes(sorted(gaps), [code for code in doubtful if code not in gaps])


def _is_on_the_scale(code: float, others: Floats) -> bool:
    """999 is one more price after 499, 96 or -6 more quarters' months, and -7 a week."""
    are_prices = (others % 10 == 9) | np.isclose(others % 0.1, 0.09, atol=1e-4)
    is_a_step = not (others % (3 if code in (96, -6) else code)).any()
    return bool(is_a_step or (code > 0 and are_prices.mean() > 0.5))


def without_codes(
    name: str, values: pl.Series, codes: GapCodes, elsewhere: set[float]
) -> tuple[pl.Series, list[Note]]:
    """A doubtful code is a gap too where it is one `elsewhere` in the table."""
    gaps = [*codes.gaps, *(code for code in codes.doubtful if code in elsewhere)]
    doubtful = [code for code in codes.doubtful if code not in elsewhere]

    def tally(numbers: list[float]) -> str:
        counts = {code: int((values == code).sum()) for code in numbers}
        return ", ".join(f"{_shown(code)} in {counted(n, 'row')}" for code, n in counts.items())

    notes = []
    if doubtful:
        text = (
            f"Column {quoted(name)} has {tally(doubtful)}, which was read as a number. If it is "
            "a code for a gap, list it in the option `missing`."
        )
        notes.append(Note(code="possible_gap_code", text=text))
    if gaps:
        text = (
            f"Column {quoted(name)} has {tally(gaps)}, which was read as a code for a gap. The "
            "option `missing` declares the codes, or clears them."
        )
        notes.append(Note(code="gap_codes", text=text))
        values = values.set(values.cast(pl.Float64).is_in(list(map(float, gaps))), None)
    return values, notes


def _shown(code: float) -> str:
    return f"{code:.15g}" if round(code) == code and abs(code) < 1e15 else f"{code:.7g}"

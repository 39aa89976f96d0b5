"""The sequential outlier test of Riani, Atkinson and Cerioli, with the choices that FSDA makes.

The curve of minimum deletion residuals signals where it leaves its envelopes. Envelopes are then
redrawn for ever larger samples, until the rows so far no longer look like a whole clean sample.
A comparison with an undefined residual is false throughout.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from fs_engine.arrays import Flags, Floats, Ints
from fs_engine.envelopes import exceedance, mdr_quantile

MIN_TESTED_STEPS = 4


@dataclass(frozen=True)
class Signal:
    step: int
    kept: int
    """The outliers are the rows outside the subset of this size."""


def sequential_test(m: Ints, mdr: Floats, n: int, p: float, test_from: int) -> Signal | None:
    """Test a search that has every step from `test_from` to n - 1."""
    curve = np.full(n + 1, np.nan)
    curve[m] = mdr
    curve[:test_from] = curve[n] = np.nan
    step = _signal(curve, p, test_from)
    if step is None:
        return None
    rows, stop = _first_unclean_sample(curve, p, step)
    return Signal(step, _before_any_dip(curve, p, step, rows, stop))


def _chance(curve: Floats, m: Ints, rows: int | Ints, p: float) -> Floats:
    return exceedance(curve[m], m, rows, p)


def _signal(curve: Floats, p: float, test_from: int) -> int | None:
    n = len(curve) - 1
    m = np.arange(n + 1)
    chance = np.full(n + 1, np.nan)
    chance[test_from:n] = _chance(curve, m[test_from:n], n, p)
    before, after = np.roll(chance, 1), np.roll(chance, -1)
    worst, best = np.maximum(before, after), np.minimum(before, after)
    run_of_three = np.maximum(chance, worst)
    central = m < n - int(13 * np.sqrt(n / 200))
    beyond_bound = curve > mdr_quantile(0.99, n - 1, n, p)

    signals: Flags = np.where(
        central, run_of_three < 1e-4, (chance < 1e-3) & (best < 1e-3) & (worst < 1e-2)
    )
    signals |= (chance < 1e-5) | beyond_bound
    signals[n - 2] = chance[n - 2] < 1e-3 or beyond_bound[n - 2]
    signals[n - 1] = chance[n - 1] < 1e-2
    signals[: test_from + 2] = False
    if not signals.any():
        return None
    step = int(signals.argmax())
    if np.count_nonzero(chance < 1e-4) >= 10:
        return step
    # As in FSDA, a signal that is not borne out passes to the next step that would bear one out.
    while step < n - 2 and not (
        (beyond_bound[step] if central[step] else signals[step])
        or run_of_three[step] < 1e-5
        or np.count_nonzero(chance[step + 1 : step + 32] > 0.99) >= 2
        or not exceedance(curve[step], step, step + 1, p) > 0.99
    ):
        step += 1
    return step


def _first_unclean_sample(curve: Floats, p: float, signal: int) -> tuple[int, int]:
    """The smallest sample size whose envelopes the curve leaves, and the step where it does."""
    n = len(curve) - 1

    def leaves(rows: int) -> Flags:
        m = np.arange(signal - 1, rows)
        return np.asarray(_chance(curve, m, rows, p) < np.where(m < rows - 3, 1e-3, 1e-2))

    def leaves_early(rows: int) -> bool:
        return bool((_chance(curve, np.arange(signal - 1, rows - 3), rows, p) < 1e-3).any())

    # Envelopes fall as the sample grows, so the strict test can be bisected. The milder one covers
    # a moving window of three steps, and is tried at every size.
    reach = 1
    while signal + reach <= n and not leaves_early(signal + reach):
        reach *= 2
    sizes = range(signal, min(signal + reach, n) + 1)
    last = min(signal + bisect_left(sizes, True, reach // 2, key=leaves_early), n)
    rows = np.arange(signal, last + 1)[:, None]
    window = rows - np.arange(1, 4)
    at_end = ((_chance(curve, window, rows, p) < 1e-2) & (window >= signal - 1)).any(axis=1)
    size = signal + int(at_end.argmax()) if at_end.any() else last
    steps = leaves(size)
    return (size, signal - 1 + int(steps.argmax())) if steps.any() else (n, n - 1)


def _before_any_dip(curve: Floats, p: float, signal: int, rows: int, stop: int) -> int:
    """The rows to keep. A dip after the stop means that a cluster got in and masked itself."""
    m = np.arange(stop + 1, rows)
    dips = m[_chance(curve, m, rows, p) > 0.99]
    if len(dips) == 0:
        return rows - 1
    if len(dips) == 1:
        return int(dips[0])
    if dips[0] <= signal:
        return signal
    return int(dips[0] - 1 - np.nan_to_num(curve[signal : dips[0]][::-1], nan=-1.0).argmax())

"""The error law: it takes back the candidates that the other rows' own errors explain.

A normal-theory test asks whether the errors are normal with one variance, and real errors never
are. So its rows are only candidates. The spread and the two tails are fitted to the rows kept, the
candidates that are no surprise under them return, and that is repeated until none does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.fits.base import EXACT, NormalResiduals
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.copies import originals, surplus_copies
from fs_engine.numerics.odd_rows import wild_rows
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.outliers.clumps import Clumps
from fs_engine.outliers.drift import drifted
from fs_engine.outliers.rounding import rounding_step
from fs_engine.outliers.screening import Driver, ErrorShape, Screening, TailShape
from fs_engine.outliers.spread import Spread, normal_scores
from fs_engine.outliers.tails import NORMAL_DF, Tail

FALSE_DISCOVERIES = 0.05

_ROWS_FOR_SPREAD = 3_000
_ROWS_FOR_TAILS = 50_000
_MOST_ROUNDS = 30
# Among few rows, some half lies close to a fit by chance. There a row must stand out on its own.
_FEW_DEGREES = 20
_FEW_ROWS_LEVEL = 0.01
_ALIKE = 1e5  # Tail probabilities within this factor of each other count as evidence together.
_FULL_LEVERAGE = 0.999
_LEAST = 1e-3  # Of a size, in spreads: a tail of ties still has a scale.
_CENTRAL = (0.05, 0.5, 0.95)


@dataclass(frozen=True)
class Candidates:
    """The rows that a family's normal-theory test flags."""

    flagged: Flags
    residuals_on: Callable[[Flags, Floats | None], NormalResiduals] | None
    """A fit's `normal_residuals`. None if every row is `certain`."""
    signal_step: int | None = None
    test_from: int | None = None
    certain: Flags | None = None
    """Those of them that another test has already judged."""
    law_sample: Sample | None = None
    """What the law is to see, if the residuals are not in the units of the sample's response."""


@dataclass(frozen=True)
class _Errors:
    """Every row's error under one fit, studentised and centred."""

    z: Floats
    spread: Floats
    law: Spread
    informative: Flags
    """The rows kept that the fit does not pass through by construction."""


class ErrorLaw:
    def __init__(self, sample: Sample) -> None:
        self._sample, every = sample, np.arange(len(sample))
        self._some = some_of(every, _ROWS_FOR_SPREAD, np.random.default_rng(0))
        self._many = mask_of(some_of(every, _ROWS_FOR_TAILS, np.random.default_rng(0)), len(every))
        self._drivers: list[tuple[Driver, Floats]] = list(enumerate(sample.X.T))
        if sample.weights is not None:
            self._drivers.append(("weight", sample.weights))
        if sample.in_time_order:
            self._drivers.append(("time", every.astype(np.float64)))
        self._scores: dict[int, Floats] = {}

    def outliers(self, candidates: Candidates, progress: Progress) -> Flags:
        """The candidates that the law of the other rows does not explain."""
        assert candidates.residuals_on
        original, n = self._original, len(self._sample)
        distinct = original == np.arange(n)
        flagged, spread, step = candidates.flagged & distinct, None, None
        in_clump = np.zeros(n, np.bool_)
        for stage in stages_of(progress, _MOST_ROUNDS):
            if not flagged.any():
                break
            stage(0.0)
            kept = distinct & ~flagged
            fit = candidates.residuals_on(kept, spread)
            if step is None:
                root = np.sqrt(self._sample.row_weights)
                step = root * rounding_step(self._sample.y, (fit.residual / root)[flagged])
            errors = self._errors(fit, kept, flagged, step)
            # A clump stays one: the first of its rows to return would draw the fit to the rest.
            in_clump[self._clumps.among(flagged, errors.z * errors.spread)] = True
            clumped = np.flatnonzero(in_clump & flagged)
            still = self._unexplained(errors, flagged, clumped, step, int(kept.sum()), fit.df)
            varies = bool(errors.law.terms)
            if np.array_equal(still, flagged) and (spread is not None or not varies):
                break
            flagged, spread = still, errors.spread if varies else None
        return np.asarray(flagged[original] & candidates.flagged)

    def shape(self, found: Screening) -> ErrorShape:
        """What the errors of the rows kept are like. The fit must not be exact."""
        fit, kept = (
            NormalResiduals.of(self._sample, found.residual, None, 0, EXACT * found.scale),
            found.kept,
        )
        errors = self._errors(fit, kept, ~kept, 0.0)
        tails = self._tails(errors.z, errors.informative, ~kept, _LEAST)
        z, law = errors.z[errors.informative & self._many], errors.law
        low, middle, high = np.quantile(z, _CENTRAL)
        narrow, _, wide = np.quantile(errors.spread[self._some[kept[self._some]]], _CENTRAL)
        names: list[Driver] = [*(name for name, _ in self._drivers), "fitted"]
        lower, upper = (
            TailShape(df=None if own.df == NORMAL_DF else own.df, gain=own.gain) for own in tails
        )
        return ErrorShape(
            spread_follows=[names[driver] for driver in law.drivers],
            spread_ratio=wide / narrow,
            spread_strength=law.strength,
            lower=lower,
            upper=upper,
            skew=(high + low - 2 * middle) / (high - low) if high > low else 0.0,
        )

    @cached_property
    def _original(self) -> Ints:
        """Copies of a row bring no new error, so where there are many the first stands for all."""
        X, y = self._sample.X, self._sample.y
        return originals(X, y) if len(surplus_copies(X, y)) else np.arange(len(y))

    @cached_property
    def _clumps(self) -> Clumps:
        return Clumps(self._sample)

    @cached_property
    def _wild(self) -> Ints:
        return wild_rows(self._sample.X)

    @cached_property
    def _some_scores(self) -> list[Floats]:
        return [normal_scores(own, own) for own in (v[self._some] for _, v in self._drivers)]

    def _all_scores(self, driver: int) -> Floats:
        if len(self._some) == len(self._sample):
            return self._some_scores[driver]
        if driver not in self._scores:
            values = self._drivers[driver][1]
            self._scores[driver] = normal_scores(values, values[self._some])
        return self._scores[driver]

    def _errors(
        self, fit: NormalResiduals, kept: Flags, flagged: Flags, step: Floats | float
    ) -> _Errors:
        residual, informative, some = fit.residual, kept, self._some
        if fit.leverage is not None:
            informative = kept & (fit.leverage < _FULL_LEVERAGE)
            variance = np.where(informative, 1 - fit.leverage, 1 + fit.leverage)
            variance[self._wild[flagged[self._wild]]] = 1.0  # Leverage would excuse any wild cell.
            residual = residual / np.sqrt(variance)
        used = informative[some]
        floor = np.maximum(step / 4, fit.resolution)  # The mean size of a rounding error.
        sizes = np.maximum(np.abs(residual), floor)[some[used]]
        among = fit.fitted[some[used]]
        scores = [own[used] for own in self._some_scores] + [normal_scores(among, among)]
        law = Spread.of(sizes, np.array(scores))
        everywhere = {
            driver: self._all_scores(driver)
            if driver < len(self._drivers)
            else normal_scores(fit.fitted, among)
            for driver in law.drivers
        }
        spread = law.at(everywhere, len(residual))
        z = residual / spread
        return _Errors(z - np.median(z[informative & self._many]), spread, law, informative)

    def _tails(self, z: Floats, used: Flags, flagged: Flags, least: float) -> list[Tail]:
        """The lower and the upper. Each is cut at the nearest row outside."""
        inside, outside, tails = z[used & self._many], z[flagged], []
        for sign in (-1, 1):
            # Few rows cannot tell one side from the other.
            own = np.abs(inside) if len(inside) < 2 * _FEW_DEGREES else sign * inside
            sizes = np.maximum(own[own >= 0], least)
            nearest = np.min(sign * outside[sign * outside > 0], initial=np.inf)
            tails.append(Tail.of(sizes, max(nearest, sizes.max())))
        return tails

    def _unexplained(
        self,
        errors: _Errors,
        flagged: Flags,
        clumped: Ints,
        step: Floats,
        rows_kept: int,
        df: float,
    ) -> Flags:
        z, used, residual_df = errors.z, errors.informative, max(rows_kept - df, 1.0)
        slack, rows = step / errors.spread, rows_kept + int(flagged.sum())
        least = max(float(np.mean(slack)) / np.sqrt(12), _LEAST)

        def surprising(values: Floats, used: Flags, outside: Flags) -> Flags:
            lower, upper = self._tails(values, used, outside, least)
            own = values[flagged]
            sizes, chance = np.maximum(np.abs(own) - slack[flagged] / 2, 0.0), np.empty(len(own))
            chance[own < 0] = lower.chance(sizes[own < 0], residual_df)
            chance[own >= 0] = upper.chance(sizes[own >= 0], residual_df)
            found = np.zeros(len(values), np.bool_)
            found[flagged] = chance <= _threshold(chance, rows, residual_df)
            return found

        still = surprising(z, used, flagged)
        # Of a clump, the rows kept say nothing. It has no claim to their widest spread or tails.
        sizes = np.abs(z[clumped]) * errors.spread[clumped] - step[clumped] / 2
        usual = np.sqrt(np.mean((np.maximum(np.abs(z), least) * errors.spread)[used] ** 2))
        chance = Tail(float(usual), NORMAL_DF, 0.0).chance(np.maximum(sizes, 0.0), residual_df)
        still[clumped] |= chance <= _threshold(chance, rows, residual_df)
        if self._sample.in_time_order:
            still &= ~drifted(z, used, flagged, surprising)
        return still


def _threshold(chance: Floats, rows: int, residual_df: float) -> float:
    """Benjamini and Hochberg's over all rows, but a row counts only for others about as far out.

    Otherwise far rows would lower the bar for the ordinary tail, which then could never return.
    """
    if residual_df < _FEW_DEGREES:
        return _FEW_ROWS_LEVEL / rows
    chance = np.sort(chance)
    alike = np.arange(1, len(chance) + 1) - np.searchsorted(chance, chance / _ALIKE)
    return float(chance[chance <= FALSE_DISCOVERIES * alike / rows].max(initial=0.0))

"""The fan plot: one search for each power of the response, and then the choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import BaseModel

from fs_engine.design import Design
from fs_engine.design.matrix import positions_of
from fs_engine.errors import InputError
from fs_engine.families.checks import check_search
from fs_engine.families.linear.family import LinearFamily
from fs_engine.families.linear.start import half, start_rows
from fs_engine.monitors.transformations.likelihood import fit_mixture, likeliest
from fs_engine.monitors.transformations.powers import Powers, family_for
from fs_engine.monitors.transformations.score import power_fit, score_columns, score_search
from fs_engine.numerics.arrays import (
    Floats,
    Ints,
    StoredFloats,
    StoredInts,
    mask_of,
    number,
    series,
)
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.numerics.sampling import seed_for
from fs_engine.numerics.student import t_bound, t_chance
from fs_engine.result.fan import Fan
from fs_engine.result.findings import MAX_LISTED_ROWS
from fs_engine.search.steps import stored_steps
from fs_engine.spec import Spec, Start
from fs_engine.spec.monitors import FanOptions, PowerFamily

_LAST_ROWS = 10  # Listed for each power, since the last to enter are what turn its curve.
_MOST_SHARE_OF_STRAYS = 0.1  # A rival power that must drop more rows than this is no rival.


class PowerSearch(BaseModel):
    """The rows are positions in the design."""

    score: StoredFloats
    """At the stored steps."""
    rejected_from: int | None
    last_to_enter: StoredInts
    log_likelihood: float
    strays: StoredInts


@dataclass(frozen=True)
class FanSearches:
    design: Design
    family: PowerFamily
    lambdas: list[float]
    starts: list[list[int]]
    spec: Spec

    @classmethod
    def of(cls, design: Design, options: FanOptions, spec: Spec) -> "FanSearches":
        """Raises InputError."""
        family = family_for(design, options.family, "fan.family")
        starts = [_checked_start(design, rows) for rows in options.starts or ()]
        return cls(design, family, options.lambdas, starts, spec)

    def search(self, index: int, progress: Progress) -> PowerSearch:
        design, spec, power = self.design, self.spec, self.lambdas[index]
        powers, n = Powers.of(design.y, self.family), len(design.y)
        columns = score_columns(design.sample, powers, power)
        searching = share_of(progress, 0.0, 0.6)
        seed = seed_for(spec.seed, "fan")
        if self.starts:
            rows = np.array(self.starts[index])
        else:
            rows = start_rows(columns, spec.start.method, seed, searching)
        score, moves = score_search(columns, powers, rows, searching)
        middle = moves.subset(half(n, columns.p), n)
        mixture = fit_mixture(columns, powers, power, middle, share_of(progress, 0.6, 1.0))
        m, df = _steps(design)
        return PowerSearch(
            score=score[stored_steps(m)],
            rejected_from=_rejected_from(score, m, df, spec.level),
            last_to_enter=np.argsort(moves.entry_steps(n), kind="stable")[-_LAST_ROWS:],
            log_likelihood=mixture.log_likelihood,
            strays=mixture.strays,
        )

    def choose(self, searches: Sequence[PowerSearch], progress: Progress) -> Fan:
        design, lambdas, powers = self.design, self.lambdas, Powers.of(self.design.y, self.family)
        best = likeliest(lambdas, [search.log_likelihood for search in searches])
        level = self.spec.level
        strays, every = searches[best].strays, np.ones(len(design.y), np.bool_)
        kept = ~mask_of(strays, len(every))
        fit_on, on_all, on_kept = partial(power_fit, design.sample, powers), [], []
        for index, power in enumerate(lambdas):
            progress(index / len(lambdas))
            on_all.append(fit_on(power, every))
            on_kept.append(fit_on(power, kept) if len(strays) else on_all[-1])

        best_on_all = likeliest(lambdas, [fit.log_likelihood for fit in on_all])
        overturned = on_kept[best].accepted(level) and not on_all[best].accepted(level)
        is_clear = sum(fit.is_exact for fit in on_kept) <= 1
        influential = strays if is_clear and (overturned or best_on_all != best) else strays[:0]
        rejected = {
            i: search for i, search in enumerate(searches) if not on_kept[i].accepted(level)
        }
        rival = None
        if is_clear and not len(influential):
            rival = self._rival(powers, lambdas[best], rejected)
            influential = influential if rival is None else searches[rival].strays
        m, df = _steps(design)
        stored = stored_steps(m)
        flat, count = series(np.column_stack([s.score for s in searches]).ravel()), len(lambdas)
        return Fan(
            family=self.family,
            lambdas=lambdas,
            m=m[stored].tolist(),
            score=[flat[first : first + count] for first in range(0, len(flat), count)],
            envelope=series(t_bound(level, df[stored])),
            rejected_from=[search.rejected_from for search in searches],
            last_rows=[design.rows[search.last_to_enter].tolist() for search in searches],
            recommended=lambdas[best] if is_clear else None,
            supported=[power for index, power in enumerate(lambdas) if index not in rejected],
            outlier_count=len(strays),
            best_on_all_rows=lambdas[best_on_all],
            alternative=None if rival is None else lambdas[rival],
            influential_count=len(influential),
            influential_rows=design.rows[influential[:MAX_LISTED_ROWS]].tolist(),
            influential_ids=design.ids_at(influential[:MAX_LISTED_ROWS]),
            recommended_score=number(on_kept[best].score),
        )

    def _rival(
        self, powers: Powers, recommended: float, rejected: dict[int, PowerSearch]
    ) -> int | None:
        """The likeliest rejected lambda that, without its own few strays, would be the better one.

        The recommendation then rests on them: they fit its scale, and are outliers on the other.
        """
        n, fit_on = len(self.design.y), partial(power_fit, self.design.sample, powers)
        for index, search in sorted(rejected.items(), key=lambda item: -item[1].log_likelihood):
            if 0 < len(search.strays) <= _MOST_SHARE_OF_STRAYS * n:
                rest = ~mask_of(search.strays, n)
                rival, other = fit_on(self.lambdas[index], rest), fit_on(recommended, rest)
                if rival.accepted(self.spec.level) and rival.log_likelihood > other.log_likelihood:
                    return index
        return None


def _checked_start(design: Design, rows: list[int]) -> list[int]:
    positions = positions_of(design, rows, "fan.starts")
    try:
        check_search(LinearFamily(), design.sample, Start(rows=positions), None)
    except InputError as error:
        raise InputError(str(error), "fan.starts") from None
    return sorted(positions)


def _steps(design: Design) -> tuple[Ints, Ints]:
    """The subset sizes that have a score, and its degrees of freedom at each."""
    n, p = len(design.y), design.X.shape[1] + 1
    return np.arange(p + 2, n + 1), np.arange(1, n - p)


def _rejected_from(score: Floats, m: Ints, df: Ints, level: float) -> int | None:
    outside = t_chance(score, df) < 1 - level
    return int(m[~outside].max(initial=m[0] - 1)) + 1 if outside[-1] else None

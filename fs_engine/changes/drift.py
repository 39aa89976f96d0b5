"""Population stability: whether the later rows are spread as the earlier ones were."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fs_engine.changes.multiplicity import holm
from fs_engine.changes.pair import Pair
from fs_engine.changes.profiles import Binned, binned, complement, share_of_variance
from fs_engine.result.changes import Drift
from fs_engine.result.population import Profile

DRIFT_CHANCE = 0.01
"""Of any variable or score being beyond chance when nothing has changed."""
LEAST_DRIFT = 0.1
"""The index from which, by the convention of credit scoring, a change matters."""


class Drifts(NamedTuple):
    predictors: dict[str, Drift]
    unknown: list[str]
    response: Drift | None
    scores: dict[str, Drift]
    """By the later model's name."""


def drift_between(pair: Pair) -> Drifts:
    old, new = pair.earlier.population, pair.later.population
    assert old
    assert new
    data, bins = pair.later.data, dict[tuple[str, str], Binned]()
    for name, profile in new.variables.items():
        before = old.variables.get(name)
        is_alike = before is not None and bool(before.levels) == bool(profile.levels)
        if before and is_alike and name != data.response and not pair.is_made_from_the_rows(name):
            bins["predictor", name] = binned(before, profile)

    def as_earlier(profile: Profile) -> Profile:
        return complement(profile) if pair.event_is_swapped else profile

    if not pair.response_obstacle:
        name = data.response
        bins["response", name] = binned(old.variables[name], as_earlier(new.variables[name]))
        was = dict(zip((model.name for model in pair.earlier.models), old.scores, strict=True))
        now = dict(zip((model.name for model in pair.later.models), new.scores, strict=True))
        for first, second in pair.models:
            scores = was[first.name], now[second.name]
            score = binned(scores[0], as_earlier(scores[1]))
            if second.kind != "fixed":
                # A refitted score's mean is as noisy as the response's, but its spread is less.
                explained = map(
                    share_of_variance, scores, (old.variables[name], new.variables[name])
                )
                score = score._replace(noise=1 / np.clip(list(explained), 1e-9, 1))
            bins["score", second.name] = score

    adjusted = dict(zip(bins, holm(list(map(homogeneity_p, bins.values()))), strict=True))
    # Refitting also reorders tied scores, which no count of rows allows for. So such a score has
    # drifted only if the data have: it is no surer than the surest of their variables.
    of_the_data = min((p for (role, _), p in adjusted.items() if role != "score"), default=1.0)
    for _, model in pair.models:
        if model.kind != "fixed" and (key := ("score", model.name)) in adjusted:
            adjusted[key] = max(adjusted[key], of_the_data)

    def of(wanted: str) -> dict[str, Drift]:
        return {key[1]: _drift(bins[key], adjusted[key]) for key in bins if key[0] == wanted}

    predictors = of("predictor")
    unknown = [name for name in data.predictors if not _is_described(pair, name, predictors)]
    return Drifts(predictors, unknown, of("response").get(data.response), of("score"))


def _is_described(pair: Pair, name: str, drifts: dict[str, Drift]) -> bool:
    """By its own drift or, for a product or a spline, by that of what it is made of."""
    if name in drifts or (term := pair.later.data.terms.get(name)) is None:
        return name in drifts
    terms = pair.later.data.terms
    sources = {
        source for part in drifts for source in (terms[part].sources if part in terms else [part])
    }
    return sources >= set(term.sources)


def homogeneity_p(bins: Binned) -> float:
    """Of Pearson's test that the two sets of shares are the same."""
    pooled = bins.rows @ bins.shares / bins.rows.sum()
    statistic = np.sum(np.diff(bins.shares, axis=0) ** 2 / pooled) / np.sum(bins.noise / bins.rows)
    return float(special.chdtrc(len(pooled) - 1, statistic)) if len(pooled) > 1 else 1.0


def _drift(bins: Binned, p: float) -> Drift:
    # An empty bin would make the index infinite, so it is given half a row.
    half_a_row = np.minimum(0.5 / bins.rows[:, None], bins.shares.max(axis=0))
    earlier, later = np.where(bins.shares > 0, bins.shares, half_a_row)
    psi = float((later - earlier) @ np.log(later / earlier))
    return Drift(
        psi=psi,
        p_adjusted=p,
        beyond_chance=p < DRIFT_CHANCE,
        drifted=p < DRIFT_CHANCE and psi >= LEAST_DRIFT,
        bins=bins.labels,
        earlier=bins.shares[0].tolist(),
        later=bins.shares[1].tolist(),
    )

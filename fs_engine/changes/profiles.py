"""A result's population: as it was stored, or else from its plotted rows."""

import numpy as np

from fs_engine.design.levels import Encoding
from fs_engine.design.population import Profiler
from fs_engine.result import Result
from fs_engine.result.population import Population, Profile


def population_of(result: Result) -> Population:
    """Version 0.1.0 stored none. Its points favour outliers, which the weights undo."""
    if result.population:
        return result.population
    points, flagged = result.points, {row for own in result.models for row in own.outliers.rows}
    is_flagged = np.isin(points.row, list(flagged)).astype(np.int64)
    in_all = np.array([result.data.rows_used - len(flagged), len(flagged)])
    profiler = Profiler(in_all[is_flagged] / np.bincount(is_flagged)[is_flagged])
    numbers = {name: np.array(own, np.float64) for name, own in points.values.items()}
    variables = {name: profiler.of_number(own) for name, own in numbers.items()}
    for name, own in points.levels.items():
        levels, codes = np.unique(own, return_inverse=True)
        variables[name] = profiler.of_category(Encoding(tuple(levels.tolist()), codes))
    residuals = (np.array(own.point_rows.residual, np.float64) for own in result.models)
    scores = [profiler.of_score(numbers[result.data.response] - own) for own in residuals]
    return Population(variables=variables, scores=scores)


def complement(profile: Profile) -> Profile:
    """Of 1 less the value: the chance of the other event."""
    return Profile(
        effective_rows=profile.effective_rows,
        values=[1 - own for own in reversed(profile.values)],
        below=[1 - own for own in reversed(profile.up_to)],
        up_to=[1 - own for own in reversed(profile.below)],
    )


def share_of_variance(score: Profile, response: Profile) -> float:
    """Roughly the R²: the weight between two stored values is put at their middle."""

    def variance(own: Profile) -> float:
        middles = np.convolve(np.repeat(own.values, 2), [0.5, 0.5], "valid")
        shares = np.diff(np.column_stack([own.below, own.up_to]).ravel()).clip(0)
        return float(shares @ (middles - shares @ middles) ** 2)

    return variance(score) / (variance(response) or np.inf)

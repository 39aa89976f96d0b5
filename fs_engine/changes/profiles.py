"""What follows from the profile of a variable."""

import numpy as np

from fs_engine.result.population import Profile


def complement(profile: Profile) -> Profile:
    """Of 1 less the value: the chance of the other event."""
    return Profile(
        effective_rows=profile.effective_rows,
        values=[1 - value for value in reversed(profile.values)],
        below=[1 - share for share in reversed(profile.up_to)],
        up_to=[1 - share for share in reversed(profile.below)],
    )


def share_of_variance(score: Profile, response: Profile) -> float:
    """Roughly the R²: the weight between two stored values is put at their middle."""

    def variance(profile: Profile) -> float:
        middles = np.convolve(np.repeat(profile.values, 2), [0.5, 0.5], "valid")
        shares = np.diff(np.column_stack([profile.below, profile.up_to]).ravel()).clip(0)
        return float(shares @ (middles - shares @ middles) ** 2)

    return variance(score) / (variance(response) or np.inf)

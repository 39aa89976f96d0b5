"""The families of models, and the one place that maps a spec to its family."""

from fs_engine.families.base import Family
from fs_engine.families.linear import LinearFamily
from fs_engine.spec.models import ModelSpec


def family_of(model: ModelSpec | object) -> Family:
    """The family for an entry of a spec's `models`, or for a scikit-learn regressor."""
    return LinearFamily()

"""The families of models, and the one place that maps a spec to its family.

A family is imported when it is asked for, so that a linear search does not load scikit-learn.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from fs_engine.errors import InputError
from fs_engine.spec import parse
from fs_engine.spec.models import (
    EstimatorSpec,
    FixedSpec,
    LinearSpec,
    ModelSpec,
    NeuralSpec,
    RegressorOptions,
)

if TYPE_CHECKING:
    from fs_engine.distributions import Distribution
    from fs_engine.families.base import Family


def family_of(
    model: ModelSpec | object,
    X: Any = None,
    deleted: tuple[int, float] | None = None,
    distribution: "Distribution | None" = None,
) -> "Family":
    """The family for an entry of a spec's `models`, or for a scikit-learn regressor.

    Such a regressor gets its data laid out like the caller's `X`: see `Layout`.
    Raises InputError for an unknown estimator, or for parameters that it refuses.
    """
    if isinstance(model, Mapping):
        model = parse(TypeAdapter(ModelSpec), model)
    if isinstance(model, FixedSpec):
        raise InputError("A fixed model needs a table's columns: give it to `analyse`.", "models")
    if distribution and not distribution.is_normal:
        from fs_engine.families.glm.family import GlmFamily

        if model is None or isinstance(model, LinearSpec):
            return GlmFamily(distribution)
        raise InputError(
            f"Only the linear model takes the distribution {distribution.name}.", "models"
        )
    if model is None or isinstance(model, LinearSpec):
        from fs_engine.families.linear.family import LinearFamily

        return LinearFamily()
    if isinstance(model, NeuralSpec):
        from fs_engine.families.neural.family import NeuralFamily

        return NeuralFamily(model)

    from fs_engine.families.base import Family
    from fs_engine.families.estimator.family import EstimatorFamily, Layout, NamedFamily
    from fs_engine.families.listing import entry_named

    if not isinstance(model, EstimatorSpec):
        layout = Layout(X.columns if hasattr(X, "iloc") and X.ndim == 2 else None, deleted)
        return EstimatorFamily(model, RegressorOptions(), layout)
    entry = entry_named(model.estimator)
    if isinstance(entry.build, type) and issubclass(entry.build, Family):
        return entry.build(model, **entry.checked(model.params))
    family = NamedFamily(entry, model.params, model)
    family.rehearse()
    return family


def refitted(model: ModelSpec) -> ModelSpec:
    """The model whose fits do the work: for a fixed one, the linear model that recalibrates it."""
    return LinearSpec() if isinstance(model, FixedSpec) else model

"""The models that a request can name, and the bounds on their parameters.

A request carries names and plain values alone. An operator adds an estimator by installing a
package that has an `Entry` under the entry point group `fwdsearch.estimators`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points
from inspect import getdoc
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from fs_engine.errors import InputError
from fs_engine.spec.models import LinearSpec, NeuralSpec

ENTRY_POINT_GROUP = "fwdsearch.estimators"

Settings = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """An estimator that can be asked for by name. It is given standardised data."""

    name: str
    build: Callable[..., Any]
    """Makes the regressor from its parameters, as keywords: usually its class."""
    parameters: type[BaseModel]
    """A model whose fields are the parameters, with their bounds and defaults."""
    seconds: Callable[[Settings, int, int], float] | None = None
    """Estimated time of a fit, from the parameters and the numbers of rows and columns."""
    memory: Callable[[Settings, int, int], int] | None = None
    """Estimated bytes of a fit, likewise."""
    weights: Callable[[Settings, int], int] | None = None
    """For a network: its size, from the parameters and the number of columns."""
    grows: bool = False
    """Whether raising `n_estimators` under `warm_start` gives the same fit as one call."""

    def checked(self, params: Mapping[str, Any]) -> Settings:
        """The parameters with their defaults filled in."""
        known = list(self.parameters.model_fields)
        for name in params:
            if name not in known:
                message = f"{self.name} has no parameter {name!r} here. It takes"
                raise InputError(f"{message} {', '.join(known) or 'none'}.", "models")
        try:
            return self.parameters.model_validate(params).model_dump()
        except ValidationError as error:
            faults = "; ".join(
                ": ".join([*map(str, fault["loc"][:1]), fault["msg"]]) for fault in error.errors()
            )
            raise InputError(f"{self.name} refuses its parameters. {faults}", "models") from None


class ModelListing(BaseModel):
    """A model that a spec can ask for."""

    kind: Literal["linear", "neural", "estimator"]
    estimator: str | None = None
    """For the kind `estimator`: the name to ask for."""
    description: str
    parameters: dict[str, dict[str, Any]]
    """The JSON Schema of each parameter. An estimator's go under `params`."""


@cache
def _entries() -> dict[str, Entry]:
    from fs_engine.families.sklearn_entries import ENTRIES

    added = [point.load() for point in entry_points(group=ENTRY_POINT_GROUP)]
    if not all(isinstance(entry, Entry) for entry in added):
        raise TypeError(f"every entry point in {ENTRY_POINT_GROUP} must be a catalogue Entry")
    return {entry.name: entry for entry in (*ENTRIES, *added)}


def entry_named(name: str) -> Entry:
    entries = _entries()
    if name not in entries:
        close = get_close_matches(name, entries, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        message = f"There is no estimator {name!r}. {hint}The estimators are {', '.join(entries)}."
        raise InputError(message, "models")
    return entries[name]


def _listing(options: type[BaseModel], **identity: Any) -> ModelListing:
    parameters = options.model_json_schema().get("properties", {})
    for common in ("kind", "name") if "estimator" not in identity else ():
        del parameters[common]
    description = getdoc(options) if options.__doc__ else identity["estimator"]
    return ModelListing(description=description, parameters=parameters, **identity)


def catalogue() -> list[ModelListing]:
    """Every kind of model, and every estimator."""
    return [
        _listing(LinearSpec, kind="linear"),
        _listing(NeuralSpec, kind="neural"),
        *(
            _listing(entry.parameters, kind="estimator", estimator=name)
            for name, entry in _entries().items()
        ),
    ]

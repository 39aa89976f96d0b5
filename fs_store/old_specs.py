"""The specs that searches were stored with. Each spells out the defaults of its release."""

from typing import Any

from pydantic_core import from_json

from fs_engine.spec import Spec, parse_spec

_FOLDS_OF_FIRST_RELEASE = 5


def with_old_defaults(stored: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 had no distribution but the normal, and so no field for it."""
    return {"distribution": "normal"} | stored


def was_stored_as(spec: Spec, stored: str) -> bool:
    """Whether the release that stored a spec would have made just that of this one."""
    fields: dict[str, Any] = from_json(stored)
    asked = spec.model_dump(mode="json")
    if "distribution" not in fields:  # Release 0.1.0.
        for model, dumped in zip(spec.models, asked["models"], strict=True):
            if "folds" in dumped.keys() - model.model_fields_set:
                dumped["folds"] = _FOLDS_OF_FIRST_RELEASE
    return asked == parse_spec(fields).model_dump(mode="json")

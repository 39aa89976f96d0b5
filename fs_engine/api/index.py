"""A DataFrame's unnamed index, as the spec's `id` or `time`."""

from collections.abc import Mapping
from typing import Any

from fs_engine.spec import Spec


def with_index_named(data: Any, spec: Spec | Mapping[str, Any]) -> Any:
    """An index of whole numbers becomes a column only once it has a name, and asking names it."""
    fields = dict(spec) if isinstance(spec, Spec | Mapping) else {}
    is_asked = "index" in (fields.get("id"), fields.get("time"))
    if is_asked and hasattr(data, "rename_axis") and list(data.index.names) == [None]:
        return data.rename_axis("index")
    return data

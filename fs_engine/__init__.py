"""The Forward Search: which rows of data do a model's conclusions rest on?

Names load on first use, so that importing the spec or an error costs no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fs_engine.errors import InputError

if TYPE_CHECKING:
    from fs_engine.api.analysis import analyse
    from fs_engine.api.arrays import deletion_t, forward_search
    from fs_engine.api.classifier import ForwardSearchClassifier
    from fs_engine.api.comparison import compare
    from fs_engine.api.regressor import ForwardSearchRegressor
    from fs_engine.api.result import Result
    from fs_engine.spec import Spec
    from fs_engine.tables import read_table

__all__ = [
    "ForwardSearchClassifier",
    "ForwardSearchRegressor",
    "InputError",
    "Result",
    "Spec",
    "analyse",
    "compare",
    "deletion_t",
    "forward_search",
    "read_table",
]

_MODULE_OF = {
    "ForwardSearchClassifier": "api.classifier",
    "ForwardSearchRegressor": "api.regressor",
    "Result": "api.result",
    "Spec": "spec",
    "analyse": "api.analysis",
    "compare": "api.comparison",
    "deletion_t": "api.arrays",
    "forward_search": "api.arrays",
    "read_table": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

"""A result's tables as DataFrames, its charts and its report, wherever it was computed."""

import os
from collections.abc import Mapping
from json import detect_encoding
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from fs_engine.errors import InputError
from fs_engine.result import Result

if TYPE_CHECKING:
    import pandas as pd

    from fs_engine.charts import Chart
    from fs_engine.report import Table

_Item = TypeVar("_Item")
FilePath = str | os.PathLike[str]

# The report leaves these out when they have no rows, but a program must not fail on clean data.
_COLUMNS_WHEN_EMPTY = {
    "outliers": ["Row", "Id", "Time", "Scaled residual", "Entry step"],
    "responsible": ["Predictor", "Row", "Id", "Time", "Actual", "Fitted", "Share of total"],
    "rows-set-aside": ["Row", "Id", "Reason"],
    "columns-left-out": ["Column", "Reason"],
}


class Analysis:
    """Wraps what `fs_engine.analyse` returned, or the path of a result saved as JSON."""

    def __init__(self, source: Result | FilePath) -> None:
        self._result = source if isinstance(source, Result) else _read_result(source)

    def result(self, *, all_rows: bool = False) -> Result:
        return self._result

    def table(self, name: str, model: str | None = None) -> "pd.DataFrame":
        """A DataFrame at full precision, such as `verdicts`, `outliers` or `rows`, of the named
        model or else of the first. A list of rows or columns is empty when there are none."""
        import pandas as pd

        from fs_engine.report import tables_of

        result = self.result()
        if name == "rows":
            result = self.result(all_rows=True)
        tables = _of_model(tables_of(result), result, model)
        if name in _COLUMNS_WHEN_EMPTY and name not in tables:
            spec = result.provenance.spec
            absent = {"Id": spec.id is None, "Time": spec.time is None}
            return pd.DataFrame(columns=[c for c in _COLUMNS_WHEN_EMPTY[name] if not absent.get(c)])
        return _frame(_named(tables, name, "table"))

    def chart(self, name: str, model: str | None = None) -> "Chart":
        """Such as `deletion-t`. It displays in a notebook, and has `png()` and `vega_lite()`."""
        from fs_engine.charts import charts_of

        return _named(_of_model(charts_of(self.result()), self.result(), model), name, "chart")

    def table_names(self, model: str | None = None) -> list[str]:
        """Those that this result has."""
        from fs_engine.report import tables_of

        return list(_of_model(tables_of(self.result()), self.result(), model))

    def chart_names(self, model: str | None = None) -> list[str]:
        """Those that this result has."""
        from fs_engine.charts import charts_of

        return list(_of_model(charts_of(self.result()), self.result(), model))

    def save_report(self, path: FilePath) -> Path:
        """One HTML file that works offline."""
        return _write(path, self._report())

    def save_result(self, path: FilePath) -> Path:
        """As JSON, with every row."""
        return _write(path, self.result(all_rows=True).model_dump_json().encode())

    def _report(self) -> bytes:
        from fs_engine.report import render_report

        return render_report(self.result()).encode()


Source = Analysis | Result | FilePath
"""A `Search`, what `fs_engine.analyse` returned, or the path of a result saved as JSON."""


def analysis_of(source: Source) -> Analysis:
    return source if isinstance(source, Analysis) else Analysis(source)


def _frame(table: "Table") -> "pd.DataFrame":
    import pandas as pd

    columns: dict[int, Any] = {
        at: pd.Series(column.values, dtype=float if _is_undefined(column.values) else None)
        for at, column in enumerate(table.contents)
    }
    # By position, because a column of the user's may share its name with one of the table's.
    return pd.DataFrame(columns).set_axis(table.columns, axis="columns")


def _is_undefined(values: Any) -> bool:
    return all(value is None for value in values)


def _of_model(by_key: Mapping[str, _Item], result: Result, model: str | None) -> dict[str, _Item]:
    """Without the other models' items, and with this one's under their short names."""
    names = [each.name for each in result.models]
    if model is not None and model not in names:
        raise InputError(f"There is no model {model!r}. The models are {names}.", "model")
    prefix = f"model-{0 if model is None else names.index(model)}-"
    return {
        key.removeprefix(prefix): item
        for key, item in by_key.items()
        if key.startswith(prefix) or not key.startswith("model-")
    }


def _named(items: Mapping[str, _Item], name: str, noun: str) -> _Item:
    if name not in items:
        raise InputError(f"This result has no {noun} {name!r}. It has: {', '.join(items)}.")
    return items[name]


def _read_result(path: FilePath) -> Result:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a result or the path of its JSON, not a {type(path).__name__}.")
    try:
        return Result.model_validate_json(_text_of(Path(path).expanduser().read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read the result {path}: {error.strerror}.") from None
    except (ValidationError, UnicodeError):
        raise InputError(
            f"{path} is not a whole fwdsearch result, such as `fwdsearch run --json` prints."
        ) from None


def _text_of(content: bytes) -> str:
    return content.decode(detect_encoding(content))  # PowerShell's `>` writes UTF-16.


def _write(path: FilePath, content: bytes) -> Path:
    target = Path(path).expanduser()
    try:
        target.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return target

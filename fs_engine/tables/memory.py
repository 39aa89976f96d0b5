"""Data that is already in memory: columns, rows and data frames."""

import io
import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.cells import Cells, RawColumn
from fs_engine.tables.dates import in_days
from fs_engine.tables.limits import ReadLimits
from fs_engine.text import quoted

INDEX = "it is the frame's index"
_NATIVE_DTYPES = {"f": "f8", "i": "i8", "u": "u8", "b": "?", "M": "M8[us]", "m": "m8[us]"}
_DTYPES = {int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean(), str: pl.String()}


def memory_cells(data: object, limits: ReadLimits) -> Cells:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return polars_cells(data.lazy().collect(), limits)
    if _is_pandas(data) and hasattr(data, "columns"):
        return _pandas_cells(data, limits)
    if isinstance(data, Mapping):
        return column_cells(data, limits)
    if isinstance(data, list | tuple):
        return row_cells(data, limits)
    raise InputError(
        f"A {type(data).__name__} is not a table. Give a DataFrame, a dict of columns, "
        "a list of rows as dicts, or what read_table returns for a file."
    )


def polars_cells(frame: pl.DataFrame, limits: ReadLimits) -> Cells:
    limits.check_shape(*frame.shape)
    columns = [_from_polars(column.name, column) for column in frame]
    # Text that is stored once and repeated in many rows is far larger once it is worked on.
    texts = [column.values for column in columns if column.values.dtype == pl.String]
    limits.check_unpacked(sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in texts))
    return Cells(columns, point_is_usual=True)


def column_cells(columns: Mapping[Any, Any], limits: ReadLimits) -> Cells:
    lengths = {}
    for name, values in columns.items():
        is_list = isinstance(values, Collection) and not isinstance(values, str | Mapping | set)
        if not (is_list or isinstance(values, pl.Series)) or getattr(values, "ndim", 1) != 1:
            raise InputError(f"Column {quoted(name)} is not a list of values.")
        lengths[len(values)] = name
    if len(lengths) > 1:
        sizes = [f"{quoted(name)} has {length:,} values" for length, name in lengths.items()]
        raise InputError(f"The columns differ in length: {sizes[0]} and {sizes[1]}.")
    limits.check_shape(max(lengths, default=0), len(columns))
    return Cells([_column(str(n), values) for n, values in columns.items()], point_is_usual=True)


def row_cells(rows: Sequence[Any], limits: ReadLimits) -> Cells:
    limits.check_shape(len(rows), 0)
    for index, row in enumerate(rows):
        if not isinstance(row, dict | Mapping):
            raise InputError(f"Row {index} is not an object of names and values.")
    names = dict.fromkeys(chain.from_iterable(rows))
    limits.check_shape(len(rows), len(names))
    return column_cells({name: [row.get(name) for row in rows] for name in names}, limits)


def list_cells(names: Sequence[Any], rows: Sequence[Any], limits: ReadLimits) -> Cells:
    limits.check_shape(len(rows), len(names))
    if names and not any(isinstance(name, str) for name in names):
        raise InputError("Rows given as lists need the names of the columns as their first list.")
    for index, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(names):
            raise InputError(f"Row {index} is not a list of {len(names)} values, one a column.")
    columns = [_from_list(str(name), [row[at] for row in rows]) for at, name in enumerate(names)]
    return Cells(columns, point_is_usual=True)


def _is_pandas(data: object) -> bool:
    return any(base.__module__.partition(".")[0] == "pandas" for base in type(data).__mro__)


def _pandas_cells(frame: Any, limits: ReadLimits) -> Cells:
    limits.check_shape(*frame.shape)
    names = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    columns = [_column(name, frame.iloc[:, at]) for at, name in enumerate(names)]
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series()
        name = "index" if label is None else str(label)
        if name not in names and (label is not None or values.dtype.kind not in "iu"):
            columns.append(_column(name, values))
            columns[-1].not_a_predictor = INDEX
    return Cells(columns, point_is_usual=True)


def _column(name: str, values: Any) -> RawColumn:
    if isinstance(values, pl.Series):
        return _from_polars(name, values)
    if _is_pandas(values):
        if getattr(values.dtype, "tz", None) and hasattr(values, "dt"):
            midnight = (values.dt.normalize() == values) | values.isna()
            values = values.dt.tz_localize(None) if midnight.all() else values.dt.tz_convert(None)
        if not isinstance(values.dtype, np.dtype) or values.dtype.kind == "O":
            is_gap = np.asarray(values.isna()).tolist()
            cells = [None if gap else cell for cell, gap in zip(values, is_gap, strict=True)]
            if values.dtype.name.startswith("period"):  # A week is written as its two ends.
                cells = [cell and str(cell).partition("/")[0] for cell in cells]
            column = _from_list(name, cells)
            if values.dtype.name == "category":
                return RawColumn(name, column.values.cast(pl.String), is_category=True)
            return column
        values = values.to_numpy()
    if type(values) is np.ndarray and (native := _NATIVE_DTYPES.get(values.dtype.kind)):
        return _from_polars(name, pl.Series(values.astype(native)))
    return _from_list(name, values.tolist() if isinstance(values, np.ndarray) else list(values))


def _from_polars(name: str, values: pl.Series) -> RawColumn:
    dtype = values.dtype
    if isinstance(dtype, pl.BaseExtension):
        import pandas as pd  # Its periods and intervals, which only its own reader restores.

        values.to_frame("values").write_parquet(saved := io.BytesIO())
        return _column(name, pd.read_parquet(saved)["values"])
    if dtype.is_nested() or dtype == pl.Binary:
        return _unusable(name, len(values))
    if dtype == pl.Object:
        return _from_list(name, values.to_list())
    if dtype in (pl.Categorical, pl.Enum):
        return RawColumn(name, values.cast(pl.String), is_category=True)
    if dtype == pl.Duration:
        return RawColumn(name, in_days(values))
    if dtype.is_float() or dtype.is_decimal():
        return RawColumn(name, values.cast(pl.Float64))
    if dtype.is_integer():
        whole = values.cast(pl.Int64, strict=False)
        fits = whole.null_count() == values.null_count()
        return RawColumn(name, whole if fits else values.cast(pl.String))
    is_kept = dtype in (pl.Boolean, pl.Date, pl.Datetime)
    return RawColumn(name, values if is_kept else values.cast(pl.String))


def _from_list(name: str, values: list[Any]) -> RawColumn:
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, Collection) and not issubclass(kind, str) for kind in types):
        return _unusable(name, len(values))
    types = {float} if types == {int, float} else types
    if len(types) == 1 and (dtype := _DTYPES.get(types.pop())) is not None:
        with suppress(OverflowError, TypeError, UnicodeError):
            return RawColumn(name, pl.Series(values, dtype=dtype))
    text = pl.Series([_as_text(value) for value in values], dtype=pl.String)
    stored = pl.Series([isinstance(v, numbers.Real | Decimal) for v in values], dtype=pl.Boolean)
    return RawColumn(name, text, text.cast(pl.Float64, strict=False).set(~stored, None))


def _as_text(value: object) -> str | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return str(value).encode(errors="replace").decode()


def _unusable(name: str, length: int) -> RawColumn:
    nothing = pl.repeat(None, length, dtype=pl.String, eager=True)
    return RawColumn(name, nothing, not_a_predictor="it holds lists or objects")

"""JSON: rows, columns, JSON Lines and the layouts that pandas writes."""

import json
import re
from typing import Any

import numpy as np

from fs_engine.errors import InputError
from fs_engine.tables.cells import Cells
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.memory import column_cells, list_cells, row_cells

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NOT_SPACE = re.compile(r"\S")
_BLOCK_BYTES = 2**20  # Bounds the memory that counting brackets takes.


def read_json(content: bytes, limits: ReadLimits) -> Cells:
    check_structure(content, limits)
    try:
        return _cells(_parse(content.decode()), limits)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"The file is not valid JSON at {place}: {error.msg}.") from None


def check_structure(content: bytes, limits: ReadLimits) -> None:
    """Hold the text to the limits before a parser turns it into objects many times its size."""
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    opened = np.zeros(limits.max_json_depth + 1, np.int64)
    depth, in_text = 0, False
    for start in range(0, len(marks), _BLOCK_BYTES):
        block = marks[start : start + _BLOCK_BYTES]
        is_quote = block == ord('"')
        quoted = np.logical_xor.accumulate(is_quote) ^ in_text
        opens = np.isin(block[~(quoted | is_quote)], list(b"[{"))
        depths = depth + np.cumsum(np.append(0, np.where(opens, 1, -1)))
        if depths.max() > limits.max_json_depth:
            raise InputError(
                f"The JSON is nested deeper than the limit of {limits.max_json_depth} levels."
            )
        opened += np.bincount(depths[1:][opens].clip(0), minlength=len(opened))
        limits.check_shape(int(opened.max()) - limits.max_columns, 0)
        depth, in_text = int(depths[-1]), bool(quoted[-1])
    limits.check_unpacked(8 * content.count(b","))


def _parse(text: str) -> Any:
    """One document, or a list of the documents that follow each other."""
    # Longer whole numbers do not fit 64 bits.
    decoder = json.JSONDecoder(strict=False, parse_int=lambda n: int(n) if len(n) < 19 else n)
    documents, position = [], 0
    while start := _NOT_SPACE.search(text, position):
        document, position = decoder.raw_decode(text, start.start())
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def _cells(document: Any, limits: ReadLimits) -> Cells:
    if isinstance(document, list):
        if document and isinstance(document[0], list):
            return list_cells(document[0], document[1:], limits)
        return row_cells(document, limits)
    if isinstance(document, dict) and document:
        names, rows = document.get("columns"), document.get("data", document.get("rows"))
        if isinstance(names, list) and isinstance(rows, list) and rows and type(rows[0]) is list:
            return list_cells(names, rows, limits)
        tables = [value for value in document.values() if _is_table(value)]
        if len(tables) == 1 and not _is_table(document):
            return _cells(tables[0], limits)
        if all(isinstance(value, dict) for value in document.values()):
            return _keyed_cells(document, limits)
        if not tables or _is_table(document):
            return column_cells(document, limits)
    raise InputError(
        'The JSON does not hold one table. Give a list of rows, [{"x": 1, "y": 2}, ...], '
        'or columns, {"x": [1, ...], "y": [2, ...]}.'
    )


def _is_table(value: Any) -> bool:
    """A list of rows, or several columns of one length."""
    if isinstance(value, dict):
        lengths = {len(column) if isinstance(column, list) else 0 for column in value.values()}
        return len(value) > 1 and len(lengths) == 1 and 0 not in lengths
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _keyed_cells(document: dict[str, dict[str, Any]], limits: ReadLimits) -> Cells:
    """Objects in an object. A regression has more rows than columns, which tells them apart."""
    inner = list(dict.fromkeys(key for entries in document.values() for key in entries))
    if len(document) > len(inner):
        return row_cells(list(document.values()), limits)
    limits.check_shape(len(inner), len(document))
    columns = {name: [entries.get(key) for key in inner] for name, entries in document.items()}
    return column_cells(columns, limits)

"""A user's data as a file to send."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from fs_engine.errors import InputError

_ROWS_A_GROUP = 2**17


@contextmanager
def file_of(data: Any) -> Iterator[BinaryIO]:
    """A file that can be sent in pieces, and sent again from its start."""
    with ExitStack() as opened:
        if isinstance(data, str | os.PathLike):
            data = opened.enter_context(_open(data))
            if data.seekable():
                yield data
                return
        copy = opened.enter_context(TemporaryFile())
        if isinstance(data, bytes | bytearray):
            copy.write(data)
        elif isinstance(data, io.TextIOBase):
            copy.write(data.read().encode())
        elif callable(getattr(type(data), "read", None)):
            copyfileobj(data, copy)
        else:
            _write_parquet(data, copy)
        copy.seek(0)
        yield copy


def _open(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        return open(os.path.expanduser(path), "rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _write_parquet(data: Any, file: BinaryIO) -> None:
    """The engine settles each column first, so the service reads what `analyse` would."""
    import polars as pl

    from fs_engine.tables import Table, as_table

    if isinstance(data, Table):
        raise InputError("Give the file's path: the service reads it, and records its hash.")
    table = as_table(data, missing=[])  # The service finds the codes for gaps, and says so.
    columns = table.profile.columns
    # As categories, levels such as "1" and "2" stay text.
    words = {each.name: pl.Categorical for each in columns if each.type == "text" and not each.note}
    index = [
        each.name
        for each in columns
        if each.name in table.reading.not_predictors and each.type != "empty"
    ]
    # In one piece, so that the file's hash does not depend on how the frame was put together.
    frame = table.frame.cast(words).rechunk()  # type: ignore[arg-type]
    frame.write_parquet(
        file,
        compression="lz4",
        row_group_size=_ROWS_A_GROUP,
        metadata={"pandas": json.dumps({"index_columns": index})},
    )

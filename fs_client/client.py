"""The way in to a running service."""

import os
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from pydantic_core import PydanticSerializationError, to_json

from fs_client.errors import Refused, ServiceError
from fs_client.progress import Progress
from fs_client.records import Dataset, State, Status, StatusPage
from fs_client.search import Search, once_only, path_of
from fs_client.transport import Transport
from fs_client.uploads import file_of
from fs_engine.api.index import with_index_named
from fs_engine.errors import InputError
from fs_engine.spec import Spec
from fs_engine.text import printable

SpecFields = Spec | Mapping[str, Any] | None


class Client:
    """A connection to a running service.

    Parameters
    ----------
    url : the service's address, such as "http://localhost:8000".
    key : from `fwdsearch keys create`. A local server that has never had a key needs none.
    timeout : the seconds for which the service may stay silent.
    retry_seconds : how long a call is tried again.
    verify : whether to check the TLS certificate, or an `ssl.SSLContext` to check it with.
    """

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        timeout: float = 300,
        retry_seconds: float = 60,
        verify: ssl.SSLContext | bool = True,
    ) -> None:
        self._transport = Transport(url, key, timeout, retry_seconds, verify)

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def analyse(
        self, data: Any, spec: SpecFields = None, *, progress: Progress = None, **options: Any
    ) -> Search:
        """`submit`, then wait. Interrupting the wait cancels the search.

        `progress` is that of `Search.wait`. `data`, `spec` and `options` are those of `submit`.
        """
        search = self.submit(data, spec, **options)
        with search.cancelled_if_interrupted():
            return search.wait(progress=progress)

    def submit(
        self,
        data: Any,
        spec: SpecFields = None,
        *,
        sheet: str | None = None,
        decimal: str | None = None,
        missing: Sequence[str | float] | None = None,
        header: int | None = None,
        table: int | None = None,
        **fields: Any,
    ) -> Search:
        """Starts a search. `data` is a `Dataset`, or anything that `upload` takes.

        Keywords such as `response="price"` are fields of the spec, and override those of `spec`.
        `sheet`, `decimal`, `missing`, `header` and `table` are those of `fs_engine.read_table`.
        """
        asked = {**dict(spec or {}), **fields}
        _body(asked, "")  # A spec that cannot be sent must not cost an upload.
        reading: dict[str, Any] = {
            "sheet": sheet,
            "decimal": decimal,
            "missing": missing,
            "header": header,
            "table": table,
        }
        if isinstance(data, Dataset):
            if given := [name for name, value in reading.items() if value is not None]:
                raise InputError(f"The dataset has been read: give `{given[0]}` to upload.")
            return self._start(asked, data)
        dataset = self.upload(with_index_named(data, asked), **reading)
        try:
            return self._start(asked, dataset)
        except ServiceError as error:
            # The caller never learns its id. The service keeps a dataset that a search does use.
            if isinstance(error, Refused) or error.status == 429:
                with suppress(ServiceError):
                    self.delete_dataset(dataset)
            raise

    def upload(
        self,
        data: Any,
        *,
        sheet: str | None = None,
        decimal: str | None = None,
        missing: Sequence[str | float] | None = None,
        header: int | None = None,
        table: int | None = None,
    ) -> Dataset:
        """A path, an open file, bytes, a pandas or Polars DataFrame, columns or rows.

        Give the `Dataset` to any number of searches. Its `columns` show how each was understood.
        The keywords are those of `fs_engine.read_table`.
        """
        # An empty list would be no parameter at all, and so clear nothing.
        codes = None if missing is None else missing if len(missing) else ""
        is_path = isinstance(data, str | os.PathLike)
        with file_of(data) as file:
            return self._transport.read(
                Dataset,
                "POST",
                "/datasets",
                params={
                    "sheet": sheet,
                    "decimal": decimal,
                    "missing": codes,
                    "header": header,
                    "table": table,
                    "file_name": printable(os.path.basename(data), 250) if is_path else None,
                },
                headers=once_only() | {"Content-Type": "application/octet-stream"},
                content=file,
            )

    def dataset(self, dataset_id: str) -> Dataset:
        """An earlier upload."""
        return self._transport.read(Dataset, "GET", path_of("datasets", dataset_id))

    def delete_dataset(self, dataset: Dataset | str, *, searches: bool = False) -> None:
        """For good. It is refused while the dataset has searches, unless they are to go too."""
        path = path_of("datasets", dataset if isinstance(dataset, str) else dataset.id)
        self._transport.call("DELETE", path, params={"cascade": searches})

    def search(self, search_id: str) -> Search:
        """An earlier search."""
        status = self._transport.read(Status, "GET", path_of("searches", search_id))
        return Search(self._transport, status)

    def searches(
        self, *, status: State | None = None, labels: Mapping[str, str] | None = None
    ) -> Iterator[Search]:
        """Newest first: those with this status and all of these labels."""
        wanted = [f"{key}:{value}" for key, value in (labels or {}).items()]
        cursor = None
        while True:
            asked = {"status": status, "label": wanted, "cursor": cursor}
            page = self._transport.read(StatusPage, "GET", "/searches", params=asked)
            yield from (Search(self._transport, each) for each in page.items)
            if (cursor := page.next_cursor) is None:
                return

    def _start(self, spec: Mapping[str, Any], dataset: Dataset) -> Search:
        headers = once_only() | {"Content-Type": "application/json"}
        status = self._transport.read(
            Status, "POST", "/searches", headers=headers, content=_body(spec, dataset.id)
        )
        return Search(self._transport, status)


def _body(spec: Mapping[str, Any], dataset_id: str) -> bytes:
    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and a frame's columns.
            return value.tolist()
        raise TypeError(f"it holds a {type(value).__name__}")

    try:
        return to_json({**spec, "dataset": {"id": dataset_id}}, by_alias=True, fallback=plain)
    except (TypeError, PydanticSerializationError) as error:
        raise InputError(f"The spec cannot be sent as JSON: {error}.") from None

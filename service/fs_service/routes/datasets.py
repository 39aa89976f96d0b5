"""Upload, list and delete datasets."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response

from fs_engine.errors import InputError
from fs_service.dependencies import (
    Cursor,
    IdempotencyKey,
    PageSize,
    TheCaller,
    TheDatabase,
    project_router,
    runtime_of,
)
from fs_service.intake import Intake
from fs_service.problems import problems
from fs_service.uploads import file_of
from fs_store import datasets, deletion
from fs_store.datasets import Dataset
from fs_store.paging import Page

router = project_router("datasets")

_FILE = {"type": "string", "format": "binary"}
_BODY: dict[str, Any] = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "application/octet-stream": {"schema": _FILE},
    },
}


@router.post(
    "/datasets",
    status_code=201,
    responses=problems(400, 413),
    openapi_extra={"requestBody": _BODY},
)
async def upload_dataset(
    request: Request,
    response: Response,
    caller: TheCaller,
    key: IdempotencyKey = None,
    sheet: Annotated[str | None, Query(description="The workbook's sheet to read.")] = None,
    decimal: Annotated[
        Literal[".", ","] | None, Query(description="Needed only where the file is ambiguous.")
    ] = None,
) -> Dataset:
    """A CSV, Excel, Parquet or JSON file, as the form's `file` or as the whole body."""
    runtime = runtime_of(request)
    async with file_of(request, runtime.database.settings.max_body_bytes) as (file, fields):
        options: dict[str, Any] = {"sheet": sheet, "decimal": decimal} | fields
        if len(options) > 2 or options["decimal"] not in (None, ".", ","):
            raise InputError("Beside `file`, the form may have `sheet`, and `decimal` (. or ,).")
        upload = partial(Intake(runtime.database, caller, key).upload, **options)
        dataset = await runtime.offload.run(caller.project, upload, file)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
def list_datasets(
    database: TheDatabase, caller: TheCaller, cursor: Cursor = None, limit: PageSize = 50
) -> Page[Dataset]:
    """Newest first."""
    return datasets.page(database, caller.project, cursor, limit)


@router.get("/datasets/{dataset_id}", responses=problems(404))
def get_dataset(database: TheDatabase, caller: TheCaller, dataset_id: str) -> Dataset:
    with database.read() as connection:
        return datasets.describe(datasets.find(connection, caller.project, dataset_id))


@router.delete("/datasets/{dataset_id}", status_code=204, responses=problems(404, 409))
def delete_dataset(
    database: TheDatabase,
    caller: TheCaller,
    dataset_id: str,
    cascade: Annotated[bool, Query(description="Delete the dataset's searches too.")] = False,
) -> None:
    """Removes the data for good. Results quote their data, so its searches must go as well."""
    deletion.delete_dataset(database, caller, dataset_id, cascade=cascade)

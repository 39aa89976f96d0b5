"""Lists in pages, newest first. Rows added meanwhile neither shift nor repeat a page."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Row, Select

from fs_store.database import Database

Item = TypeVar("Item", bound=BaseModel)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="The next page's `cursor`. Null on the last page.")


def read_page(
    database: Database, query: Select[Any], cursor: str | None, limit: int
) -> tuple[list[Row[Any]], str | None]:
    identifier = query.selected_columns.id
    if cursor:
        query = query.where(identifier < cursor)
    with database.read() as connection:
        rows = list(connection.execute(query.order_by(identifier.desc()).limit(limit + 1)))
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None

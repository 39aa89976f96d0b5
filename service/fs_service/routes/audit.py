"""The audit trail."""

from typing import Annotated

from fastapi import Query

from fs_service.dependencies import Cursor, PageSize, TheCaller, TheDatabase, project_router
from fs_store import audit
from fs_store.audit import AuditEvent
from fs_store.paging import Page

router = project_router("audit")


@router.get("/audit")
def list_audit_events(
    database: TheDatabase,
    caller: TheCaller,
    subject: Annotated[
        str | None, Query(pattern="^[0-9a-f]{1,32}$", description="The id of a search or dataset.")
    ] = None,
    cursor: Cursor = None,
    limit: PageSize = 50,
) -> Page[AuditEvent]:
    """Who uploaded, submitted, cancelled and deleted what in this project, newest first."""
    return audit.page(database, caller.project, subject, cursor, limit)

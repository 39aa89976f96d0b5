"""Projects: what keys belong to, and what workers are shared between."""

from sqlalchemy import Connection, insert, inspect, select

from fs_store.tables import project_turns, projects


def project_exists(connection: Connection, project: str) -> bool:
    return connection.scalar(select(projects).where(projects.c.name == project)) is not None


def ensure_project(connection: Connection, project: str) -> None:
    if not project_exists(connection, project):
        connection.execute(insert(projects).values(name=project))
        # A restored backup of schema 0001 has no turns until it is migrated.
        if inspect(connection).has_table(project_turns.name):
            connection.execute(insert(project_turns).values(project=project, served_at=0))


def lock_project(connection: Connection, project: str) -> None:
    """One change at a time in a project, which makes its quota and idempotency keys exact."""
    query = select(projects).where(projects.c.name == project)
    connection.execute(query.with_for_update(key_share=True))

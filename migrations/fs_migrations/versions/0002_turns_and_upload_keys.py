"""Projects take turns, an upload can have an idempotency key, and a dataset is deleted in steps."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "project_turns",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("served_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project"],
            ["projects.name"],
            name=op.f("project_turns_project_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("project", name=op.f("project_turns_pkey")),
    )
    op.execute("INSERT INTO project_turns (project, served_at) SELECT name, 0 FROM projects")
    op.add_column("datasets", sa.Column("idempotency_key", sa.Text()))
    op.add_column("datasets", sa.Column("request_sha256", sa.Text()))
    op.add_column(
        "datasets", sa.Column("deleted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index(
        op.f("datasets_project_idempotency_key_index"),
        "datasets",
        ["project", "idempotency_key"],
        unique=True,
    )
    op.create_index(op.f("datasets_deleted_index"), "datasets", ["deleted"])

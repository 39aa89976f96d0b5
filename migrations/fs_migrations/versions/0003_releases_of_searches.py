"""A search records its release and what its defaults came to, and a replay the original's."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("release", "expected_release", "planned_spec"):
        op.add_column("searches", sa.Column(name, sa.Text()))

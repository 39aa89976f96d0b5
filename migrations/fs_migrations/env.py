"""Alembic runs this with the connection that `fs_store.schema.migrate` opened."""

from alembic import context

from fs_store.tables import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
with context.begin_transaction():
    context.run_migrations()

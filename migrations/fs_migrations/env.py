"""Alembic runs this with the connection that `fs_store.schema.migrate` opened."""

from alembic import context

from fs_store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()

"""Commands for whoever runs the service. Each imports what it needs, so `--help` stays quick."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fs_engine.errors import InputError

if TYPE_CHECKING:
    from fs_store.database import Database
    from fs_store.settings import Settings

app = typer.Typer()
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
webhooks_app = typer.Typer(help="Choose where word of ended searches goes.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")
app.add_typer(webhooks_app, name="webhooks")


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve the HTTP API. Without FS_BROKER_URL it also runs the searches."""
    settings = _start_logging()
    from fs_worker.children import preload

    preload("fs_service.preloaded")  # Alongside this process's own imports.
    import_module("fs_service.preloaded")
    from fs_service import server
    from fs_worker.broker import broker_url
    from fs_worker.webhooks import trusted_authorities

    # Bad settings are found here, where they make one plain message.
    with _database():
        if not settings.embedded:
            broker_url(settings)
        trusted_authorities(settings)
    with suppress(KeyboardInterrupt):
        server.serve(settings, host, port)


@app.command()
def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="Tasks at a time. By default one a core.")
    ] = None,
    heartbeat_file: Annotated[
        Path | None, typer.Option(help="A file to touch every 5 seconds, for health checks.")
    ] = None,
) -> None:
    """Run searches from the queue at FS_BROKER_URL."""
    settings = _start_logging()
    from fs_worker.celery_worker import run_worker

    raise typer.Exit(run_worker(settings, concurrency, heartbeat_file))


@app.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to this release."""
    from fs_store import schema

    with _database() as database:
        schema.migrate(database)
    typer.echo("The database is up to date.", err=True)


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A file that does not exist yet.")]) -> None:
    """Copy the SQLite store to FILE, and check the copy. The server may be running."""
    from fs_store.backup import back_up
    from fs_store.settings import read_settings

    with _plain_errors():
        back_up(read_settings(), file)
    typer.echo(f"The store is backed up in {file}.", err=True)


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="From `fwdsearch backup`.")]) -> None:
    """Check FILE, then put it in the SQLite store's place. Keys stay as they are now."""
    from fs_store import backup
    from fs_store.settings import read_settings

    with _plain_errors():
        backup.restore(read_settings(), file)
    typer.echo(f"The store is restored from {file}.", err=True)


@keys_app.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="The key's project, which is made if it is new.")],
    holder: Annotated[str | None, typer.Option(help="Its name in the audit trail.")] = None,
) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    from fs_store import keys

    with _database() as database:
        typer.echo(keys.create(database, name, holder))


@keys_app.command("list")
def list_keys() -> None:
    """Print each key's id, project, holder, date and state."""
    from fs_store import keys

    with _database() as database:
        for key in keys.every_key(database):
            created = datetime.fromtimestamp(key.created_at, UTC).date()
            state = "revoked" if key.revoked_at else "active"
            typer.echo(f"{key.id}\t{key.project}\t{key.holder}\t{created}\t{state}")


@keys_app.command("revoke")
def revoke_key(key: Annotated[str, typer.Argument(help="The key's id, or the key.")]) -> None:
    """Refuse a key from now on."""
    from fs_store import keys

    with _database() as database:
        keys.revoke(database, key)


@webhooks_app.command("add")
def add_webhook(project: str, url: str) -> None:
    """Tell URL of each search of PROJECT that ends. Prints the secret that signs the messages."""
    from fs_store import webhooks

    with _database() as database:
        typer.echo(webhooks.add_endpoint(database, project, url))


@webhooks_app.command("list")
def list_webhooks() -> None:
    """Print each endpoint's id, project and URL."""
    from fs_store import webhooks

    with _database() as database:
        for endpoint in webhooks.every_endpoint(database):
            typer.echo(f"{endpoint.id}\t{endpoint.project}\t{endpoint.url}")


@webhooks_app.command("remove")
def remove_webhook(endpoint_id: str) -> None:
    """Send an endpoint nothing more, not even what it is owed."""
    from fs_store import webhooks

    with _database() as database:
        webhooks.remove_endpoint(database, endpoint_id)


def _start_logging() -> "Settings":
    from fs_store.settings import read_settings
    from fs_worker import logs

    settings = read_settings()
    logs.configure(settings.log_level)
    return settings


@contextmanager
def _database() -> Iterator["Database"]:
    from fs_store.schema import open_database
    from fs_store.settings import read_settings

    with _plain_errors(), closing(open_database(read_settings())) as database:
        yield database


@contextmanager
def _plain_errors() -> Iterator[None]:
    from sqlalchemy.exc import DatabaseError, ProgrammingError

    from fs_store.errors import StorageFull

    try:
        yield
    except StorageFull as error:
        raise InputError(str(error)) from None
    except ProgrammingError as error:
        cause = str(error.orig).splitlines()[0]
        raise InputError(f"The database refused: {cause}. Has `fwdsearch migrate` run?") from None
    except DatabaseError as error:
        raise InputError(f"The database cannot be used: {error.orig}") from None

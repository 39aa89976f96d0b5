"""`fwdsearch submit` and `fwdsearch mlflow`: the commands that call other servers."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

from fs_engine.errors import InputError
from fs_engine.text import printable
from fs_service.cli.options import Options, with_options

if TYPE_CHECKING:
    from fs_client import Client
    from fs_client.analysis import Source

_LOCAL = "http://127.0.0.1:8000"
_SERVICE = "The service"

Url = Annotated[str, Option(envvar="FS_URL", help="Its address.", rich_help_panel=_SERVICE)]
Key = Annotated[
    str | None,
    Option(
        envvar="FS_API_KEY",
        help="Prefer the variable: other users of a machine can read a command line.",
        rich_help_panel=_SERVICE,
    ),
]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="KEY=VALUE", help="Kept with the search.", rich_help_panel=_SERVICE),
]
Timeout = Annotated[
    float | None,
    Option(min=0, metavar="SECONDS", help="Stop waiting after this.", rich_help_panel=_SERVICE),
]
NoWait = Annotated[
    bool, Option("--no-wait", help="Print the search's id and return.", rich_help_panel=_SERVICE)
]


@with_options
def submit(
    options: Options,
    url: Url = _LOCAL,
    key: Key = None,
    labels: Labels = None,
    timeout: Timeout = None,
    no_wait: NoWait = False,
) -> None:
    """Analyse a file on a server. Exits 1 if the gate fails, 2 on bad input, 3 with no result."""
    spec = options.spec()
    if labels and isinstance(spec.setdefault("labels", {}), dict):
        spec["labels"].update(map(_label, labels))
    if no_wait and (options.as_json or options.report or timeout is not None):
        raise InputError("--no-wait has no result for --json, --report or --timeout to act on.")
    options.check_report_path()
    from fs_service.cli.ending import conclude
    from fs_service.cli.terminal import progress_bar

    with _connected(url, key) as client:
        search = client.submit(options.file, spec, **options.reading())
        if no_wait:
            print(search.id)
            return
        print(f"Search {printable(search.id)}", file=sys.stderr)
        with search.cancelled_if_interrupted(), progress_bar() as progress:
            search.wait(timeout, progress=progress)
        result = search.result()
    conclude(result, options.as_json, options.report)


def mlflow(
    result_file: Annotated[
        Path | None, Argument(metavar="[RESULT.json]", help="As `--json` prints it.")
    ] = None,
    search_id: Annotated[
        str | None,
        Option("--search", metavar="ID", help="In place of a file.", rich_help_panel=_SERVICE),
    ] = None,
    experiment: Annotated[
        str | None, Option(help="By default MLFLOW_EXPERIMENT_NAME, or else fwdsearch.")
    ] = None,
    tracking_uri: Annotated[str | None, Option(help="By default MLFLOW_TRACKING_URI.")] = None,
    run_name: str | None = None,
    all_steps: Annotated[
        bool, Option("--all-steps", help="Log every step of a long curve, which is slow.")
    ] = False,
    url: Url = _LOCAL,
    key: Key = None,
) -> None:
    """Log a result to MLflow as one run, and print the run's id. Exits 3 if a server fails."""
    from fs_client import log_to_mlflow

    with ExitStack() as stack:
        if result_file and not search_id:
            source: Source = result_file
        elif search_id and not result_file:
            source = stack.enter_context(_connected(url, key)).search(search_id)
        else:
            raise InputError("Give a result's file, or else --search with a search's id.")
        try:
            with redirect_stdout(sys.stderr):  # MLflow prints a link to the run.
                run_id = log_to_mlflow(
                    source,
                    experiment,
                    tracking_uri=tracking_uri,
                    run_name=run_name,
                    all_steps=all_steps,
                )
        except InputError:
            raise
        except Exception as error:  # Each kind of store raises errors of its own.
            cause = re.sub(r"://[^/\s]*@", "://", str(error))  # An address may hold a password.
            _no_result(f"The export did not finish. {' '.join(cause.split())}")
    print(run_id)


@contextmanager
def _connected(url: str, key: str | None) -> Iterator["Client"]:
    from fs_client import Client, ServiceError

    with Client(url, key) as client:
        try:
            yield client
        except InputError as error:
            if getattr(error, "status", None) == 401:
                raise InputError(f"{error} This command takes it from FS_API_KEY.") from None
            raise
        except (ServiceError, TimeoutError) as error:
            _no_result(str(error))


def _no_result(message: str) -> NoReturn:
    """A pipeline must be able to tell this from a failed gate, which exits 1."""
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise typer.Exit(3)


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InputError(f"--label takes KEY=VALUE, and not {text!r}.", "labels")
    return key, value

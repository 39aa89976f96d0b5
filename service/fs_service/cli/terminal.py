"""Writing to a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from fs_engine.numerics.progress import progress_lines


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None]]:
    """A bar on standard error, and the function that sets it to a share from 0 to 1.

    Where a bar cannot be redrawn, as in a pipe, there are plain lines instead.
    """
    console = Console(stderr=True)
    if not console.is_interactive:
        yield progress_lines()
        return
    columns = ("Searching", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda done: bar.update(task, completed=done)
        bar.update(task, completed=1.0)

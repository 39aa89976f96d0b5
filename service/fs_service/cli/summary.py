"""Prints a result, or what changed between two, on standard output."""

import sys
from collections.abc import Iterable

from rich.console import Console

from fs_engine.report.line import Line
from fs_engine.report.terminal import new_console, write_sections, write_summary
from fs_engine.result import Result


def print_summary(result: Result) -> None:
    with _console() as console:
        write_summary(console, result)


def print_findings(headline: str, sections: Iterable[tuple[str, list[Line]]]) -> None:
    with _console() as console:
        console.print(headline, style="bold")
        write_sections(console, sections)


def _console() -> Console:
    """Inside `with`, it writes once, so that a reader such as `head` does not break the pipe."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")  # A name may be beyond the terminal's encoding.
    return new_console()

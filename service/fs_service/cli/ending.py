"""How an analysis or a comparison from the command line ends, wherever it was computed."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from fs_engine.report import render_report, render_revalidation
from fs_engine.report.revalidation import headline, sections_of
from fs_engine.result import Result
from fs_engine.result.changes import ChangeGateOutcome, Changes
from fs_engine.result.findings import GateOutcome
from fs_service.cli.report_file import write_report
from fs_service.cli.summary import print_findings, print_summary


def conclude(result: Result, as_json: bool, report: Path | None) -> None:
    with _ending(report, lambda: render_report(result), result.gate):
        if as_json:
            sys.stdout.buffer.write(result.brief().model_dump_json().encode() + b"\n")
        else:
            print_summary(result)


def conclude_comparison(changes: Changes, as_json: bool, report: Path | None) -> None:
    with _ending(report, lambda: render_revalidation(changes), changes.gate):
        if as_json:
            sys.stdout.buffer.write(changes.model_dump_json().encode() + b"\n")
        else:
            print_findings(headline(changes), sections_of(changes))


@contextmanager
def _ending(
    report: Path | None, page: Callable[[], str], gate: GateOutcome | ChangeGateOutcome | None
) -> Iterator[None]:
    try:
        yield
    finally:  # A pipe that closes early, as into `head`, must not cost the report.
        if report:
            write_report(report, page())
    if gate and gate.outcome == "fail":
        print("The gate failed.", file=sys.stderr)
        raise typer.Exit(1)

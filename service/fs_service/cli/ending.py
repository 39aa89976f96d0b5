"""How an analysis from the command line ends, wherever it was computed."""

import sys
from pathlib import Path

import typer

from fs_engine.report import render_report
from fs_engine.result import Result
from fs_service.cli.report_file import write_report
from fs_service.cli.summary import print_summary


def conclude(result: Result, as_json: bool, report: Path | None) -> None:
    try:
        if as_json:
            sys.stdout.buffer.write(result.brief().model_dump_json().encode() + b"\n")
        else:
            print_summary(result)
    finally:  # A pipe that closes early, as into `head`, must not cost the report.
        if report:
            write_report(report, render_report(result))
    if result.gate and result.gate.outcome == "fail":
        print("The gate failed.", file=sys.stderr)
        raise typer.Exit(1)

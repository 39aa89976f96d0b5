"""`fwdsearch compare`: what changed between two results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fs_service.cli.report_file import check_report_path


def compare(
    earlier: Annotated[Path, Argument(help="A result, as `run --json` prints it.")],
    later: Annotated[Path, Argument(help="The result to set against it.")],
    *,
    max_drift: Annotated[
        float | None, Option(help="Fail if a predictor's or score's stability index is above this.")
    ] = None,
    no_worse_verdict: Annotated[
        bool, Option("--no-worse-verdict", help="Fail if a verdict is worse than before.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the comparison as JSON.")] = False,
    report: Annotated[Path | None, Option(help="Write the revalidation report here.")] = None,
) -> None:
    """Compare two results. Exits 1 if the gate fails, 2 on bad input, 3 on a crash."""
    if report:
        check_report_path(report, earlier, later)
    from fs_engine.api import comparison
    from fs_service.cli.ending import conclude_comparison

    gate = {"max_drift": max_drift, "no_worse_verdict": no_worse_verdict}
    conclude_comparison(comparison.compare(earlier, later, gate), as_json, report)

"""The one ranked list of findings. Nothing else decides what matters, or how much.

A kind of finding is a function of the result and one model that yields `finding(...)`s. To add
one, write it, and give it a place in `KINDS` and its code a line in the reference.
"""

from collections import Counter
from collections.abc import Callable, Iterator

from fs_engine.report.findings import effects, fit, rows
from fs_engine.report.findings.finding import finding
from fs_engine.result import ModelResult, Result
from fs_engine.result.ranked import SEVERITIES, Finding
from fs_engine.text import printable, quoted

KINDS: tuple[Callable[[Result, ModelResult], Iterator[Finding]], ...] = (
    fit.bias,
    fit.holdout,
    fit.comparison,
    effects.fragile_verdicts,
    effects.decided_by_few_rows,
    effects.missed,
    rows.outliers,
    rows.remote,
    effects.inconclusive,
    fit.faults,
    fit.fan,
    effects.other_verdicts,
    fit.accuracy,
    rows.in_common,
    fit.selection,
    fit.robust_trace,
)
"""Of equally severe findings, what a committee must hear first."""
_SLIPS = ("weights_may_be_counts", "offset_not_logged")
"""Notes on a column that may have the wrong part, which would make every test wrong."""


def ranked_findings(result: Result) -> list[Finding]:
    """By severity. Within one, each kind is heard once for a model before any is heard again."""
    heard = Counter[tuple[str | None, str]]()

    def rank(finding: Finding) -> tuple[int, int]:
        heard[finding.model, finding.code] += 1
        return SEVERITIES.index(finding.severity), heard[finding.model, finding.code]

    of_models = [
        finding.model_copy(update={"model": model.name})
        for kind in KINDS
        for model in result.models
        for finding in kind(result, model)
    ]
    of_data = [
        finding(note.code, "medium" if note.code in _SLIPS else "low", note.text, title="Data")
        for note in result.data.notes
    ]
    return sorted(of_models + of_data, key=rank)


def to_read(result: Result) -> list[Finding]:
    """The list as every reader gets it: safe to print, and with the model named among several."""
    return [
        finding.model_copy(
            update={
                "sentence": in_model(result, _unnamed(finding), finding.sentence),
                "action": printable(finding.action),
            }
        )
        for finding in result.findings
    ]


def _unnamed(finding: Finding) -> str | None:
    """Its model, but for a comparison, whose sentence names both."""
    return None if finding.code == "comparison" else finding.model


def in_model(result: Result, model: str | None, text: str) -> str:
    return printable(f"In {quoted(model)}: {text}" if model and result.models[1:] else text)

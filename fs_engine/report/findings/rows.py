"""Findings on rows: the outliers, the remote rows, and what they share."""

from collections.abc import Iterator

from fs_engine.report.findings.finding import CHECK_THE_ROWS, MOST_ALIKE, finding, what_they_carry
from fs_engine.report.wording.errors import normal_test_sentence
from fs_engine.result import ModelResult, Result
from fs_engine.result.display import fits_exactly, remote_count
from fs_engine.result.ranked import Finding, Severity
from fs_engine.result.row_sets import outlier_set, remote_set
from fs_engine.text import counted, percent, them


def outliers(result: Result, model: ModelResult) -> Iterator[Finding]:
    flagged, total = outlier_set(model), result.data.rows_used
    count, is_exact = len(flagged.rows), fits_exactly(model)
    strictly = normal_test_sentence(model, result.data.distribution == "normal")
    if not count:
        text = "No row is outlying."
        if is_exact:
            text = "Every row lies exactly on the fit."
        elif remote_count(model):
            text = "The outlier test flags no row, but some are remote."
        yield finding("no_outliers", "low", f"{text} {strictly}".strip(), title="Outliers")
        return
    text = (
        f"{count:,} of {total:,} rows ({percent(count / total)}) {'do' if count > 1 else 'does'} "
        f"not fit with the rest{', the furthest out first' * (count > 1 and not is_exact)}: "
        f"{flagged.names()}.{what_they_carry(result, flagged)}"
        f"{' The other rows lie exactly on the fit.' * is_exact} {strictly}"
    )
    action = f"{CHECK_THE_ROWS}. Correct errors, and say whether the model must cover the rest."
    yield finding("outliers", "medium", text.strip(), action, rows=flagged)


def remote(result: Result, model: ModelResult) -> Iterator[Finding]:
    if count := remote_count(model):
        text = (
            f"{counted(count, 'row')} {'is' if count == 1 else 'are'} remote: so unlike the rest "
            f"in a predictor that the fit bends to {them(count)}. A remote row is not an outlier, "
            "and may be sound. Tests without the outliers leave out remote rows too. Accuracy and "
            "importance keep them."
        )
        action = "Check their predictors' values, and whether the model is meant for that range."
        yield finding("remote_rows", "medium", text, action, rows=remote_set(model))


def in_common(result: Result, model: ModelResult) -> Iterator[Finding]:
    """It asks for something only if the rows are outliers, or change a verdict."""
    for index, segment in enumerate(model.segments[:MOST_ALIKE]):
        action = "Find out what sets that group apart. It may need a term or a model of its own."
        action *= segment.of in ("outliers", "responsible")
        names = [segment.predictor] if segment.predictor else []
        severity: Severity = "medium" if action else "low"
        shared = finding("in_common", severity, segment.sentence, action, predictors=names)
        yield shared.model_copy(update={"row_set": f"segment-{index}"})

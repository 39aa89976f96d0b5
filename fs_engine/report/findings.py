"""What a reader is told first, in the report and in the terminal."""

from dataclasses import dataclass

from fs_engine.display import FRAGILE, by_concern, printable
from fs_engine.findings.wording import counted, percent
from fs_engine.report.table import row_list
from fs_engine.result import ModelResult, Result
from fs_engine.tables.wording import listed

_MOST_SENTENCES = 6


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    is_warning: bool = False


def scope_of(result: Result) -> str:
    data = result.data
    text = f"{counted(data.rows_used, 'row')} and {counted(len(data.predictors), 'predictor')}"
    if times := result.points.time:
        text += f", from {times[0]} to {times[-1]}"
    absent = [
        f"{counted(len(records), noun)} {fate}"
        for records, noun, fate in (
            (data.rows_dropped, "row", "set aside"),
            (data.columns_left_out, "column", "left out"),
        )
        if records
    ]
    return f"{text}; {' and '.join(absent)}." if absent else f"{text}."


def findings_of(result: Result, model: ModelResult) -> list[Finding]:
    found = [Finding("Outliers", _outliers(result, model)), *_verdicts(model)]
    for topic, section in (
        ("Selection", model.reduction),
        ("Fan plot", model.fan),
        ("Robust trace", model.robust_trace),
    ):
        if section:
            found.append(Finding(topic, printable(section.sentence)))
    return found + [Finding("Note", printable(note.text)) for note in model.notes]


def _outliers(result: Result, model: ModelResult) -> str:
    outliers, total = model.outliers, result.data.rows_used
    count, exact = len(outliers.rows), outliers.outcome == "exact_fit"
    if not count:
        return "None: every row lies exactly on the fit." if exact else "No row is outlying."
    order = sorted(range(count), key=lambda index: -abs(outliers.residuals[index] or 0))[:8]
    ids = outliers.ids or outliers.times
    names = row_list([outliers.rows[i] for i in order], ids and [ids[i] for i in order], count)
    if not ids:
        names = f"{'row' if count == 1 else 'rows'} {names}"
    text = f"{count:,} of {total:,} rows ({percent(count / total)})"
    if exact:
        return f"{text}: {names}. The other rows lie exactly on the fit."
    return f"{text}{', the furthest out first' * (count > 1)}: {names}."


def _verdicts(model: ModelResult) -> list[Finding]:
    """A sentence for each fragile predictor, and the others by name."""

    def having(*verdicts: str) -> list[str]:
        return [
            n for n in ranked if n in model.predictors and model.predictors[n].verdict in verdicts
        ]

    ranked, found = by_concern(model), []
    fragile = having(*FRAGILE)
    for name in fragile[:_MOST_SENTENCES]:
        own = model.predictors[name]
        text = printable(own.sentence or "")
        if own.rows:
            text += f" Rows responsible: {row_list(own.rows, own.ids, own.row_count)}."
        found.append(Finding(str(own.verdict).replace("_", " ").capitalize(), text, True))
    for topic, names in (
        ("Also fragile", fragile[_MOST_SENTENCES:]),
        ("Stable", having("stable")),
        ("Not significant", having("not_significant")),
    ):
        if names:
            found.append(Finding(topic, f"{printable(listed(names))}.", names[0] in fragile))
    return found

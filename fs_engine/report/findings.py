"""What a reader is told first, in the report and in the terminal."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fs_engine.report.table import LISTED_ROWS, first_few, row_list, words
from fs_engine.report.wording.accuracy import accuracy_sentence, distribution_sentence
from fs_engine.report.wording.errors import normal_test_sentence
from fs_engine.report.wording.headlines import is_off, is_worse_held_out, remote_sentence
from fs_engine.report.wording.overturn import handful_sentence
from fs_engine.report.wording.same_rows import by_same_rows, what_else_they_decide
from fs_engine.report.wording.verdicts import (
    inconclusive_sentences,
    is_borderline,
    is_remarkable,
    without_reminders,
)
from fs_engine.result import ModelResult, Result
from fs_engine.result.display import (
    FRAGILE,
    OF_SIZE,
    DecidingSet,
    allows_for_clusters,
    deciding_sets,
    findings_by_concern,
    fits_exactly,
    remote_count,
    score_of,
    verdict_in_words,
    with_verdict,
)
from fs_engine.result.findings import PredictorFinding
from fs_engine.text import counted, listed, percent, printable

_MOST_SENTENCES = 6
_MOST_ALIKE = 3
"""Of sentences that differ only in their predictor and figures. The tables have the others."""
_MOST_DATED_ROWS = 3
_TOPIC_OF_NOTE = {
    "starts_disagree": "Starts",
    "second_population": "Two populations",
    "autocorrelated": "Time order",
    "autocorrelated_without_time": "Time order",
    "transformation_suggested": "Scale",
    "regime": "Regime",
    "curve": "Missing curve",
    "spread": "Spread",
    "skew": "Skew",
    "tails": "Heavy tails",
    "link": "Link",
    "dispersion": "Dispersion",
    "separation": "Separation",
    "distribution": "Distribution",
}


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    is_warning: bool = False


def as_facts(texts: Mapping[str, str | None]) -> list[Finding]:
    """What heads a report, by topic."""
    return [Finding(topic, printable(text)) for topic, text in texts.items() if text]


def scope_of(result: Result) -> str:
    return f"{distribution_sentence(result)} {extent_of(result)}"


def extent_of(result: Result) -> str:
    data = result.data
    text = f"{counted(data.rows_used, 'row')} and {counted(len(data.predictors), 'predictor')}"
    if times := result.points.time:
        text += f", from {times[0]} to {times[-1]}"
    absent = [
        f"{counted(len(records), noun)} {fate}"
        for records, noun, fate in (
            (range(data.rows_held_out), "more row", "held out"),
            (data.rows_dropped, "row", "set aside"),
            (data.columns_left_out, "column", "left out"),
        )
        if records
    ]
    return text + (f"; {' and '.join(absent)}." if absent else ".")


def findings_of(result: Result, model: ModelResult) -> list[Finding]:
    strictly = normal_test_sentence(model, result.data.distribution == "normal")
    outliers = f"{_outliers(result, model)} {strictly}".strip()
    found = [
        *_as_deployed(model),
        Finding("Outliers", outliers),
        *_remote(model),
        *_verdicts(result, model),
        *_few_rows(model),
    ]
    found += [Finding("In common", printable(own.sentence)) for own in model.segments[:_MOST_ALIKE]]
    if (score := score_of(result, model)) and result.data.distribution != "normal":
        found.append(Finding("Accuracy", accuracy_sentence(score, model.deployed is None)))
    for note in model.errors.notes if model.errors else ():
        found.append(
            Finding(_TOPIC_OF_NOTE[note.code], printable(note.text), note.code == "regime")
        )
    for topic, section in (
        ("Selection", model.reduction),
        ("Fan plot", model.fan),
        ("Robust trace", model.robust_trace),
    ):
        if section:
            found.append(Finding(topic, printable(section.sentence)))
    return found + [
        Finding(_TOPIC_OF_NOTE.get(note.code, "Note"), printable(note.text)) for note in model.notes
    ]


def _few_rows(model: ModelResult) -> Iterator[Finding]:
    """A sentence for each set of rows, however many predictors it decides."""
    records = {name: own.overturn for name, own in model.predictors.items() if own.overturn}
    sets = [own for own in deciding_sets(model) if own.predictor in records]
    sets.sort(key=lambda own: -abs(records[own.predictor].t))
    fragile = [o for o in sets if o.of == "significance" and records[o.predictor].is_fragile()]

    def sentence(own: DecidingSet) -> str:
        if own.of in OF_SIZE:
            return handful_sentence(model, own.predictor, own.of)
        return records[own.predictor].sentence

    for topic, groups in (
        ("Moved by a few", by_same_rows(own for own in sets if own.of in OF_SIZE)),
        ("Rests on few rows", by_same_rows(fragile)),
    ):
        texts = [
            sentence(own[0]) + what_else_they_decide(model, own) for own in groups[:_MOST_ALIKE]
        ]
        if others := {own.predictor: None for group in groups[_MOST_ALIKE:] for own in group}:
            texts.append(f"Likewise {listed(list(others))}.")
        yield from (Finding(topic, printable(text), True) for text in texts)


def _as_deployed(model: ModelResult) -> Iterator[Finding]:
    if own := model.deployed:
        yield Finding("Bias", printable(own.sentence), is_off(model))
    if held := model.holdout:
        yield Finding("Holdout", printable(held.sentence), is_worse_held_out(model))


def sentence_of(result: Result, model: ModelResult, finding: PredictorFinding) -> str:
    text = printable(without_reminders(finding))
    if not finding.rows:
        return text
    names = _named(result, model, finding.rows, finding.ids, finding.row_count)
    return f"{text} Responsible: {names}."


def remarks_on(result: Result, model: ModelResult) -> list[str]:
    """The sentences that say more of a predictor than its line in the table does."""
    found = findings_by_concern(model).values()
    return [sentence_of(result, model, own) for own in found if own.sentence and is_remarkable(own)]


def _named(
    result: Result, model: ModelResult, rows: list[int], ids: list[str | None] | None, count: int
) -> str:
    """By their ids, or else by their numbers and any times."""
    if ids:
        return row_list(model, rows, ids, count)
    times = dict(zip(result.points.row, result.points.time or (), strict=False))
    rows = rows[: _MOST_DATED_ROWS if times else LISTED_ROWS]
    labels = [f"{row} ({times[row]})" if row in times else str(row) for row in rows]
    return f"{'row' if count == 1 else 'rows'} {first_few(labels, count)}"


def _outliers(result: Result, model: ModelResult) -> str:
    outliers, total = model.outliers, result.data.rows_used
    count, exact = len(outliers.rows), fits_exactly(model)
    if not count:
        return "None: every row lies exactly on the fit." if exact else _none_flagged(model)
    order = outliers.furthest_first()[:LISTED_ROWS]
    rows, ids = [outliers.rows[i] for i in order], outliers.ids and [outliers.ids[i] for i in order]
    text = f"{count:,} of {total:,} rows ({percent(count / total)})"
    names = _named(result, model, rows, ids, count)
    if exact:
        return f"{text}: {names}. The other rows lie exactly on the fit."
    return f"{text}{', the furthest out first' * (count > 1)}: {names}."


def _none_flagged(model: ModelResult) -> str:
    if remote_count(model):
        return "The outlier test flags no row, but some are remote."
    return "No row is outlying."


def _remote(model: ModelResult) -> Iterator[Finding]:
    if text := remote_sentence(model):
        text += " Tests without the outliers leave out remote rows too."
        yield Finding("Remote rows", f"{text} Accuracy and importance keep them.")


def _verdicts(result: Result, model: ModelResult) -> list[Finding]:
    """A sentence for each fragile or borderline predictor, and the others by name."""
    fragile, found = with_verdict(model, *FRAGILE), []
    for name in fragile[:_MOST_SENTENCES]:
        own = model.predictors[name]
        found.append(
            Finding(words(str(own.verdict)).capitalize(), sentence_of(result, model, own), True)
        )
    allowing = ", allowing for time order" * bool(result.points.time)
    if allows_for_clusters(model):
        allowing = ", allowing for clusters"

    def by_name(topic: str, names: list[str], ending: str, is_warning: bool = False) -> None:
        if names:
            found.append(
                Finding(topic.capitalize(), printable(f"{listed(names)}{ending}."), is_warning)
            )

    is_fixed, idle = bool(model.deployed), with_verdict(model, "not_significant")
    by_name("also fragile", fragile[_MOST_SENTENCES:], allowing, True)
    by_name(verdict_in_words("stable", is_fixed), with_verdict(model, "stable"), allowing, is_fixed)
    found += [Finding("Inconclusive", printable(own)) for own in inconclusive_sentences(model)]
    borderline = [name for name in idle if is_borderline(model.predictors[name])]
    for name in borderline[:_MOST_ALIKE]:
        found.append(Finding("Borderline", sentence_of(result, model, model.predictors[name])))
    by_name("also borderline", borderline[_MOST_ALIKE:], allowing)
    idle = [name for name in idle if name not in borderline]
    by_name(verdict_in_words("not_significant", is_fixed), idle, allowing)
    return found

"""A comparison of two results as people read it: what changed, in a few lines."""

from collections.abc import Iterator

from fs_engine.report.line import Line, as_facts, as_rule
from fs_engine.report.table import MEASURES
from fs_engine.report.wording.changes import shift_sentence, verdict_sentence
from fs_engine.report.wording.scope import source_in_words
from fs_engine.result.changes import Changes, CoefficientChange, Compared, Drift, ModelChanges
from fs_engine.text import counted, figure, listed, quoted

_MOST_SENTENCES = 4  # Of one kind, so that a model takes half a page. The tables have all.
_MOST_DRIFTS = 8  # Of drifted predictors. With their indices they fill two lines.
_HEADLINE_MEASURES = ("auc", "r2", "rmse")


def coefficients_of(model: ModelChanges) -> dict[str, CoefficientChange]:
    slopes = dict(pair for term in model.predictors.values() for pair in term.coefficients.items())
    return slopes | ({"intercept": model.intercept} if model.intercept else {})


def drifts_of(changes: Changes) -> list[tuple[str, Drift]]:
    """Those that drifted first, and then by size."""
    drifts = [
        *changes.drift.items(),
        *((f"Score of {model.name}", model.score) for model in changes.models if model.score),
    ]
    if changes.response_drift:
        drifts.append((f"{changes.later.response} (response)", changes.response_drift))
    return sorted(drifts, key=lambda pair: (not pair[1].drifted, -pair[1].psi))


def facts_of(changes: Changes) -> list[Line]:
    """What heads the report. The model id and the author are those of the later analysis."""
    heading = changes.later.report
    facts = {
        "Model id": heading.model_id,
        "Earlier": _side(changes.earlier),
        "Later": _side(changes.later),
        "Author": heading.author,
    }
    return as_facts(facts)


def _side(side: Compared) -> str:
    rows = counted(side.rows_used, "row")
    rows += f", {side.first_time} to {side.last_time}" * bool(side.first_time)
    rows += f"; event: {quoted(side.event)}" if side.event else ""
    labels = "".join(f"; {key}: {value}" for key, value in side.labels.items() if key != "file")
    date = f"Analysed on {side.date}" if side.date else "Date not recorded"
    source = source_in_words(side.reading, side.labels, side.data_sha256)
    return f"File: {source}. {date}. {rows}{labels}."


def headline(changes: Changes) -> str:
    models = changes.models
    verdicts = [term.verdict_change for model in models for term in model.predictors.values()]
    shifts = [change.shift for model in models for change in coefficients_of(model).values()]
    counts = (
        (verdicts.count("worse"), "verdict", "got worse"),
        (shifts.count("shifted"), "coefficient", "shifted"),
        (shifts.count("outlier_driven"), "coefficient", "moved because of the rows set aside"),
        (shifts.count("inconclusive"), "coefficient", "moved only on the rows kept"),
        (sum(any(bias.is_new for bias in m.biases) for m in models), "model", "became biased"),
        (sum(drift.drifted for drift in changes.drift.values()), "predictor", "drifted"),
        (sum(model.score.drifted for model in models if model.score), "score", "drifted"),
    )
    phrases = [f"{counted(count, noun)} {what}" for count, noun, what in counts if count]
    if changes.response_drift and changes.response_drift.drifted:
        phrases.append("the response drifted")
    text = "; ".join(phrases).capitalize() or "No worse verdict, shift or drift was found"
    is_partial = "not_comparable" in shifts or "unknown" in verdicts or bool(changes.drift_unknown)
    is_partial = is_partial or not models or not all(model.score for model in models)
    return f"{text}.{' Not everything could be compared.' * is_partial}"


def sections_of(changes: Changes) -> list[tuple[str, list[Line]]]:
    """The findings under their headings, any gate first."""
    sections = []
    if gate := changes.gate:
        rules = [as_rule(rule.outcome, rule.sentence) for rule in gate.rules]
        sections.append((f"Gate: {gate.outcome}", rules))
    sections += [(f"Model: {model.name}", list(_model_findings(model))) for model in changes.models]
    sections.append(("Population", list(_population_findings(changes))))
    sections.append(("About the comparison", [Line("Note", note.text) for note in changes.notes]))
    return [(title, findings) for title, findings in sections if findings]


def _population_findings(changes: Changes) -> Iterator[Line]:
    by_size = sorted(changes.drift.items(), key=lambda pair: -pair[1].psi)
    drifted = [f"{quoted(key)} (index {drift.psi:.2f})" for key, drift in by_size if drift.drifted]
    if drifted:
        text = f"{len(drifted)} of {len(by_size)} drifted: {', '.join(drifted[:_MOST_DRIFTS])}"
        yield Line("Predictors", f"{text}{' and more' * (len(drifted) > _MOST_DRIFTS)}.", True)
    elif by_size:
        key, largest = by_size[0]
        text = f"None drifted. The largest change is in {quoted(key)}, {_index(largest)}."
        yield Line("Predictors", text)
    if changes.response_drift:
        yield _drift_finding("Response", changes.response_drift)


def _model_findings(model: ModelChanges) -> Iterator[Line]:
    for bias in model.biases:
        yield Line("Bias", bias.sentence, bias.later.is_shown)
    yield from _verdict_findings(model)
    yield from _coefficient_findings(model)
    if model.score:
        yield _drift_finding("Score", model.score)
    yield Line("Rows set aside", model.outliers.sentence)
    for rows, measures in (
        ("On all rows", model.accuracy_all_rows),
        ("On the holdout", model.holdout_accuracy),
    ):
        moves = [
            f"{MEASURES[key]} from {figure(measures[key].earlier)} to {figure(measures[key].later)}"
            for key in _HEADLINE_MEASURES
            if key in measures
        ]
        if moves:
            topic = "Accuracy" * (measures is model.accuracy_all_rows)
            yield Line(topic, f"{rows}: {', '.join(moves[:2])}.")


def _index(drift: Drift) -> str:
    size = "too small to matter" if drift.beyond_chance else "within chance"
    return f"with a stability index of {drift.psi:.2f}" + f", which is {size}" * (not drift.drifted)


def _drift_finding(topic: str, drift: Drift) -> Line:
    claim = "Drifted" if drift.drifted else "Drift is not shown"
    return Line(topic, f"{claim}, {_index(drift)}.", drift.drifted)


def _first_few(topic: str, sentences: list[tuple[str, bool]]) -> Iterator[Line]:
    """From sentences, each with whether it is a warning."""
    sentences = sorted((pair for pair in sentences if pair[0]), key=lambda pair: not pair[1])
    for place, (text, is_warning) in enumerate(sentences[:_MOST_SENTENCES]):
        more = len(sentences) - _MOST_SENTENCES if place == _MOST_SENTENCES - 1 else 0
        yield Line(topic * (not place), text + f" And {more} more." * (more > 0), is_warning)


def _verdict_findings(model: ModelChanges) -> list[Line]:
    sentences = [
        (verdict_sentence(key, change, model.kind), change.verdict_change == "worse")
        for key, change in model.predictors.items()
    ]
    has_any = any(term.later for term in model.predictors.values())
    text = "None changed." if has_any else "There are none to compare."
    return list(_first_few("Verdicts", sentences)) or [Line("Verdicts", text)]


def _coefficient_findings(model: ModelChanges) -> Iterator[Line]:
    changes = coefficients_of(model)
    sentences = [
        (shift_sentence(key, change, model.outliers), change.shift != "inconclusive")
        for key, change in changes.items()
    ]
    shifts = list(_first_few("Coefficients", sentences))
    untested = [key for key, change in changes.items() if change.shift == "not_comparable"]
    yield from shifts
    if not shifts and (tested := len(changes) - len(untested)):
        yield Line("Coefficients", f"None of the {tested} tested has shifted beyond chance.")
    if untested:
        yield Line("Not tested", f"{listed(untested, 5)}.")

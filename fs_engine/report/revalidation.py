"""A comparison of two results as people read it: what changed, in a few lines."""

from collections.abc import Iterator

from fs_engine.report.line import Line, as_facts
from fs_engine.report.table import MEASURES
from fs_engine.report.wording.changes import shift_sentence, verdict_sentence
from fs_engine.report.wording.scope import source_in_words
from fs_engine.result.changes import Changes, CoefficientChange, Compared, Drift, ModelChanges
from fs_engine.text import counted, figure, listed, quoted

_MOST_SENTENCES = 4
_HEADLINE_MEASURES = ("auc", "r2", "rmse")


def coefficients_of(model: ModelChanges) -> dict[str, CoefficientChange]:
    slopes = {k: own for each in model.predictors.values() for k, own in each.coefficients.items()}
    return slopes | ({"intercept": model.intercept} if model.intercept else {})


def drifts_of(changes: Changes) -> list[tuple[str, Drift]]:
    """Those that drifted first, and then by size."""
    found = [
        *changes.drift.items(),
        *((f"Score of {own.name}", own.score) for own in changes.models if own.score),
    ]
    if changes.response_drift:
        found.append((f"{changes.later.response} (response)", changes.response_drift))
    return sorted(found, key=lambda own: (not own[1].drifted, -own[1].psi))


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


def _side(own: Compared) -> str:
    rows = counted(own.rows_used, "row")
    rows += f", {own.first_time} to {own.last_time}" * bool(own.first_time)
    rows += f"; event: {quoted(own.event)}" if own.event else ""
    labels = "".join(f"; {key}: {value}" for key, value in own.labels.items() if key != "file")
    date = f"Analysed on {own.date}" if own.date else "Date not recorded"
    source = source_in_words(own.reading, own.labels, own.data_sha256)
    return f"File: {source}. {date}. {rows}{labels}."


def headline(changes: Changes) -> str:
    models = changes.models
    verdicts = [own.verdict_change for model in models for own in model.predictors.values()]
    shifts = [own.shift for model in models for own in coefficients_of(model).values()]
    counts = (
        (verdicts.count("worse"), "verdict", "got worse"),
        (shifts.count("shifted"), "coefficient", "shifted"),
        (shifts.count("outlier_driven"), "coefficient", "moved because of outliers"),
        (shifts.count("inconclusive"), "coefficient", "moved only without the outliers"),
        (sum(any(each.is_new for each in own.biases) for own in models), "model", "became biased"),
        (sum(own.drifted for own in changes.drift.values()), "predictor", "drifted"),
        (sum(own.score.drifted for own in models if own.score), "score", "drifted"),
    )
    found = [f"{counted(count, noun)} {what}" for count, noun, what in counts if count]
    if changes.response_drift and changes.response_drift.drifted:
        found.append("the response drifted")
    text = "; ".join(found).capitalize() or "No worse verdict, shift or drift was found"
    is_partial = "not_comparable" in shifts or "unknown" in verdicts or bool(changes.drift_unknown)
    is_partial = is_partial or not models or not all(own.score for own in models)
    return f"{text}.{' Not everything could be compared.' * is_partial}"


def sections_of(changes: Changes) -> list[tuple[str, list[Line]]]:
    """The findings under their headings, any gate first."""
    sections = []
    if gate := changes.gate:
        rules = [
            Line(own.outcome.capitalize(), own.sentence, own.outcome == "fail")
            for own in gate.rules
        ]
        sections.append((f"Gate: {gate.outcome}", rules))
    sections += [(f"Model: {own.name}", list(_model_findings(own))) for own in changes.models]
    sections.append(("Population", list(_population_findings(changes))))
    sections.append(("About the comparison", [Line("Note", own.text) for own in changes.notes]))
    return [(title, findings) for title, findings in sections if findings]


def _population_findings(changes: Changes) -> Iterator[Line]:
    by_size = sorted(changes.drift.items(), key=lambda own: -own[1].psi)
    drifted = [f"{quoted(key)} (index {own.psi:.2f})" for key, own in by_size if own.drifted]
    if drifted:
        text = f"{len(drifted)} of {len(by_size)} drifted: {', '.join(drifted[:8])}"
        yield Line("Predictors", f"{text}{' and more' * (len(drifted) > 8)}.", True)
    elif by_size:
        key, own = by_size[0]
        yield Line(
            "Predictors", f"None drifted. The largest change is in {quoted(key)}, {_index(own)}."
        )
    if changes.response_drift:
        yield _drift_finding("Response", changes.response_drift)


def _model_findings(model: ModelChanges) -> Iterator[Line]:
    for bias in model.biases:
        yield Line("Bias", bias.sentence, bias.later.is_shown)
    yield from _verdict_findings(model)
    yield from _coefficient_findings(model)
    if model.score:
        yield _drift_finding("Score", model.score)
    yield Line("Outliers", model.outliers.sentence)
    for rows, measures in (
        ("On all rows", model.accuracy_all_rows),
        ("Without outliers", model.accuracy),
        ("On the holdout", model.holdout_accuracy),
    ):
        moves = [
            f"{MEASURES[key]} from {figure(measures[key].earlier)} to {figure(measures[key].later)}"
            for key in _HEADLINE_MEASURES
            if key in measures
        ]
        is_first = measures is model.accuracy_all_rows
        if moves and (
            measures is not model.accuracy or model.outliers.earlier or model.outliers.later
        ):
            yield Line("Accuracy" * is_first, f"{rows}: {', '.join(moves[:2])}.")


def _index(own: Drift) -> str:
    size = "too small to matter" if own.beyond_chance else "within chance"
    return f"with a stability index of {own.psi:.2f}{'' if own.drifted else f', which is {size}'}"


def _drift_finding(topic: str, own: Drift) -> Line:
    return Line(
        topic, f"{'Drifted' if own.drifted else 'Drift is not shown'}, {_index(own)}.", own.drifted
    )


def _first_few(topic: str, found: list[tuple[str, bool]]) -> Iterator[Line]:
    """From sentences, each with whether it is a warning."""
    found = sorted((own for own in found if own[0]), key=lambda own: not own[1])
    for place, (text, is_warning) in enumerate(found[:_MOST_SENTENCES]):
        more = len(found) - _MOST_SENTENCES if place == _MOST_SENTENCES - 1 else 0
        yield Line(topic * (not place), text + f" And {more} more." * (more > 0), is_warning)


def _verdict_findings(model: ModelChanges) -> list[Line]:
    found = [
        (verdict_sentence(key, own, model.kind), own.verdict_change == "worse")
        for key, own in model.predictors.items()
    ]
    has_any = any(own.later for own in model.predictors.values())
    text = "None changed." if has_any else "There are none to compare."
    return list(_first_few("Verdicts", found)) or [Line("Verdicts", text)]


def _coefficient_findings(model: ModelChanges) -> Iterator[Line]:
    changes = coefficients_of(model)
    found = [
        (shift_sentence(key, own, model.outliers), own.shift != "inconclusive")
        for key, own in changes.items()
    ]
    shifts = list(_first_few("Coefficients", found))
    untested = [key for key, own in changes.items() if own.shift == "not_comparable"]
    yield from shifts
    if not shifts and (tested := len(changes) - len(untested)):
        yield Line("Coefficients", f"None of the {tested} tested has shifted beyond chance.")
    if untested:
        yield Line("Not tested", f"{listed(untested, 5)}.")

"""The sentences and notes of a comparison of two results."""

from collections.abc import Iterator

from fs_engine.changes.pair import Pair
from fs_engine.report.wording.accuracy import distribution_in_words
from fs_engine.report.wording.deployed import bias_sentence
from fs_engine.result.base import Note
from fs_engine.result.changes import (
    BiasChange,
    ChangeRule,
    Changes,
    CoefficientChange,
    Difference,
    IdList,
    OutlierChange,
    PredictorChange,
)
from fs_engine.result.display import verdict_in_words
from fs_engine.text import counted, figure, listed, percent, quoted

_NAMED_IDS = 5  # Up to this many are all named. Of more, a sentence has room for the leaders.
_SET_ASIDE = "outlying or remote rows"
_CHANGES = {
    "sign_change": f"reversed by {_SET_ASIDE}",
    "size_change": f"changed in size by {_SET_ASIDE}",
}
_MISSES = {
    "outlier_driven": f"missed only on {_SET_ASIDE}",
    "masked": f"missed (though {_SET_ASIDE} hide that)",
    "sign_change": f"missed (though {_SET_ASIDE} reverse its sign)",
    "size_change": f"missed (though {_SET_ASIDE} change its size)",
}


def word_the_changes(changes: Changes, pair: Pair) -> Changes:
    for model in changes.models:
        model.outliers.sentence = _outlier_sentence(model.outliers, changes)
        for bias in model.biases:
            bias.sentence = _bias_sentence(bias, bias is model.holdout_bias)
        for name, change in model.predictors.items():
            shifts = (
                shift_sentence(column, shift, model.outliers)
                for column, shift in change.coefficients.items()
            )
            verdict = verdict_sentence(name, change, model.kind)
            change.sentence = " ".join(filter(None, [verdict, *shifts]))
    if changes.gate:
        for rule in changes.gate.rules:
            rule.sentence = _rule_sentence(rule, changes.gate.asked.max_drift)
    notes = (*_about_meaning(pair), *_about_coding(pair, changes), *_about_method(pair, changes))
    changes.notes = [Note(code=code, text=text) for code, text in notes]
    return changes


def verdict_sentence(name: str, change: PredictorChange, kind: str) -> str:
    """Empty if there is nothing to say."""
    subject = f"An effect of {quoted(name)}" if kind == "fixed" else quoted(name)
    phrases = _MISSES if kind == "fixed" else _CHANGES
    was, now = (
        verdict and phrases.get(verdict, verdict_in_words(verdict, kind == "fixed"))
        for verdict in (change.earlier, change.later)
    )
    if was and now and {change.earlier_sign, change.later_sign} == {"positive", "negative"}:
        was, now = f"{was} and {change.earlier_sign}", f"{now} and {change.later_sign}"
    if was == now:
        return ""
    if not was:
        return f"{subject} had no verdict, and is now {now}."
    if not now:
        return f"{subject} was {was}, and now has no verdict."
    verdicts = {change.earlier, change.later}
    is_luck = change.shift == "none" and verdicts == {"stable", "not_significant"}
    remark = ", though its effect has not changed beyond chance" * is_luck
    return f"{subject} was {was}, and is now {now}{remark}."


def shift_sentence(column: str, change: CoefficientChange, outliers: OutlierChange) -> str:
    """Empty unless the coefficient differs beyond chance."""
    subject = "The intercept" if column == "intercept" else f"The coefficient of {quoted(column)}"
    whole, kept = change.all_rows, change.without_outliers
    if change.shift == "shifted":
        moves = [_move(kept, " on the rows kept"), _move(whole, " on all rows")]
        if kept == whole or not (outliers.earlier or outliers.later):
            moves = [_move(kept, "")]
        return f"{subject} has shifted: {', and '.join(filter(None, moves))}."
    if change.shift == "inconclusive":
        text = f"{subject} differs only once {_SET_ASIDE} are set aside, {_move(kept, '')}."
        return f"{text} Either they hide a shift, or the two searches set aside unlike rows."
    if change.shift != "outlier_driven":
        return ""
    text = f"{subject} went {_move(whole, ' on all rows')}, but that is due to"
    if not change.moved_in:
        return f"{text} {_SET_ASIDE}: without them it cannot be estimated."
    worst = outliers.worst_earlier if change.moved_in == "earlier" else outliers.worst_later
    such_as = f", such as {listed(worst[:3])}" if worst else ""
    return f"{text} {change.moved_in} {_SET_ASIDE}{such_as}. Without them: {_move(kept, '')}."


def _bias_sentence(change: BiasChange, on_holdout: bool) -> str:
    rows = " on the holdout" * on_holdout
    was, now = (bias_sentence(bias, bias) for bias in (change.earlier, change.later))
    return f"Now{rows}, {now[0].lower()}{now[1:]} Earlier, {was[0].lower()}{was[1:]}"


def _move(move: Difference | None, rows: str) -> str:
    return f"from {figure(move.earlier)} to {figure(move.later)}{rows}" if move else ""


def _outlier_sentence(outliers: OutlierChange, changes: Changes) -> str:
    was, now = outliers.earlier, outliers.later
    if not was and not now:
        return "There were none, and there are none now."
    text = f"{counted(now, 'row')} ({percent(now / changes.later.rows_used)}), "
    text += f"against {was:,} ({percent(was / changes.earlier.rows_used)})."
    if not (outliers.new and outliers.still and outliers.gone):
        return text
    groups = {"New": outliers.new, "Still there": outliers.still, "Gone": outliers.gone}
    text += "".join(f" {title}: {_ids(ids)}." for title, ids in groups.items())
    if absent := outliers.gone_from_the_data:
        verb = "is" if absent == 1 else "are"
        text += f" Of those gone, {absent:,} {verb} no longer among the rows analysed."
    return text


def _ids(ids: IdList) -> str:
    if ids.count <= _NAMED_IDS:
        return listed(ids.ids) or "none"
    return f"{ids.count:,}, led by {listed(ids.ids[:3])}"


def _rule_sentence(rule: ChangeRule, limit: float | None) -> str:
    if rule.rule == "max_drift":
        passed = f"No predictor or score has a stability index above {figure(limit)}."
        failed = f"The stability index is above {figure(limit)}, and beyond chance, for"
        undecided = f"The index is unknown, or above {figure(limit)} but within chance, for"
    else:
        passed, failed = "No verdict is worse than before.", "The verdict is worse for"
        undecided = "The verdicts cannot be compared for"
    cases = ((failed, rule.failing), (undecided, rule.undecided))
    return " ".join(f"{text} {listed(names)}." for text, names in cases if names) or passed


def _about_meaning(pair: Pair) -> Iterator[tuple[str, str]]:
    old, new = pair.earlier.data, pair.later.data
    nothing = "so coefficients, scores and accuracy are not compared."
    if pair.response_obstacle == "response":
        cause = f"was {quoted(old.response)} and is now {quoted(new.response)}"
        cause = cause if pair.differs("response") else "is scaled by each sample's own rows"
        yield "response_differs", f"The response {cause}, {nothing}"
    elif pair.response_obstacle == "offset":
        yield "offset_differs", f"The exposure, offset or trials differ, {nothing}"
    elif pair.response_obstacle == "event":
        yield "event_differs", f"The two results do not model the same event, {nothing}"
    elif pair.event_is_swapped:
        text = f"The event was {quoted(old.event)} and is now {quoted(new.event)}. Later signs"
        text += f" and scores are turned round to be about {quoted(old.event)}"
        ending = ", but this link's coefficients cannot be." if pair.obstacle == "event" else "."
        yield "event_swapped", text + ending
    if pair.differs("distribution") or pair.differs("link"):
        was, now = (
            f"{distribution_in_words(data.distribution)} ({data.link} link)" for data in (old, new)
        )
        effect = "are on different scales, and are not tested"
        effect = effect if pair.differs("link") else "keep their meaning"
        text = f"The distribution was {was} and is now {now}. Coefficients {effect}."
        yield "distribution_differs", text
    shared = [name for name in new.predictors if name in old.predictors]
    groups = {
        "Added": [name for name in new.predictors if name not in shared],
        "Dropped": [name for name in old.predictors if name not in shared],
        "A category in only one": [
            name for name in shared if (name in old.levels) != (name in new.levels)
        ],
    }
    if text := "".join(f"{title}: {listed(some)}. " for title, some in groups.items() if some):
        text += "A coefficient is an effect given the other predictors, so none is tested."
        yield "predictors_differ", f"The predictors differ. {text}"
    for when, result in (("earlier", pair.earlier), ("later", pair.later)):
        if names := pair.unmatched(result):
            yield "model_unmatched", f"The {when} result's {listed(names)} has no counterpart."


def _about_coding(pair: Pair, changes: Changes) -> Iterator[tuple[str, str]]:
    if pair.obstacle or not any(model.intercept for model in changes.models):
        return
    if names := sorted(pair.new_references - pair.recoded):
        text = f"The reference level of {listed(names)} differs. Earlier coefficients are moved to "
        text += "the later one, with cautious standard errors. A formula's C(x, ref=...) fixes it."
        yield "reference_differs", text
    if pair.recoded:
        text = f"The coefficients of {listed(sorted(pair.recoded))} and the intercept are not "
        text += "tested: they depend on each sample's own centre, knots, bins or reference level."
        yield "coding_differs", text


def _about_method(pair: Pair, changes: Changes) -> Iterator[tuple[str, str]]:
    results = {"earlier": pair.earlier, "later": pair.later}
    if (was := changes.earlier.version) != (now := changes.later.version):
        text = (
            f"The results are of fwdsearch {was} and {now}, whose methods differ. That alone can "
        )
        text += "change verdicts and outliers: analyse both with one release."
        yield "release_differs", text
    for when, result in results.items():
        if result.population and result.population.from_points:
            rows = len(result.points.row)
            text = f"The {when} result is from an older version. It lacks profiles of its rows, so "
            text += f"drift is judged on its {rows:,} plotted rows of {result.data.rows_used:,}."
            if not any(model.errors for model in result.models):
                text += " Its standard errors are classical, and its outliers were judged by the "
                text += "normal law, which flags more. Analyse its data again for like with like."
            yield "older_result", text
        if held := result.data.rows_held_out:
            text = f"The {when} result holds out {counted(held, 'row')}. Its verdicts, "
            text += "coefficients, outliers and population are those of the other rows."
            yield "holdout", text
        if not result.scorecard:
            yield "no_scorecard", f"The {when} result has no scorecard, and so no accuracy."
    settings = ("level", "errors", "weights", "counts", "cluster", "time")
    if names := [name for name in settings if pair.asked_otherwise(name)]:
        text = f"The specs differ in {listed(names)}, which alone can change verdicts and outliers."
        yield "settings_differ", text
    unquoted = {*pair.earlier.data.unquoted, *pair.later.data.unquoted}
    if names := [name for name in changes.drift_unknown if name in unquoted]:
        text = (
            f"The drift of {listed(names)} cannot be judged: a result holds no values of a column "
            "that its spec does not name. Analyse both periods with the columns to watch in "
            "`predictors`, or with all of these in `describe_by`."
        )
        yield "drift_unquoted", text
    if names := [name for name in changes.drift_unknown if name not in unquoted]:
        text = f"The drift of {listed(names)} is unknown: the results do not describe it alike."
        yield "drift_unknown", text
    if any(model.outliers.new is None and model.outliers.later for model in changes.models):
        yield "no_shared_id", "Outliers are only counted: matching them needs one `id` in both."
    if changes.earlier.data_sha256 == changes.later.data_sha256:
        yield "same_data", "Both results are of the same data."

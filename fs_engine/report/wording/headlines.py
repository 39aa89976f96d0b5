"""The conclusion and the few findings of a report's first page, in plain words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from fs_engine.report.wording.deployed import notable_mix
from fs_engine.report.wording.overturn import estimate_of, needed_if_clean
from fs_engine.report.wording.same_rows import by_same_rows, what_else_they_decide
from fs_engine.report.wording.segments import shared_by
from fs_engine.report.wording.verdicts import is_borderline, rows_set_aside
from fs_engine.result import ModelResult, Result
from fs_engine.result.deployed import HoldoutFindings
from fs_engine.result.display import (
    FRAGILE,
    OF_SIZE,
    DecidingSet,
    deciding_sets,
    remote_count,
    row_names,
    score_of,
    segment_of,
    share_of_total,
    with_verdict,
)
from fs_engine.result.findings import Comparison
from fs_engine.result.overturn import Overturn, Removal
from fs_engine.result.segments import Segment
from fs_engine.text import counted, figure, joined, listed, percent, printable, quoted, them

MOST_HEADLINES = 5
_FEW_ROWS = 5
_FEW_SHARE = 0.01
_MOST_NAMED_ROWS = 5
_MOST_NAMED_PREDICTORS = 4
_FAULTS = {
    "regime": "The model's errors change in the course of time",
    "separation": "Some predictors separate the outcomes completely",
    "curve": "The model misses a curved relation",
    "link": "The link function does not suit the data",
    "distribution": "Another distribution would suit the response better",
    "dispersion": "The response varies more than its distribution allows",
    "spread": "The size of the errors is not constant",
    "skew": "The errors are lopsided",
    "tails": "Large errors are more common than a normal law allows",
}
"""The gravest first."""


class Rank(IntEnum):
    """What a committee must hear first."""

    BIAS = auto()
    HOLDOUT = auto()
    COMPARISON = auto()
    FRAGILE = auto()
    MISSED = auto()
    ACCURACY = auto()
    MORE_FRAGILE = auto()
    OUTLIERS = auto()
    FAULT = auto()
    REST_FRAGILE = auto()
    WEAK = auto()
    SOUND = auto()


@dataclass(frozen=True)
class Headline:
    rank: Rank
    topic: str
    text: str
    is_warning: bool = True
    model: str | None = None


def headlines(result: Result) -> list[Headline]:
    """The gravest of all models. Each grave topic is heard once before any is heard again."""
    found = [own for model in result.models for own in _of_model(result, model)]
    found += map(_comparison, result.comparisons)
    found.sort(key=lambda own: (own.rank, not own.is_warning))
    firsts = list({own.rank: own for own in reversed(found)}.values())
    urgent = [
        own for own in found if own.rank == Rank.BIAS or (own in firsts and own.rank <= Rank.FAULT)
    ]
    chosen = [*urgent, *(own for own in found if own not in urgent)][:MOST_HEADLINES]
    return [own for own in found if own in chosen]


def conclusion(result: Result, model: ModelResult) -> str:
    """What is fragile, and on how many rows."""
    parts = []
    if own := model.deployed:
        fault = "biased" if own.bias.biased else "miscalibrated" * own.bias.miscalibrated
        parts.append(f"The predictions are {fault}." if fault else "No bias is shown.")
    judged = [own for own in model.predictors.values() if own.verdict or own.overturn]
    sets, rows = _gravest_sets(result, model), f"the {result.data.rows_used:,} rows"
    moved = [own for own in sets if _moves_only_the_size(result, model, own)]
    fragile = [own for own in sets if own not in moved]
    effects = counted(len(judged), "effect") + " tested" + " beyond them" * bool(model.deployed)

    def on_rows(sets: list[DecidingSet]) -> str:
        most = _MOST_NAMED_PREDICTORS * (2 if len(result.models) == 1 else 1)
        names = [
            f"{_label(model, own.predictor)} {'chiefly ' * _is_chief_part(model, own)}on "
            f"{counted(len(own.rows), 'row')}"
            for own in sets
        ]
        return joined(names[:most], len(names))

    if not judged:
        parts.append("No predictor's effect was tested.")
    elif moved and not fragile:
        parts.append(
            f"Of {effects}, the size of {len(moved):,} depends on a handful of rows: "
            f"{on_rows(moved)}. No effect's significance was found to be fragile."
        )
    elif not fragile:
        parts.append(f"Of {effects}, none was found to be fragile.")
    else:
        verb = "is fragile. It rests" if len(fragile) == 1 else "are fragile. Each rests"
        parts.append(
            f"Of {effects}, {len(fragile):,} {verb} on part of {rows}: {on_rows(fragile)}."
        )
        if moved:
            parts.append(f"The size of {len(moved):,} more depends on a handful: {on_rows(moved)}.")
    parts += _recurring(model, sets)
    if unsure := sum(own.verdict == "inconclusive" for own in judged):
        parts.append(f"The tests are inconclusive for {unsure:,}.")
    return " ".join(parts)


def _is_chief_part(model: ModelResult, own: DecidingSet) -> bool:
    """Whether the verdict was reached without more rows than these, which alone may not turn it."""
    finding = model.predictors[own.predictor]
    whole, kept = finding.all_rows, finding.without_outliers
    return bool(
        own.of == "responsible" and whole and kept and whole.rows - kept.rows > len(own.rows)
    )


def _recurring(model: ModelResult, fragile: list[DecidingSet]) -> Iterator[str]:
    """The rows to look at first."""
    times = Counter(row for own in fragile for row in own.rows)
    most = max(times.values(), default=0)
    if most > max(1, len(fragile) / 2):
        rows = sorted(row for row, count in times.items() if count == most)
        ids = {
            row: name for own in fragile for row, name in zip(own.rows, own.ids or (), strict=False)
        }
        names = _first_rows(model, rows, [ids.get(row) for row in rows] if ids else None)
        yield (
            f"{counted(len(rows), 'row')} ({names}) {'is' if len(rows) == 1 else 'are'} in "
            f"{'all' if most == len(fragile) else most} of these sets."
        )


def remote_sentence(model: ModelResult) -> str:
    count = remote_count(model)
    if not count:
        return ""
    return (
        f"{counted(count, 'row')} {'is' if count == 1 else 'are'} remote: so unlike the rest in a "
        f"predictor that the fit bends to {them(count)}. A remote row is not an outlier, and "
        "may be sound."
    )


def _of_model(result: Result, model: ModelResult) -> Iterator[Headline]:
    def headline(rank: Rank, topic: str, text: str, is_warning: bool = True) -> Headline:
        return Headline(rank, topic, text, is_warning, model.name)

    if own := model.deployed:
        yield headline(Rank.BIAS, "Bias", own.sentence, is_off(model))
        if missed := with_verdict(model, "stable"):
            text = f"The predictions would be better if they allowed for {_some(missed)}."
            yield headline(Rank.MISSED, "Missed", text)
    if held := model.holdout:
        yield headline(
            Rank.HOLDOUT, "Holdout", _holdout(result, model, held), is_worse_held_out(model)
        )
    fragile = _gravest_sets(result, model)
    for place, group in enumerate(by_same_rows(fragile)[:MOST_HEADLINES]):
        rank = Rank.REST_FRAGILE if place > 2 else Rank.MORE_FRAGILE if place else Rank.FRAGILE
        yield headline(
            rank,
            "Effect size" if _moves_only_the_size(result, model, group[0]) else "Fragile",
            _rests_on(result, model, group[0]) + what_else_they_decide(model, group),
        )
    if text := _accuracy(result, model):
        is_headline = result.data.distribution == "binomial"
        yield headline(Rank.ACCURACY if is_headline else Rank.SOUND, "Accuracy", text, False)
    if model.outliers.rows:
        yield headline(Rank.OUTLIERS, "Outliers", _outliers(result, model), False)
    codes = {note.code for note in model.errors.notes} if model.errors else set()
    if faults := [text for code, text in _FAULTS.items() if code in codes]:
        yield headline(Rank.FAULT, "Model form", ". ".join(faults[:3]) + ".")
    if model.deployed:
        return
    shaky = {own.predictor for own in fragile}
    stable = [name for name in with_verdict(model, "stable") if name not in shaky]
    weak = [name for name in stable if _falls_with_few(result, model.predictors[name].overturn)]
    sound = [name for name in stable if name not in weak]
    idle = [name for name in with_verdict(model, "not_significant") if name not in shaky]
    parts = [f"The evidence holds for {_some(sound)}."] * bool(sound)
    if weak:
        parts.append(
            f"It is weak for {_some(weak)}: a few rows would end it, as they would for any effect "
            "of that size."
        )
    borderline = [name for name in idle if is_borderline(model.predictors[name])]
    parts += [f"The evidence is borderline for {_some(borderline)}."] * bool(borderline)
    idle = [name for name in idle if name not in borderline]
    parts += [f"No effect is shown for {_some(idle)}."] * bool(idle)
    if unsure := with_verdict(model, "inconclusive"):
        parts.append(f"The tests are inconclusive for {_some(unsure)}.")
    if parts:
        yield headline(Rank.WEAK, "Other effects" if fragile else "Effects", " ".join(parts), False)


def is_off(model: ModelResult) -> bool:
    """Whether a fixed model's predictions or coefficients disagree with the data."""
    if not (own := model.deployed):
        return False
    differs = any(each.differs for each in (own.coefficients or {}).values())
    return own.bias.is_shown or differs


def is_worse_held_out(model: ModelResult) -> bool:
    held = model.holdout
    return bool(held and (held.loss_from != "none" or held.bias.is_shown))


def _falls_with_few(result: Result, overturn: Overturn | None) -> bool:
    found = overturn and overturn.significance
    return bool(found and found.count <= max(_FEW_ROWS, _FEW_SHARE * result.data.rows_used))


def _moves_only_the_size(result: Result, model: ModelResult, own: DecidingSet) -> bool:
    """Not so a handful that hides an effect's significance, makes it, or turns it round."""
    if own.of not in OF_SIZE or not (overturn := model.predictors[own.predictor].overturn):
        return False
    without = overturn.sets()[own.of]
    if not _is_significant(result, without):
        return not overturn.significant
    return overturn.significant and (without.t or 0.0) * overturn.t > 0


def _is_significant(result: Result, without: Removal) -> bool:
    return without.p is not None and without.p < 1 - result.provenance.spec.level


def _gravest_sets(result: Result, model: ModelResult) -> list[DecidingSet]:
    """For each effect that is fragile, or moved far, the set that shows it best. Gravest first."""

    def gravity(own: DecidingSet) -> tuple[int, float] | None:
        finding = model.predictors[own.predictor]
        if own.of == "responsible" or not (overturn := finding.overturn):
            return FRAGILE.index(str(finding.verdict)), len(own.rows)
        if own.of == "significance" and (found := overturn.significance):
            return (3, found.count) if overturn.is_fragile() else None
        movers = {"held_down_by": overturn.held_down_by, "held_up_by": overturn.held_up_by}
        grade = 5 if _moves_only_the_size(result, model, own) else 4
        return (grade, -abs(each.shift or 0.0)) if (each := movers.get(own.of)) else None

    graded = [(grade, own) for own in deciding_sets(model) if (grade := gravity(own))]
    best: dict[str, DecidingSet] = {}
    for _, own in sorted(graded, key=lambda pair: pair[0]):
        best.setdefault(own.predictor, own)
    return list(best.values())


def _rests_on(result: Result, model: ModelResult, own: DecidingSet) -> str:
    finding, rows = model.predictors[own.predictor], counted(len(own.rows), "row")
    beyond = " beyond the prediction" * bool(model.deployed)
    effect = f"effect of {_label(model, own.predictor)}{beyond}"
    names = _first_rows(model, own.rows, own.ids)
    rows += f" ({names})"
    if own.of == "responsible" or not (overturn := finding.overturn):
        assert finding.all_rows
        assert finding.without_outliers
        aside = finding.all_rows.rows - finding.without_outliers.rows
        whole = rows_set_aside(aside, finding.remote_count)
        if aside > len(own.rows):
            rows = f"{whole}, chiefly {rows}"
        elif finding.remote_count:
            rows = f"{whole} ({names})"
        text = {
            "outlier_driven": f"The {effect} shows only because of {rows}.",
            "masked": f"The {effect} shows on the other rows, but is hidden by {rows}.",
            "sign_change": f"The {effect} is turned the opposite way by {rows}.",
        }[str(finding.verdict)]
    elif own.of == "significance" and (found := overturn.significance):
        text = (
            f"The {effect} is no longer significant without {rows}. In well-behaved data that "
            f"would take {needed_if_clean(found)}."
        )
    else:
        way = "down" if own.of == "held_down_by" else "up"
        those = "that row" if len(own.rows) == 1 else "them"
        # Not "the effect": rows that hold a negative coefficient down make its effect stronger.
        subject = estimate_of(own.predictor, finding) + beyond
        subject += ", which is not significant," * (not overturn.significant)
        text = (
            f"T{subject[1:]} is held {way} by {rows}. Without {those} it is "
            f"{figure(overturn.sets()[own.of].estimate)} instead of {figure(overturn.estimate)}"
        )
        if not _moves_only_the_size(result, model, own):
            is_shown = _is_significant(result, overturn.sets()[own.of])
            text += ", and significant" if is_shown else ", and no longer significant"
        text += "."
    return text + _about(result, model, own.rows, segment_of(model, own.of, own.predictor))


def _about(result: Result, model: ModelResult, rows: list[int], segment: Segment | None) -> str:
    """What the rows carry, if a reader could care, and what they share."""
    text, share, named = "", share_of_total(model, rows), model.named_rows
    if named and share is not None and share >= _FEW_SHARE:
        they = "That row carries" if len(rows) == 1 else f"These {len(rows):,} carry"
        total = "events" if result.data.event else f"total of {quoted(named.total_of)}"
        text = f" {they} {percent(share)} of the {total}."
    return text + (f" {shared_by(segment, 'rows')}" if segment else "")


def _first_rows(model: ModelResult, rows: list[int], ids: list[str | None] | None) -> str:
    first = rows[:_MOST_NAMED_ROWS]
    if ids:
        return joined(row_names(model, first, ids, lambda own: printable(own, 20)), len(rows))
    return f"number{'s' * (len(rows) > 1)} {joined(list(map(str, first)), len(rows))}"


def _outliers(result: Result, model: ModelResult) -> str:
    rows = model.outliers.rows
    return (
        f"{counted(len(rows), 'row')} ({percent(len(rows) / result.data.rows_used)}) "
        f"{'does' if len(rows) == 1 else 'do'} not fit with the rest."
        f"{_about(result, model, rows, segment_of(model, 'outliers'))}"
    )


def _holdout(result: Result, model: ModelResult, held: HoldoutFindings) -> str:
    claim = {
        "none": "no loss of accuracy is shown",
        "few_rows": f"the errors are larger, because of {counted(len(held.outliers), 'row')}",
        "all_rows": "the errors are larger, and not because of a few rows",
    }[held.loss_from]
    score, bias, figures = score_of(result, model), held.bias, []
    if held.loss_ratio is not None:
        loss = "squared error" if held.accuracy.deviance is None else "deviance"
        figures.append(f"{held.loss_ratio:.2f} times the mean {loss} of the other rows")
        if expected := notable_mix(held):
            figures.append(f"its mix of predictions alone would give {expected:.2f}")
    if score and held.accuracy.auc is not None and score.accuracy_all_rows.auc is not None:
        figures.append(f"AUC {held.accuracy.auc:.3f} against {score.accuracy_all_rows.auc:.3f}")
    text = f"On the {counted(held.rows, 'row')} held out {claim}"
    text += f" ({'; '.join(figures)})." if figures else "."
    if bias.biased and bias.share is not None:
        way = "high" if bias.share > 0 else "low"
        text += f" On average the predictions are {percent(abs(bias.share))} too {way}."
    elif bias.biased:
        text += " None of the events that it expected there came about."
    return (
        text + " The predictions there do not vary in step with the outcomes." * bias.miscalibrated
    )


def _accuracy(result: Result, model: ModelResult) -> str:
    if not (score := score_of(result, model)):
        return ""
    own = score.accuracy_all_rows
    lead = "The model" if model.deployed else "On rows left out of its fit, the model"
    if own.auc is not None:
        return (
            f"{lead} ranks an event above a non-event in {percent(own.auc)} of pairs (AUC "
            f"{own.auc:.3f}, Gini {2 * own.auc - 1:z.3f}). It predicts a rate of "
            f"{percent(own.mean_predicted or 0.0)}, against {percent(own.mean_observed or 0.0)} "
            "observed."
        )
    share = own.r2 if own.deviance_explained is None else own.deviance_explained
    if share is None:
        return ""
    if share <= 0:
        return f"{lead} predicts no better than the average would."
    return f"{lead} explains {percent(share)} of the variation in {quoted(result.data.response)}."


def _comparison(own: Comparison) -> Headline:
    challenger, baseline = quoted(own.challenger), quoted(own.baseline)
    text = {
        "challenger": f"{challenger} predicts better than {baseline}, beyond chance.",
        "baseline": f"{challenger} predicts worse than {baseline}, beyond chance.",
        "neither": f"{challenger} is not shown to predict better or worse than {baseline}.",
    }[own.better]
    if own.baseline_rmse is not None and own.better != "neither":
        text += (
            f" Its typical error is {figure(own.challenger_rmse)}, against "
            f"{figure(own.baseline_rmse)}."
        )
    if own.overturn and (found := own.overturn.significance):
        text += f" That is no longer shown without {counted(found.count, 'row')}."
    # The rows that decide are among those that gain, so one rule is enough here.
    if shared := min(own.segments, key=lambda each: each.of == "gain", default=None):
        text += f" {shared_by(shared, 'rows that gain most' if shared.of == 'gain' else 'rows')}"
    return Headline(Rank.COMPARISON, "Challenger", text, own.better == "challenger")


def _label(model: ModelResult, name: str) -> str:
    return quoted(model.predictors[name].contrast or name)


def _some(names: list[str]) -> str:
    return listed(names, _MOST_NAMED_PREDICTORS)

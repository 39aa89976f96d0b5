"""What a reader should know before relying on a model's outliers."""

import json
from collections.abc import Iterator
from math import sqrt

from fs_engine.report.wording.fan import fan_of, scale_in_words
from fs_engine.result import ModelResult, Result
from fs_engine.result.base import Note
from fs_engine.result.display import allows_for_clusters
from fs_engine.result.fan import Fan, SuggestedTransform
from fs_engine.result.findings import TimeOrder
from fs_engine.result.search import Cluster, Outliers
from fs_engine.spec.monitors import POWERS_TRIED, FanOptions
from fs_engine.text import counted

_STRONG_AUTOCORRELATION = 0.3


def model_notes(result: Result, model: ModelResult) -> list[Note]:
    return [Note(code=code, text=text) for code, text in _notes(result, model)]


def _notes(result: Result, model: ModelResult) -> Iterator[tuple[str, str]]:
    outliers, count, n = model.outliers, len(model.outliers.rows), result.data.rows_used
    if not outliers.starts_agree:
        yield "starts_disagree", _dependence_on_start(outliers)
    if outliers.cluster:
        yield "second_population", _second_population(outliers.cluster, count)
    order = model.time_order
    # In clusters, neighbouring rows are alike because they share one.
    if (
        order
        and not allows_for_clusters(model)
        and (order.autocorrelation or 0) >= max(_STRONG_AUTOCORRELATION, 3 / sqrt(n))
    ):
        by_normal = bool(count and model.errors and model.errors.law == "normal")
        yield _serial(order, result.provenance.spec.time is not None, by_normal)
    if model.suggested_transform:
        yield "transformation_suggested", _suggestion(model.suggested_transform, fan_of(result))


def _dependence_on_start(outliers: Outliers) -> str:
    low, high = min(outliers.counts_by_start), max(outliers.counts_by_start)
    found = f"from {low:,} to {counted(high, 'row')}" if low < high else "different rows"
    return (
        f"The outliers depend on the start: {len(outliers.counts_by_start)} starts flagged "
        f"{found}. The result shows the best supported answer, "
        f"{counted(len(outliers.rows), 'row')}."
    )


def _second_population(cluster: Cluster, count: int) -> str:
    side = "above" if cluster.residual > 0 else "below"
    return (
        f"The {count:,} outliers look like a second population and not like stray errors: "
        f"{cluster.rows:,} of them lie about {abs(cluster.residual):.3g} {side} the fit, apart "
        "from the rows kept. Look for what they share, or for a term that the model lacks."
    )


def _serial(order: TimeOrder, has_time: bool, has_normal_outliers: bool) -> tuple[str, str]:
    statistic = f"strongly autocorrelated (Durbin-Watson {order.durbin_watson:.2f})"
    if not has_time:
        return "autocorrelated_without_time", (
            f"In the order of the file the residuals are {statistic}. If the rows are a time "
            "series, name the time column: without it the verdicts overstate significance."
        )
    text = f"The residuals are {statistic}. The verdicts allow for that, and the plain t does not."
    if has_normal_outliers:
        text += (
            " Nor does the outlier test: persistent errors make it flag runs of sound rows, so "
            "read a run as a period that the model fits badly."
        )
    return "autocorrelated", text


def _suggestion(found: SuggestedTransform, tested: Fan | None) -> str:
    family, power, left = found.family, found.power, found.outliers
    fan = "true" if power in FanOptions().lambdas else json.dumps({"lambdas": POWERS_TRIED[family]})
    advice = (
        f'Check the choice with "fan": {fan}, and analyse that scale with "transform": {power:g}.'
    )
    if tested and power == tested.recommended:
        advice = f'The fan plot agrees. Analyse that scale with "transform": {power:g}.'
    elif tested and power in tested.lambdas:
        advice = "The fan plot does not find that power best, and is the fuller test."
    return (
        "The errors may be mostly a matter of scale: with "
        f"{scale_in_words(family, power)}, the normal-theory test flags "
        f"{counted(left, 'row') if left else 'no row'}. {advice}"
    )

"""Turns a fitted scikit-learn or statsmodels model in a spec into a column of predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from fs_engine.api.predicting import Predictions, columns_read, predictions_of
from fs_engine.design import Design, build_design
from fs_engine.design.outcome import as_text, is_same_value
from fs_engine.errors import InputError
from fs_engine.families.fixed.scores import with_predicted_event
from fs_engine.numerics.arrays import Floats
from fs_engine.spec import Spec, parse_spec
from fs_engine.tables import Table, as_table
from fs_engine.text import quoted

_SCALES = {"log": np.log, "log1p": np.log1p, "log10": np.log10, "sqrt": np.sqrt}
_LEAST_LEVEL_RATIO = 2.2
"""Predictions down to half the response, or up to twice it, are always judged as biased ones."""
_MISCALIBRATION_PER_LEVEL_RATIO = 0.06
"""The further they are from the response's level, the less it takes to show another scale."""
_LARGEST_MISCALIBRATION = 0.75
"""In mean deviations of the response. On a log scale it leaves room for a drift of about 30%."""
_SLOPE_TOLERANCE = 0.25
"""Rescaled, a biased prediction has a slope of 1, a square root 2, and a logarithm its own mean."""
_RATIO_OF_ANOTHER_SCALE = 10.0
"""No drift moves an amount's level so far. A change of unit does, but leaves it proportional."""
_RATIO_OF_ONE_LEVEL = 1.3
"""It leaves room for a drift of 30%."""


def with_fitted_models(
    data: Any, spec: Spec | Mapping[str, Any]
) -> tuple[Table, Spec | Mapping[str, Any]]:
    """Such a model is an entry of `models`, or the `model` of an entry whose kind is `fixed`."""
    table = as_table(data)
    if not isinstance(spec, Mapping) or not isinstance(spec.get("models"), list | tuple):
        return table, spec
    entries, predicted, kinds, models = [], dict[str, Predictions](), [], []
    for index, entry in enumerate(spec["models"]):
        fields = dict(entry) if isinstance(entry, Mapping) else {"model": entry}
        if not hasattr(fitted := fields.pop("model", None), "predict"):
            entries.append(entry)
            continue
        name = f"prediction of model {index}"
        predicted[name] = predictions_of(fitted, data, spec)
        models.append(fitted)
        kinds.append(kind := predicted[name].kind)
        label = kind if kinds.count(kind) == 1 else f"{kind} {kinds.count(kind)}"
        entries.append({"kind": "fixed", "name": label, **fields, "prediction": name})
    if not predicted:
        return table, spec
    asked = parse_spec({**spec, "models": entries})
    columns = [pl.Series(name, predicted[name].values, nan_to_null=True) for name in predicted]
    design = build_design(table.with_columns(columns), asked)
    if design.unquoted:
        read = [columns_read(model, data, spec, design.unquoted) for model in models]
        asked = asked.model_copy(update={"describe_by": sorted({*asked.describe_by}.union(*read))})
    # A classifier gives the chance of either value, so the other models decide the event.
    of_classes = {name for name in predicted if predicted[name].chance_of is not None}
    if of_classes:
        others = [
            model for model in asked.models if getattr(model, "prediction", None) not in of_classes
        ]
        design = with_predicted_event(design, asked.model_copy(update={"models": others}))
        asked = asked.model_copy(update={"event": design.outcome.event})
    codes = table.label_codes(design.response)
    columns = [
        pl.Series(name, _as_means(predicted[name], design, codes), nan_to_null=True)
        for name in predicted
    ]
    return table.with_columns(columns), asked


def _as_means(predicted: Predictions, design: Design, codes: Mapping[Any, float]) -> Floats:
    """For every row of the table, the expected response: with its offset, and of its event."""
    outcome, values = design.outcome, predicted.values
    if outcome.event is None:
        if outcome.link == "log":
            values = values * predicted.exposure
        _check_scale(predicted.kind, values[design.rows], design)
        return values
    # A model of zeros and ones predicts their mean.
    event, other = (as_text(codes.get(name, name)) for name in (outcome.event, outcome.non_event))
    chance_of = predicted.chance_of or (other if event in ("0", "false") else event)
    for value, chances in ((event, values), (other, 1 - values)):
        if is_same_value(value, as_text(codes.get(chance_of, chance_of))):
            return chances
    message = f"{predicted.kind} has the class {quoted(chance_of)}"
    raise InputError(f"{message}, which is no value of {quoted(design.response)}.", "models")


def _check_scale(kind: str, values: Floats, design: Design) -> None:
    """Refuses predictions that are calibrated for a function of the response, and not for itself.

    Those that are merely biased, or bad, are calibrated for neither, and so are judged.
    """
    y, per = design.y, np.exp(design.sample.row_offsets * (design.outcome.link == "log"))
    with np.errstate(all="ignore"):  # A scale that the response cannot take gives NaN.
        ratio, slope = _level_ratio(values, y), _slope(values, y)
        is_proportional = abs(slope * values.mean() / y.mean() - 1) < _SLOPE_TOLERANCE
        distance = {name: _miscalibration(values, to(y)) for name, to in _SCALES.items()}
        by_exposure = min(_level_ratio(values * per, y), _level_ratio(values / per, y))
    limit = min(_LARGEST_MISCALIBRATION, _MISCALIBRATION_PER_LEVEL_RATIO * ratio)
    near = [name for name in _SCALES if distance[name] < limit and not is_proportional]
    is_only_biased = is_proportional or abs(abs(slope) - 1) < _SLOPE_TOLERANCE
    if not ratio > _LEAST_LEVEL_RATIO:
        return
    if by_exposure < _RATIO_OF_ONE_LEVEL:
        scale = "y on a scale that is out by a factor of the exposure,"
    elif near:
        scale = quoted(f"{min(near, key=distance.__getitem__)}(y)")
    elif ratio > _RATIO_OF_ANOTHER_SCALE and y.min() >= 0 and not is_only_biased:
        scale = "y on another scale,"
    else:
        return
    raise InputError(
        f"{kind} seems to predict {scale} where y is the response, {quoted(design.response)}: its "
        f"mean is {values.mean():.3g} against {y.mean():.3g}. Give the model's own left side in a "
        "`formula`, or give a column of predictions, which is judged as it is.",
        "models",
    )


def _level_ratio(values: Floats, y: Floats) -> float:
    levels = np.array([values.mean(), y.mean()])
    return float(1 + np.ptp(levels) / np.abs(levels).min())


def _miscalibration(values: Floats, y: Floats) -> float:
    """The mean distance of predictions from their recalibration, over y's mean deviation."""
    recalibrated = y.mean() + _slope(values, y) * (values - values.mean())
    return float(np.abs(recalibrated - values).mean() / np.abs(y - y.mean()).mean())


def _slope(values: Floats, y: Floats) -> float:
    return float(np.cov(values, y, ddof=0)[0, 1] / values.var()) if np.ptp(values) else 0.0

"""Turns a fitted scikit-learn or statsmodels model in a spec into a column of predictions."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from fs_engine.design.outcome import as_text, events_of, is_same_value
from fs_engine.design.roles import find_column
from fs_engine.design.variables import response_values
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Floats
from fs_engine.spec import Spec
from fs_engine.tables import Table
from fs_engine.tables.names import matches
from fs_engine.text import quoted


def with_fitted_models(
    table: Table, spec: Spec | Mapping[str, Any]
) -> tuple[Table, Spec | Mapping[str, Any]]:
    """Such a model is an entry of `models`, or the `model` of an entry whose kind is `fixed`."""
    if not isinstance(spec, Mapping) or not isinstance(spec.get("models"), list | tuple):
        return table, spec
    entries, columns, kinds = [], [], []
    for index, entry in enumerate(spec["models"]):
        fields = dict(entry) if isinstance(entry, Mapping) else {"model": entry}
        if not hasattr(fitted := fields.pop("model", None), "predict"):
            entries.append(entry)
            continue
        name = f"prediction of model {index}"
        columns.append(pl.Series(name, _predictions(fitted, table, spec), nan_to_null=True))
        kind = type(getattr(fitted, "model", fitted)).__name__
        kinds.append(kind)
        label = kind if kinds.count(kind) == 1 else f"{kind} {kinds.count(kind)}"
        entries.append({"kind": "fixed", "name": label, **fields, "prediction": name})
    if not columns:
        return table, spec
    return table.with_columns(columns), {**spec, "models": entries}


def _predictions(fitted: Any, table: Table, spec: Mapping[str, Any]) -> Floats:
    """NaN for a row that lacks an input which the model needs."""
    is_statsmodels = hasattr(getattr(fitted, "model", None), "exog_names")
    try:
        predicted = (_of_statsmodels if is_statsmodels else _of_scikit_learn)(fitted, table, spec)
        return np.asarray(predicted, np.float64).reshape(table.rows)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{type(fitted).__name__} cannot predict these rows: {error}", "models"
        ) from error


def _inputs(table: Table, names: Sequence[str]) -> Any:
    found = [table.frame[find_column(name, table.frame.columns, "models")] for name in names]
    return import_module("pandas").DataFrame(
        {name: own.to_numpy() for name, own in zip(names, found, strict=True)}
    )


def _response(spec: Mapping[str, Any]) -> str:
    return str(spec.get("response") or str(spec.get("formula")).split("~")[0].strip(" `"))


def _check_scale(own: str, spec: Mapping[str, Any]) -> None:
    """A model of `np.log(y)` does not predict `y`. Plain names may differ, as between tables."""
    names = [re.sub(r"\s|\b(np|numpy)\.", "", each) for each in (own, _response(spec))]
    calls = [re.findall(r"\b(log\w*|sqrt|exp|I|center|scale|diff)\(", each) for each in names]
    if calls[0] != calls[1] or (calls[0] and names[0] != names[1]):
        raise InputError(
            f"The model predicts {quoted(own)}, but the response is {quoted(_response(spec))}. "
            "Give the same left side in a `formula`, or give a column of predictions.",
            "models",
        )


def _event(table: Table, spec: Mapping[str, Any]) -> str:
    response = _response(spec)
    values = response_values(table, find_column(response, table.frame.columns, "response"))
    return events_of(values.drop_nulls(), spec.get("event"))[1]


def _of_scikit_learn(fitted: Any, table: Table, spec: Mapping[str, Any]) -> Floats:
    names = getattr(fitted, "feature_names_in_", None)
    if names is None and spec.get("predictors") is None:
        raise InputError(
            (
                f"{type(fitted).__name__} does not know its columns' names. Fit it to a "
                "DataFrame, or list them in order as `predictors`."
            ),
            "models",
        )
    columns = spec["predictors"] if names is None else list(names)
    inputs = _inputs(table, columns)
    complete = inputs.notna().all(axis=1).to_numpy()
    inputs = inputs.to_numpy() if names is None else inputs
    try:
        predicted = _means(fitted, inputs, table, spec)
    except (TypeError, ValueError):  # Only some models take gaps, and not all of those say so.
        predicted = np.full(table.rows, np.nan)
        predicted[complete] = _means(fitted, inputs[complete], table, spec)
    exposure = spec.get("exposure")
    if exposure is None or hasattr(fitted, "classes_") or matches(exposure, columns):
        return predicted
    # scikit-learn has no exposure, so a model that is not given it predicts a rate.
    return np.asarray(predicted * _inputs(table, [exposure]).to_numpy(np.float64)[:, 0])


def _means(fitted: Any, inputs: Any, table: Table, spec: Mapping[str, Any]) -> Floats:
    if not hasattr(fitted, "classes_"):
        return np.ravel(fitted.predict(inputs))
    event = _event(table, spec)
    places = [
        at
        for at, own in enumerate(np.asarray(fitted.classes_).tolist())
        if is_same_value(as_text(own), event)
    ]
    if len(places) != 1:
        raise InputError(
            f"{type(fitted).__name__} has no class {quoted(event)}, which is the event.", "models"
        )
    return np.asarray(fitted.predict_proba(inputs)[:, places[0]])


def _of_statsmodels(fitted: Any, table: Table, spec: Mapping[str, Any]) -> Floats:
    model, options = fitted.model, {}
    for field in ("exposure", "offset"):
        if np.any(getattr(model, field, None)):
            if spec.get(field) is None:
                raise InputError(f"The model was fitted with an {field}: name its column.", field)
            options[field] = _inputs(table, [spec[field]]).iloc[:, 0]
    if getattr(model, "formula", None):
        _check_scale(str(model.endog_names), spec)
        inputs = _inputs(table, table.frame.columns)
    else:
        names = [
            name
            for name in model.exog_names
            if name not in ("const", "alpha") or name in table.frame.columns
        ]
        inputs = _inputs(table, names).assign(const=1.0)[model.exog_names[: model.exog.shape[1]]]
    predicted = np.asarray(fitted.predict(inputs, **options), np.float64)
    if spec.get("trials") is None and set(np.unique(model.endog)) == {0, 1}:
        if (event := _event(table, spec)) not in ("0", "1", "false", "true") or isinstance(
            model.endog_names, list
        ):
            raise InputError(
                "Fit the statsmodels model to a response of 0 and 1, so that its event is known.",
                "models",
            )
        return 1 - predicted if is_same_value(event, "0") else predicted
    return predicted

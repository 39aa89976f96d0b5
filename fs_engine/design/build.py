"""Builds the design that a spec asks for."""

import numpy as np

from fs_engine.design.matrix import Design, Predictor
from fs_engine.errors import InputError
from fs_engine.spec import Spec
from fs_engine.tables import Table


def build_design(table: Table, spec: Spec) -> Design:
    frame = table.frame.with_row_index("\0")
    roles = [spec.response, spec.time, spec.id, "\0"]
    names = spec.predictors or [
        c.name for c in frame if c.dtype.is_numeric() and c.name not in roles
    ]
    for name in [*roles, *names]:
        if name and name not in frame.columns:
            raise InputError(f"There is no column {name!r}. The columns are {table.frame.columns}.")
    if spec.time:
        frame = frame.sort(spec.time, maintain_order=True)
    return Design(
        response=spec.response,
        y=frame[spec.response].to_numpy().astype(float),
        X=np.array(frame.select(names).to_numpy(), float, order="C"),
        column_names=tuple(names),
        predictors=tuple(Predictor(name, (index,)) for index, name in enumerate(names)),
        rows=frame["\0"].to_numpy().astype(np.int64),
        ids=frame[spec.id] if spec.id else None,
        times=frame[spec.time] if spec.time else None,
    )


def resolved_spec(spec: Spec, design: Design) -> Spec:
    return spec.model_copy(update={"predictors": [p.name for p in design.predictors]})

"""What a fixed model predicts, from its column or its coefficients."""

import numpy as np

from fs_engine.design.checks import LARGEST
from fs_engine.design.matrix import Design
from fs_engine.design.roles import find_column
from fs_engine.errors import InputError
from fs_engine.families.fixed.coefficients import given_coefficients
from fs_engine.numerics.arrays import Floats
from fs_engine.result.display import is_made_from_the_rows
from fs_engine.spec import Spec
from fs_engine.spec.models import FixedSpec
from fs_engine.text import quoted


def scores_of(design: Design, model: FixedSpec, spec: Spec) -> Floats:
    """On the scale of `design.y`. Raises InputError for a value that no mean can have."""
    distribution = design.outcome.likelihood
    if model.coefficients is not None:
        coefficients, terms = given_coefficients(design, model.coefficients)
        for name in (design.response, *(term.name for term in terms)):
            if spec.formula and is_made_from_the_rows(name):
                raise InputError(
                    f"{quoted(name)} is made from these rows, and not from those that gave the "
                    "coefficients. Write out its numbers, as in I(x - 40) or cut(x, [10, 20]), or "
                    "give a column of predictions.",
                    "models",
                )
        predictor = design.as_written.X @ coefficients[1:] + coefficients[0]
        scores = distribution.mean(predictor + design.sample.row_offsets)
        subject = "The coefficients give"
    elif spec.transform or (distribution.is_normal and spec.offset):
        field = "transform" if spec.transform else "offset"
        reason = "A column of predictions is of the response as it is"
        raise InputError(f"{reason}, so it does not go with `{field}`.", field)
    else:
        name = find_column(str(model.prediction), list(design.predictions), "models")
        scores, subject = design.predictions[name], f"{quoted(name)} has"
    possible, rule = np.abs(scores) < LARGEST, f"below {LARGEST:g} in size"
    if distribution.is_share:
        possible, rule = (scores >= 0) & (scores <= 1), "a chance from 0 to 1"
    elif possible.all() and not distribution.is_normal:
        possible, rule = scores >= 0, "an expected value, which cannot be negative"
    if not possible.all():
        at = int(possible.argmin())
        raise InputError(
            f"{subject} {scores[at]:g} in row {design.rows[at]}, but a prediction must be {rule}.",
            "models",
        )
    return scores

"""Whether a search can run as asked on this data."""

from fs_engine.design.sample import Sample
from fs_engine.errors import InputError
from fs_engine.families.base import Family
from fs_engine.outliers.sequential import MIN_TESTED_STEPS
from fs_engine.spec import Start


def check_search(family: Family, sample: Sample, start: Start, test_from: int | None) -> None:
    rows, columns = sample.X.shape
    if sample.weights is not None and not family.takes_weights:
        message = (
            "One of the models cannot be fitted with weights. Leave out the model or `weights`."
        )
        raise InputError(message, "weights")
    latest = rows - MIN_TESTED_STEPS
    if start.rows is not None:
        if max(start.rows) >= rows:
            raise InputError(
                f"The start has row {max(start.rows)}, but the rows run from 0 to {rows - 1}.",
                "start.rows",
            )
        if len(set(start.rows)) < len(start.rows):
            raise InputError("The start lists a row twice.", "start.rows")
        if len(start.rows) > latest:
            raise InputError(
                f"The start may have at most {latest} rows, to leave steps to test.", "start.rows"
            )
        family.check_start(sample, start.rows)
    if test_from is not None and not columns + 2 <= test_from <= latest:
        raise InputError(
            f"`test_from` must be from {columns + 2} to {latest} for this data, not {test_from}.",
            "test_from",
        )

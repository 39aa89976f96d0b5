"""Parts a design into the rows that models are fitted to and the rows that judge them."""

from dataclasses import replace

import numpy as np
import polars as pl

from fs_engine.design.checks import RowsNeeded, check_rows
from fs_engine.design.matrix import Design
from fs_engine.design.outcome import as_text, check_events, is_same_value
from fs_engine.design.response import check_response
from fs_engine.design.roles import find_column
from fs_engine.design.spare import checked_columns
from fs_engine.errors import InputError
from fs_engine.numerics.arrays import Flags
from fs_engine.spec import Spec
from fs_engine.tables import Table
from fs_engine.tables.dates import parse_dates
from fs_engine.text import listed, quoted

_LEAST_ROWS = 10


def held_rows(table: Table, design: Design, spec: Spec) -> Flags:
    held, holdout = rows_in_holdout(table, design, spec), spec.holdout
    assert holdout is not None
    if min(held.sum(), (~held).sum()) < _LEAST_ROWS:
        since = span = ""
        if holdout.column is None and (ends := first_and_last_time(design)):
            since = f" from {quoted(as_text(holdout.from_))} on"
            span = f" The times run from {ends[0]} to {ends[1]}."
        raise InputError(
            f"The holdout{since} has {held.sum():,} of the {len(held):,} rows used. It needs at "
            f"least {_LEAST_ROWS}, and must leave rows to fit.{span}",
            "holdout",
        )
    return held


def first_and_last_time(design: Design) -> list[str] | None:
    return design.times_at(np.array([0, len(design.rows) - 1]))


def rows_in_holdout(table: Table, design: Design, spec: Spec) -> Flags:
    """However few or many they are."""
    holdout = spec.holdout
    assert holdout is not None
    if holdout.column is None:
        held = _from_on(table, design, as_text(holdout.from_), spec.date_format)
    else:
        values = table.frame[find_column(holdout.column, table.frame.columns, "holdout")].gather(
            design.rows
        )
        distinct, wanted = values.drop_nulls().unique().sort(), as_text(holdout.value)
        chosen = [own for own in distinct if is_same_value(as_text(own), wanted)]
        if not chosen:
            found = listed([as_text(own) for own in distinct[:11]])
            message = (
                f"No row used has {quoted(wanted)} in {quoted(values.name)}, which has {found}."
            )
            raise InputError(message, "holdout")
        held = values.is_in(chosen).fill_null(False).to_numpy()
    return held


def _from_on(table: Table, design: Design, first: str, date_format: str | None) -> Flags:
    if (times := design.times) is None:
        raise InputError("A holdout `from` a time needs the `time` column.", "holdout.from")
    # Only the whole column shows what a time such as 202401 or 01/02/2024 means.
    as_written = table.frame[times.name].gather(design.rows).cast(pl.String)
    if len(same := times.filter(as_written == first)):
        return np.asarray(times >= same[0])
    try:
        if times.dtype.is_numeric():
            return (times >= float(first)).to_numpy()
        moment = parse_dates(pl.Series(times.name, [first]), date_format).cast(pl.Datetime)[0]
    except (InputError, ValueError):
        form = "a number" if times.dtype.is_numeric() else "a date such as 2025-01-31"
        raise InputError(
            f"The holdout's `from` must be {form}, or one of the times in {quoted(times.name)}.",
            "holdout.from",
        ) from None
    return np.asarray(times.cast(pl.Datetime).dt.replace_time_zone(None) >= moment)


def with_new_levels_set_aside(table: Table, design: Design, held: Flags) -> Table | None:
    """No model can predict a level that only the holdout has. None if there is no such level."""
    reasons = {}
    for term in design.terms:
        if term.levels is not None and not term.contains and term.name not in design.spare:
            codes = design.level_codes(term)
            for position in np.flatnonzero(~np.isin(codes, codes[~held])).tolist():
                level = quoted(term.levels[codes[position]])
                reasons[int(design.rows[position])] = (
                    f"only the holdout has {level} in {quoted(term.name)}"
                )
    if not reasons:
        return None
    reasons |= table.reading.not_observations
    return replace(table, reading=table.reading.model_copy(update={"not_observations": reasons}))


def split(design: Design, held: Flags, rows_needed: RowsNeeded) -> tuple[Design, Design]:
    """The development rows, checked as a design of their own, and the holdout."""
    fitted = design.take(np.flatnonzero(~held))
    (rows, columns), outcome = fitted.X.shape, fitted.outcome
    try:
        check_rows(rows, columns, rows_needed)
        X = checked_columns(fitted.X, design.terms, design.spare)
        if outcome.distribution == "normal":
            check_response(X, fitted.y, design.response)
        else:
            events = outcome.likelihood.events(fitted.y, outcome.trials)
            check_events(events, design.response, X.shape[1])
    except InputError as error:
        raise InputError(f"Outside the holdout: {error}", "holdout") from None
    return fitted, design.take(np.flatnonzero(held))

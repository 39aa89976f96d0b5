"""The spec to run, which asks for the same model whichever release accepted the search."""

from pydantic_core import from_json

from fs_engine.design import build_design
from fs_engine.design.formula.evaluation import Evaluator
from fs_engine.design.formula.parsing import parse_formula
from fs_engine.design.roles import assign_roles
from fs_engine.design.variables import response_values
from fs_engine.errors import InputError
from fs_engine.release import RELEASE
from fs_engine.spec import Spec, parse_spec, with_old_defaults
from fs_engine.tables import Table
from fs_store.tasks import Claim


def spec_to_run(claim: Claim, table: Table) -> Spec:
    if claim.release == RELEASE:
        return parse_spec(from_json(claim.spec))
    if claim.planned_spec:
        return parse_spec(from_json(claim.planned_spec))
    spec = parse_spec(with_old_defaults(from_json(claim.spec)))
    if spec.event is not None or spec.distribution not in ("auto", "binomial"):
        return spec
    return spec.model_copy(update={"event": _event_of_second_release(table, spec)})


def _event_of_second_release(table: Table, spec: Spec) -> str | None:
    """1 or true, or else the rarer value of the rows used, or else the one that sorts last."""
    try:
        outcome = build_design(table, spec).outcome
    except InputError as error:
        if error.field != "event":
            raise
        # This release asks which it is. Either value will do for counting the two.
        either = spec.model_copy(update={"event": _usual_response(table, spec)})
        outcome = build_design(table, either).outcome
    if outcome.event is None or outcome.non_event is None:
        return None
    events = int(outcome.y.sum())
    rows = {outcome.event: events, outcome.non_event: len(outcome.y) - events}
    is_number = all(value.lstrip("-").replace(".", "", 1).isdecimal() for value in rows)
    first, last = sorted(rows, key=float) if is_number else sorted(rows)
    is_flag = (first, last) in (("0", "1"), ("false", "true"))
    return last if is_flag or rows[last] <= rows[first] else first


def _usual_response(table: Table, spec: Spec) -> object:
    if spec.formula is None:
        values = response_values(table, assign_roles(table, spec).response)
    elif (
        response := parse_formula(spec.formula, table.frame.columns).response
    ).operation == "column":
        values = response_values(table, response.name)
    else:
        values = Evaluator(table, spec).values(response)
    return values.drop_nulls().mode()[0]

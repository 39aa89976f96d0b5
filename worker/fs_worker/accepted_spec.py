"""The spec to run, which asks for the same model whichever release accepted the search."""

from pydantic_core import from_json

from fs_engine.design import Design, build_design
from fs_engine.design.outcome import as_text
from fs_engine.release import RELEASE
from fs_engine.spec import Spec, parse_spec
from fs_engine.spec.models import FixedSpec
from fs_engine.tables import Table
from fs_store.old_specs import with_old_defaults
from fs_store.tasks import Claim


def spec_to_run(claim: Claim, table: Table) -> Spec:
    if claim.release == RELEASE:
        return parse_spec(from_json(claim.spec))
    if claim.planned_spec:
        return parse_spec(from_json(claim.planned_spec))
    spec = _with_old_names(parse_spec(with_old_defaults(from_json(claim.spec))))
    if spec.event is not None or spec.distribution not in ("auto", "binomial"):
        return spec
    # Release 0.2.0 chose these from all the rows, held out or not, and never by the predictions.
    design = build_design(table, spec)
    event = _event_of_second_release(table, design)
    return spec.model_copy(update={"distribution": design.outcome.distribution, "event": event})


def _event_of_second_release(table: Table, design: Design) -> str | None:
    """1 or true, or else the rarer value of the rows used, or else the one that sorts last."""
    outcome = design.outcome
    if outcome.event is None or outcome.non_event is None:
        return None
    events = int(outcome.y.sum())
    codes = table.label_codes(design.response)
    event, other = (as_text(codes.get(name, name)) for name in (outcome.event, outcome.non_event))
    rows = {event: events, other: len(outcome.y) - events}
    is_number = all(value.lstrip("-").replace(".", "", 1).isdecimal() for value in rows)
    first, last = sorted(rows, key=float) if is_number else sorted(rows)
    is_flag = (first, last) in (("0", "1"), ("false", "true"))
    return last if is_flag or rows[last] <= rows[first] else first


def _with_old_names(spec: Spec) -> Spec:
    """Release 0.2.0 called a fixed model by its kind, and a gate may name it so."""
    by_kind = [
        model.model_copy(update={"prediction": None}) if isinstance(model, FixedSpec) else model
        for model in spec.models
    ]
    named = zip(
        spec.models, spec.model_copy(update={"models": by_kind}).named_models(), strict=True
    )
    models = [model.model_copy(update={"name": old.name}) for model, old in named]
    return spec.model_copy(update={"models": models})

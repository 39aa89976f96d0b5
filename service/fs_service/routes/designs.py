"""What a spec would fit, told without running it."""

from functools import partial

from fastapi import Request

from fs_engine.design.holdout import first_and_last_time
from fs_engine.result.base import Record
from fs_engine.spec.distributions import DistributionName
from fs_service.dependencies import TheCaller, project_router, runtime_of
from fs_service.intake import Intake
from fs_service.problems import problems
from fs_service.routes.searches import SEARCH_BODY
from fs_service.uploads import body_of

router = project_router("searches")


class PlannedTerm(Record):
    name: str
    coefficients: list[str]
    """Their names. That of a category names its level, as in `driveway=no`."""


class PlannedDesign(Record):
    distribution: DistributionName
    values: list[str]
    """The two values of a binary response, the event first."""
    terms: list[PlannedTerm]
    rows: int
    """Those that are not set aside, with the holdout's."""
    rows_held_out: int | None
    """Null without a holdout, or where its rule cannot be applied."""
    times: list[str] | None
    """The first and the last."""


@router.post(
    "/designs", responses=problems(400, 404, 413), openapi_extra={"requestBody": SEARCH_BODY}
)
async def describe_design(request: Request, caller: TheCaller) -> PlannedDesign:
    """The distribution and the terms that a search's body stands for. Nothing is run or kept."""
    runtime = runtime_of(request)
    describe = partial(_described, Intake(runtime.database, caller))
    async with body_of(request, runtime.database.settings.max_body_bytes) as body:
        return await runtime.offload.run(caller.project, describe, body)


def _described(intake: Intake, content: bytes) -> PlannedDesign:
    design, held = intake.design(content)
    names, outcome = design.as_written.column_names, design.outcome
    return PlannedDesign(
        distribution=outcome.distribution,
        values=[own for own in (outcome.event, outcome.non_event) if own is not None],
        terms=[
            PlannedTerm(name=term.name, coefficients=[names[at] for at in term.columns])
            for term in design.terms
        ],
        rows=len(design.rows),
        rows_held_out=held,
        times=first_and_last_time(design),
    )

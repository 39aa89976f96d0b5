"""A part is one piece of an analysis that any thread or worker can run, with the same numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel

from fs_engine.numerics.progress import Progress

Output = TypeVar("Output", bound=BaseModel)


@dataclass(frozen=True, eq=False)
class Part(Generic[Output]):
    key: str
    """Unique in its plan, the same wherever the plan is built, and free of the user's text."""
    output: type[Output]
    """Its JSON form holds the output exactly."""
    compute: Callable[["Outputs", Progress], Output]
    """Given the outputs of `needs`. Calls the progress several times a second."""
    seconds: float
    """Estimated time on one core."""
    needs: tuple["Part[Any]", ...] = ()


def part(
    key: str, output: type[Output], work: Callable[..., Output], seconds: float, *needs: Part[Any]
) -> Part[Output]:
    """`work` is called with the output of each of `needs`, and then the progress."""
    return Part(key, output, lambda done, told: work(*map(done.of, needs), told), seconds, needs)


class Outputs(dict[str, BaseModel]):
    """The outputs of finished parts, by key."""

    def of(self, part: Part[Output]) -> Output:
        return cast(Output, self[part.key])

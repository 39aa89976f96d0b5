"""A part is one piece of an analysis that any thread or worker can run, with the same numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel

Output = TypeVar("Output", bound=BaseModel)

Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1. It stops the work by raising."""


def no_progress(done: float) -> None:
    """The progress of work that nobody watches."""


def share_of(progress: Progress, first: float, last: float) -> Progress:
    """The progress of a stage that takes the work from `first` to `last`."""
    return lambda done: progress(first + (last - first) * done)


def stages_of(progress: Progress, count: int) -> Iterator[Progress]:
    """The progress of each of so many equal stages."""
    return (share_of(progress, done / count, (done + 1) / count) for done in range(count))


def seed_for(seed: int, *purpose: int | str) -> int:
    """A seed below 2**31 for one use of the spec's seed, unrelated to that of any other use."""
    return int.from_bytes(sha256(" ".join(map(str, (seed, *purpose))).encode()).digest()[:4]) >> 1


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


class Outputs(dict[str, BaseModel]):
    """The outputs of finished parts, by key."""

    def of(self, part: Part[Output]) -> Output:
        return cast(Output, self[part.key])

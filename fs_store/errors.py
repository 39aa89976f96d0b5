"""Why the store refuses a call. Each message is for the caller."""

from fs_engine.errors import InputError


class NotFound(InputError):
    """There is no such thing, or it belongs to another project."""

    def __init__(self, noun: str) -> None:
        super().__init__(noun)

    def __str__(self) -> str:
        return f"There is no such {self.args[0]}."


class Conflict(InputError):
    """The thing is not in a state that allows the call."""


class QueueFull(InputError):
    """The project has as many unfinished searches as it may."""

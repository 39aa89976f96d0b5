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


class StorageFull(Exception):
    """The database's disk has no room for a write."""

    def __str__(self) -> str:
        return (
            "The disk that holds the database is full, or too nearly so for this. "
            "Delete datasets or searches, or ask the operator for more space."
        )

"""How workers are told that there is work."""

from typing import Protocol


class Queue(Protocol):
    """Its messages are all alike: "take the next task from the database".

    So a lost message is made up for by any other, a repeated one does no harm, and the order of
    work is the database's to decide.
    """

    def send(self, count: int) -> None:
        """Never waits and never fails. The sweeper makes up for what does not arrive."""

    def waiting(self) -> int | None:
        """How many messages nobody has taken yet. None if the queue cannot be reached."""

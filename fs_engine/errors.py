"""The error that bad input raises."""


class InputError(ValueError):
    """Data or a spec that cannot be analysed. The message names the cause, in a user's words.

    `field` is the spec's field at fault, such as "response", when there is one. The message may
    quote the user's data, so it is never logged.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field

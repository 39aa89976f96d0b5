"""What can go wrong between a program and the service."""

from fs_engine.errors import InputError


class ServiceError(Exception):
    """The service could not be reached or could not do the work. The message is its own, and never
    holds the key. It has the HTTP `status` and the `request_id`."""

    def __init__(
        self, message: str, status: int | None = None, request_id: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status. None if there was no answer."""
        self.request_id = request_id
        """Finds the request in the service's log."""


class Refused(ServiceError, InputError):
    """The fault is in the request: its data, spec, id or key. Sending it again would not help."""


class SearchFailed(ServiceError):
    """The search failed or was cancelled. `code` is the status's `error.code`, or `cancelled`."""

    def __init__(self, message: str, code: str = "cancelled") -> None:
        super().__init__(message)
        self.code = code
        """The status's `error.code`, or `cancelled`."""

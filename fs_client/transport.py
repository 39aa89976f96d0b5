"""HTTP calls that are retried, for a bounded time, when the service is busy or away."""

import random
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, BinaryIO, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from fs_client.errors import Refused, ServiceError
from fs_engine.errors import InputError

_Record = TypeVar("_Record", bound=BaseModel)

_WORTH_RETRYING = {429, 502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
_CONNECT_SECONDS = 10
_FIRST_CONTACT_ATTEMPTS = 3
"""An address that has never answered is more likely wrong than restarting."""


class Transport:
    def __init__(
        self,
        url: str,
        key: str | None,
        timeout: float,
        retry_seconds: float,
        verify: ssl.SSLContext | bool,
    ) -> None:
        self.url = _checked_url(url)
        self._retry_seconds, self._has_answered = retry_seconds, False
        self._http = httpx.Client(
            base_url=self.url,
            headers=_authorization(key),
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            verify=verify,
        )

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | BinaryIO | None = None,
    ) -> httpx.Response:
        """A successful answer. The request must be one that is safe to repeat."""
        params = {name: value for name, value in (params or {}).items() if value is not None}
        deadline = time.monotonic() + self._retry_seconds
        for attempt in count(1):
            if content is not None and not isinstance(content, bytes):
                content.seek(0)
            pause = random.uniform(0.5, 1) * min(_FIRST_PAUSE * 2 ** (attempt - 1), _LONGEST_PAUSE)
            started = time.monotonic()
            try:
                response = self._http.request(
                    method, path, params=params, headers=headers, content=content
                )
            except httpx.RequestError as cause:
                reason = str(cause) or type(cause).__name__
                error = ServiceError(f"No answer from {self.url}: {reason}")
                unreached = isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout)
                retry = self._has_answered or not unreached or attempt < _FIRST_CONTACT_ATTEMPTS
            else:
                self._has_answered = True
                # The attempt whose answer was lost may be the one that deleted the thing.
                gone = method == "DELETE" and attempt > 1 and response.status_code == 404
                if response.is_success or gone:
                    return response
                error, retry = self._error(response), response.status_code in _WORTH_RETRYING
                pause = max(pause, retry_after(response))
            if attempt == 1:  # A long upload or a long wait must not use up the time to retry.
                deadline += time.monotonic() - started
            if not retry or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        raise error

    def read(self, record: type[_Record], method: str, path: str, **request: Any) -> _Record:
        response = self.call(method, path, **request)
        try:
            return record.model_validate_json(response.content)
        except ValidationError:
            raise self._error(response) from None

    def _error(self, response: httpx.Response) -> ServiceError:
        status, request_id = response.status_code, response.headers.get("X-Request-ID")
        try:
            problem = response.json()
            detail, field = problem["detail"], problem["field"]
        except (ValueError, LookupError, TypeError):
            message = (
                f"{self.url} answered {status} {response.reason_phrase}, but not as fwdsearch "
                "does. Check the address, any proxy on the way, and that both run one release."
            )
            return ServiceError(message, status, request_id)
        if status >= 500 or status in _WORTH_RETRYING:
            return ServiceError(detail, status, request_id)
        refusal = Refused(detail, status, request_id)
        refusal.field = field
        return refusal


def retry_after(response: httpx.Response) -> float:
    """The seconds that the answer asks a caller to wait. A proxy may give a date."""
    value = response.headers.get("Retry-After", "0")
    with suppress(ValueError):
        return int(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0


def _checked_url(url: str) -> str:
    """Neither message repeats the address, which may hold a password."""
    try:
        parts = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host or parts.query or parts.fragment:
        raise InputError("The service's address must look like https://HOST or http://HOST:8000.")
    if parts.userinfo:
        raise InputError("The service's address cannot hold a name or password. Give a key.")
    return str(parts).rstrip("/")


def _authorization(key: str | None) -> dict[str, str]:
    if not (key := (key or "").strip()):
        return {}
    # Checked here, because httpx would quote a malformed header in its error.
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError("The key holds a space or another character that no key has.")
    return {"Authorization": f"Bearer {key}"}

"""Tells who is calling, from the key of a request."""

import time
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from fs_service.batching import BatchedLookup
from fs_store import keys
from fs_store.audit import Caller
from fs_store.database import Database

_LOCAL = Caller(keys.OPEN_PROJECT, "local")


class Authenticator:
    """Asks for no key only on an embedded server on loopback, until its first key is created."""

    def __init__(self, database: Database, loopback: bool) -> None:
        self._callers = BatchedLookup(database, keys.CALLERS, lambda row: Caller(*row[1:]))
        self._any_key = BatchedLookup(database, keys.ANY_KEY, bool)
        self._known: dict[str, tuple[Caller, float]] = {}
        is_local = loopback and database.settings.embedded
        self.may_be_open = not keys.has_been_locked(database) and is_local

    async def is_open(self) -> bool:
        if self.may_be_open and await self._any_key.get("any"):
            self.may_be_open = False
        return self.may_be_open

    async def authenticate(self, authorization: str | None) -> Caller:
        if authorization is None:
            if await self.is_open():
                return _LOCAL
            raise _refusal(
                "Send a key from `fwdsearch keys create`, as `Authorization: Bearer KEY`."
            )
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() == "bearer" and (caller := await self._holder(keys.digest(key.strip()))):
            return caller
        raise _refusal("The key is unknown or revoked. Send it as `Authorization: Bearer KEY`.")

    def close(self) -> None:
        self._callers.close()
        self._any_key.close()

    async def _holder(self, sha256: str) -> Caller | None:
        now = time.monotonic()
        if (known := self._known.get(sha256)) and now < known[1]:
            return known[0]
        if caller := await self._callers.get(sha256):
            self._known[sha256] = caller, now + keys.TRUSTED_SECONDS
        return caller


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_foreign(headers: Headers) -> bool:
    """Whether another site's page may have sent this, directly or by pointing its name here."""
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return True
    return not is_loopback(name) or headers.get("origin") not in (None, f"http://{host}")


def _refusal(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

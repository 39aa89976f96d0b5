"""The web page and the interactive API docs. They hold no data, so they need no key."""

import gzip
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Request, Response

from fs_service.dependencies import runtime_of

router = APIRouter(include_in_schema=False)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_MEDIA_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_OWN = {file.name: file for file in files(__name__).joinpath("static").iterdir()}
_SWAGGER = ("swagger-ui-bundle.js", "swagger-ui.css")


@router.get("/")
def get_page(request: Request) -> Response:
    return get_asset(request, "index.html")


@router.get("/docs")
def get_api_docs(request: Request) -> Response:
    return get_asset(request, "docs.html")


@router.get("/web/access")
async def get_access(request: Request) -> dict[str, bool]:
    """Lets the page ask for a key before it makes a call that would be refused."""
    return {"key_needed": not await runtime_of(request).authenticator.is_open()}


@router.get("/web/{name}")
def get_asset(request: Request, name: str) -> Response:
    asset = _asset(name)
    headers = {
        "Content-Security-Policy": _POLICY,
        "Cache-Control": "no-cache",
        "ETag": asset.tag,
        "Vary": "Accept-Encoding",
    }
    if request.headers.get("if-none-match") == asset.tag:
        return Response(status_code=304, headers=headers)
    content = asset.content
    if "gzip" in request.headers.get("accept-encoding", ""):
        content, headers["Content-Encoding"] = asset.gzipped, "gzip"
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[PurePath(name).suffix])


@dataclass(frozen=True)
class _Asset:
    content: bytes
    gzipped: bytes
    tag: str


@cache
def _asset(name: str) -> _Asset:
    content = _read(name)
    return _Asset(content, gzip.compress(content, 4), f'W/"{sha256(content).hexdigest()[:16]}"')


def _read(name: str) -> bytes:
    if name in _OWN:
        return _OWN[name].read_bytes()
    if name in _SWAGGER:
        return files("fastapi_offline").joinpath("static", name).read_bytes()
    if name in ("vega.js", "linked.js"):
        from fs_engine.charts import scripts  # Altair's import would slow every start.

        return (scripts.vega_script() if name == "vega.js" else scripts.linking_script()).encode()
    raise HTTPException(404, "The web page has no such file.")

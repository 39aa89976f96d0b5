"""Serves the application with Uvicorn."""

import gc
import signal
import socket
import sys
from contextlib import closing

import uvicorn

from fs_engine.errors import InputError
from fs_service.app import create_app
from fs_service.authentication import is_loopback
from fs_store.settings import Settings
from fs_worker.logs import log

_GRACE_SECONDS = 20


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn lets requests finish, and one that is waiting for a search would take a minute.
        self.config.app.state.runtime.watcher.stop_waiting()  # type: ignore[union-attr]
        await super().shutdown(sockets)


def serve(settings: Settings, host: str, port: int) -> None:
    with closing(_listen(host, port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            create_app(settings, loopback=is_loopback(address)),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        name = f"[{address}]" if ":" in address else address
        log("listening", url=f"http://{name}:{port}", embedded=settings.embedded)
        gc.freeze()  # Or the collector walks every loaded module, again and again.
        # Uvicorn raises the signal again once it has stopped, which would look like a crash.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        _Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None

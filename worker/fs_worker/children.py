"""Child processes of the server, for all work whose memory follows the data.

Each runs one call at a time, so one that is killed for its memory takes only that call with it.
"""

import atexit
import gc
import io
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import IO, Any, TypeVar

from fs_store.settings import MEBIBYTE, Settings
from fs_worker import logs

_Answer = TypeVar("_Answer")
_File = TypeVar("_File", bound=IO[bytes])

# A fork of a process that has only imported starts at once, and shares that memory. Elsewhere
# than on Linux, system libraries do not survive a fork.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"

# Allocators keep what they once needed, so a child that has grown by more is replaced.
_KEPT_BYTES = 384 * MEBIBYTE

_SAFE_PATH = "PYTHONSAFEPATH"  # Without it they would import from the working directory.
_environment_lock = threading.Lock()

asked_to_stop = threading.Event()
"""In a child: the server is stopping, and a long call should return."""


class ChildDied(Exception):
    """Most likely it was killed for using too much memory."""


def preload(module: str) -> None:
    """Begins to import, in the background, what every child will need."""
    if START_METHOD != "forkserver":
        return
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload([module])
    with _safe_path(), suppress(OSError):  # Children are then spawned.
        forkserver.ensure_running()


@contextmanager
def _safe_path() -> Iterator[None]:
    with _environment_lock:
        is_ours = _SAFE_PATH not in os.environ
        os.environ.setdefault(_SAFE_PATH, "1")
        try:
            yield
        finally:
            if is_ours:
                del os.environ[_SAFE_PATH]


class Children:
    """There are as many as there have been calls at once, so callers set the limit."""

    def __init__(self, settings: Settings) -> None:
        self._log_level = settings.log_level
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._all: set[_Child] = set()
        self._closed = False
        atexit.register(self.close)  # Python waits for its children as it exits.

    def run(
        self,
        work: Callable[..., _Answer],
        body: IO[bytes] | None = None,
        into: IO[bytes] | None = None,
    ) -> _Answer:
        """Returns or raises what `work` does. It is given the bytes of `body`, if there is one.

        With `into`, the bytes that it returns are written there instead. Both travel in pieces.
        """
        child, reusable = self._take(), False
        try:
            answer, error, reusable = child.call(work, body, into)
        finally:
            with self._lock:
                if reusable and not self._closed:
                    self._idle.append(child)
                else:
                    self._discard(child)
        if error is not None:
            raise error
        return answer  # type: ignore[no-any-return]

    def ask_to_stop(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._all:
                child.ask_to_stop()

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            self._closed = True
            for child in list(self._all):
                self._discard(child)

    def _take(self) -> "_Child":
        while True:
            with self._lock:
                if self._closed:
                    raise ChildDied
                if not self._idle:
                    self._all.add(child := _Child(self._log_level))
                    return child
                child = self._idle.pop()  # The last used is the warmest.
            if child.answers():
                return child
            with self._lock:
                self._discard(child)

    def _discard(self, child: "_Child") -> None:
        if child in self._all:
            self._all.remove(child)
            child.end()


class _Child:
    def __init__(self, log_level: str) -> None:
        self._calls, calls = multiprocessing.Pipe()
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)

        def start(method: str) -> Any:
            context: Any = multiprocessing.get_context(method)
            process = context.Process(target=_serve, args=(calls, lifeline, log_level))
            process.start()
            return process

        with calls, lifeline, _safe_path():
            try:
                self.process = start(START_METHOD)
            except OSError as error:
                # Forks are asked for on a socket in the temporary folder, which may have been
                # cleaned, or have too long a name.
                logs.log("child process not forked", logging.WARNING, error)
                self.process = start("spawn")

    def call(
        self, work: Callable[..., Any], body: IO[bytes] | None, into: IO[bytes] | None
    ) -> tuple[Any, Exception | None, bool]:
        """The answer, the error, and whether the child is worth keeping."""
        try:
            self._calls.send((work, body is not None, into is not None))
            if body is not None:
                _send(self._calls, body)
            if into is not None:
                _receive(self._calls, into)
            return self._calls.recv()  # type: ignore[no-any-return]
        except (EOFError, ConnectionError):
            raise ChildDied from None

    def answers(self) -> bool:
        """A process that was killed counts as alive for as long as its memory takes to free."""
        try:
            self.call(int, None, None)
        except ChildDied:
            return False
        return self.process.is_alive()  # type: ignore[no-any-return]

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self._lifeline.send(None)

    def end(self) -> None:
        self._lifeline.close()
        self.process.kill()
        self.process.join()


def _serve(calls: Connection, lifeline: Connection, log_level: str) -> None:
    gc.freeze()  # Or the collector would touch, and so copy, all the memory that is shared.
    for number in (signal.SIGINT, signal.SIGTERM):  # Sent to the group, they are for the server.
        signal.signal(number, signal.SIG_IGN)
    logs.configure(log_level)
    threading.Thread(target=_follow, args=[lifeline], daemon=True).start()
    most_bytes = _peak_bytes() + _KEPT_BYTES
    try:
        while True:
            _answer(calls, most_bytes)
    except (EOFError, ConnectionError):
        pass
    except BaseException as error:  # Python would print its text, which can quote data.
        logs.log("child process failed", logging.ERROR, error)


def _answer(calls: Connection, most_bytes: int) -> None:
    work, has_body, gives_bytes = calls.recv()
    arguments = [_receive(calls, io.BytesIO()).getvalue()] if has_body else []
    answer = failure = None
    try:
        answer = work(*arguments)
    except Exception as error:
        failure = error.with_traceback(None)
    if gives_bytes:
        _send(calls, io.BytesIO(answer or b""))
        answer = None
    calls.send((answer, failure, _peak_bytes() < most_bytes))


def _follow(lifeline: Connection) -> None:
    """The pipe closes however the server ends, and its children must not outlive it."""
    with suppress(EOFError, OSError):
        while True:
            lifeline.recv()
            asked_to_stop.set()
    os._exit(1)


def _send(pipe: Connection, source: IO[bytes]) -> None:
    while piece := source.read(MEBIBYTE):
        pipe.send_bytes(piece)
    pipe.send_bytes(b"")


def _receive(pipe: Connection, target: _File) -> _File:
    while piece := pipe.recv_bytes():
        target.write(piece)
    return target


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

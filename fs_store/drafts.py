"""Folders for a copy of the store that is being made. None outlives the process that makes it.

A copy that was left behind would keep data that its owner has since deleted.
"""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fs_store.address import FILE_NAME

_PREFIX = "fwdsearch-draft-"
_LOCK = "lock"
# Its input ends when the process that started it does, even by SIGKILL, which no handler sees.
_REMOVER = """
import shutil, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGINT, signal.SIG_IGN)
print(flush=True)
sys.stdin.read()
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An empty file that only its owner can read. Move it out to keep it."""
    remove_abandoned(folder)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=folder) as draft,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _REMOVER, draft],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as remover,
        closing(sqlite3.connect(Path(draft, _LOCK))) as lock,  # SQLite locks on every system.
    ):
        assert remover.stdout
        remover.stdout.readline()
        lock.execute("BEGIN EXCLUSIVE")
        copy = Path(draft, FILE_NAME)
        copy.touch(0o600)
        yield copy


def remove_abandoned(folder: Path) -> None:
    """Those of a power cut or a killed container, which end the remover too."""
    for copy in list(folder.glob(f"{_PREFIX}*/{FILE_NAME}")):
        # A draft that is in use is locked, and another user's is not ours to remove.
        with suppress(sqlite3.Error):
            with closing(sqlite3.connect(copy.parent / _LOCK, timeout=0)) as lock:
                lock.execute("SELECT * FROM sqlite_master")
            shutil.rmtree(copy.parent, ignore_errors=True)

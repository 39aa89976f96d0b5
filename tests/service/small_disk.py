"""A small disk for one server: a real one where Linux lets a user mount it, or else a pretence."""

import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from fs_store.settings import MEBIBYTE

_BYTES = 320 * MEBIBYTE
_VARIABLE = "PRETENDED_DISK"


def small_disk(folder):
    mounting = f'mount -t tmpfs -o size={_BYTES} tmpfs "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounting, folder]
    if shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode:
        return _Mounted(folder, prefix)
    return _Pretended(folder)


class _Mounted:
    def __init__(self, folder, prefix):
        self.folder, self.prefix = folder, prefix  # The prefix goes before the server's command.

    def fill(self, server, name):
        """To the last byte, with a file whose path is returned."""
        file = Path(f"/proc/{server.popen.pid}/root{self.folder}/{name}")
        with file.open("ab", buffering=0) as filler:
            for size in (MEBIBYTE, 512):
                with suppress(OSError):
                    while True:
                        filler.write(bytes(size))
        return file


class _Pretended:
    """The server is told what the folder's files leave free. SQLite's own writes never fail."""

    def __init__(self, folder):
        self.folder, self.prefix = folder, ["env", f"{_VARIABLE}={folder}"]

    def fill(self, _, name):
        (file := self.folder / name).touch()
        os.truncate(file, _free_in(self.folder))
        return file


def pretend_if_asked():
    """In the server, and in each of its children."""
    if not (folder := os.environ.get(_VARIABLE)):
        return
    make_file = tempfile.TemporaryFile

    def make_file_if_there_is_room(*arguments, **options):
        if not _free_in(folder):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return make_file(*arguments, **options)

    tempfile.TemporaryFile = make_file_if_there_is_room
    shutil.disk_usage = lambda _: SimpleNamespace(free=_free_in(folder))


def _free_in(folder):
    free = _BYTES
    for file in Path(folder).rglob("*"):
        with suppress(FileNotFoundError):
            free -= file.stat().st_size
    return max(free, 0)

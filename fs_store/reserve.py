"""Disk space that is set aside, because SQLite cannot delete anything without first writing."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from fs_store.settings import MEBIBYTE

RESERVE_BYTES = 64 * MEBIBYTE
LOW_BYTES = 16 * MEBIBYTE
"""With less than this free, the disk counts as full."""


class Reserve:
    """A file of zeros beside the database. Any of its processes may give it up, or renew it."""

    def __init__(self, database_file: Path) -> None:
        self._file = Path(f"{database_file}-reserve")

    def spare_bytes(self) -> int:
        """What may still be stored. It is negative on a full disk, and the reserve is then free."""
        try:
            held = self._file.stat().st_size
        except FileNotFoundError:
            held = 0
        spare = shutil.disk_usage(self._file.parent).free + held - RESERVE_BYTES - LOW_BYTES
        if spare < 0:
            self.release()
        elif held < RESERVE_BYTES and not self._renew():
            return -1
        return spare

    def release(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    def _renew(self) -> bool:
        """False under a quota, of which the disk's free space says nothing."""
        try:
            self._file.touch(0o600)
            with self._file.open("r+b") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
                else:
                    file.write(bytes(RESERVE_BYTES))
        except OSError:
            self.release()
            return False
        return True

"""Where `--report` writes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fs_engine.errors import InputError
from fs_engine.text import printable


def check_report_path(path: Path, *inputs: Path | None) -> None:
    """Refuse a path before the analysis has taken its time. It leaves the path as it was."""
    with _writing(path):
        if not path.exists():
            path.touch()
            path.resolve().unlink()
        elif any(other and other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"The report would overwrite the input {path}.", "report")
        elif not path.is_fifo():
            path.open("ab").close()


def write_report(path: Path, page: str) -> None:
    with _writing(path):
        path.write_bytes(page.encode())
    print(f"The report is in {printable(str(path))}", file=sys.stderr)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write the report {path}: {error.strerror}.", "report") from None

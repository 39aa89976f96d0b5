"""Runs the `fwdsearch` command in this process, which saves starting Python."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest

from fs_service.cli import main


def fwdsearch(*arguments, url=None, key=None):
    """`url` and `key` go into the environment."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["fwdsearch", *map(str, arguments)])
        patch.setenv("FS_URL", url or "")
        patch.setenv("FS_API_KEY", key or "")
        with pytest.raises(SystemExit) as ended:
            main()
    out, err = (each.buffer.getvalue().decode() for each in (out, err))
    return SimpleNamespace(code=ended.value.code, out=out, err=err)

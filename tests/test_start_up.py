"""What the command loads, and where kernels are kept."""

import os
import shutil
import subprocess
import sys

from tests.reference import ROOT

EXAMPLE = ROOT / "examples" / "simulated_masked_outliers.csv"


def imported_by(*arguments):
    line = [sys.executable, "-X", "importtime", "-m", "fs_service", *map(str, arguments)]
    timings = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    return {entry.split("|")[-1].strip() for entry in timings.splitlines()}


def test_help_imports_no_numerical_library():
    loaded = imported_by("--help")
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "numba", "sklearn", "polars", "pandas"}


def test_a_linear_run_imports_only_what_it_uses():
    loaded = imported_by("run", EXAMPLE, "--response", "loss")
    assert "numba" in loaded
    assert not loaded & {"sklearn", "scipy.stats", "pandas", "altair", "fastapi", "sqlalchemy"}


def test_a_kernel_compiles_once_and_says_so_when_the_package_cannot_be_written_to(tmp_path):
    package = tmp_path / "fs_engine"
    shutil.copytree(ROOT / "fs_engine", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "numerics" / "__pycache__").touch()  # Unlike permissions, a file stops root too.
    script = "import numpy; from fs_engine.numerics.vectors import copy_into as f; f(*numpy.eye(2))"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}

    def messages():
        line = [sys.executable, "-c", script]
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run(line, check=True, **options).stderr

    assert "Compiling" in messages()
    assert messages() == ""
    (package / "release.py").write_text('RELEASE = "99.0.0"\n')
    assert "Compiling" in messages()  # No release opens another's cache.

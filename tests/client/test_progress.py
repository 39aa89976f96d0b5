"""Progress where standard error is a pipe or a log."""

import json
import os
import re
import subprocess
import sys

import polars as pl
import pytest

from fs_engine.numerics.progress import progress_lines
from tests.client.command import fwdsearch
from tests.service.samples import columns

LINES = r"(Searching: \d+% after 0:00:\d\d\n)+"


@pytest.fixture
def no_pause(monkeypatch):
    monkeypatch.setattr("fs_engine.numerics.progress._SECONDS_BETWEEN_LINES", 0)


@pytest.fixture
def file(tmp_path):
    pl.DataFrame(columns()).write_csv(tmp_path / "data.csv")
    return tmp_path / "data.csv"


def test_a_line_comes_every_ten_seconds_and_not_before(capsys):
    say = progress_lines(iter([100, 101, 109, 110, 119, 3_825]).__next__)
    for done in (0.1, 0.2, 0.257, 0.3, 0.999):
        say(done)
    assert capsys.readouterr() == (
        "",
        "Searching: 25% after 0:00:10\nSearching: 99% after 1:02:05\n",
    )


def test_a_closed_pipe_changes_neither_the_work_nor_the_exit_code():
    code = (
        "from fs_engine.numerics.progress import progress_lines;"
        "progress_lines(iter([0, 60]).__next__)(0.5); print('done')"
    )
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run(
        [sys.executable, "-E", "-c", code], stdout=subprocess.PIPE, stderr=writing, check=False
    )
    os.close(writing)
    assert (ran.returncode, ran.stdout) == (0, b"done\n")


def test_piped_commands_print_plain_lines_and_only_the_result_as_output(no_pause, file, access):
    here = fwdsearch("run", file, "--response", "y", "--json")
    there = fwdsearch("submit", file, "--response", "y", "--json", **access)
    assert re.fullmatch(LINES, here.err)
    assert re.fullmatch(rf"Search \S+\n{LINES}", there.err)
    assert json.loads(here.out)["models"] == json.loads(there.out)["models"]


def test_a_piped_client_prints_plain_lines_unless_told_not_to(
    no_pause, client, capsys, monkeypatch
):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    client.analyse(columns(), response="y")
    out, err = capsys.readouterr()
    assert out == ""
    assert re.fullmatch(LINES, err)
    client.analyse(columns(), response="y", progress=False)
    assert capsys.readouterr() == ("", "")

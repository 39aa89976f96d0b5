"""The README's examples run as written, but for the port, and the docs' links lead somewhere."""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reference import ROOT
from tests.service.stack import Stack

USE = (ROOT / "README.md").read_text(encoding="utf-8").split("## Use it")[1].split("\n## ")[0]
EXAMPLES = re.findall(r"```(sh|python)\n(.*?)```", USE, re.DOTALL)


def run(language, code, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    program = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
    return subprocess.run(
        [*program, code],
        cwd=folder,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("service")) as stack:
        yield stack.url


@pytest.mark.parametrize(
    ("language", "code"), EXAMPLES, ids=["command", "library", "curl", "client"]
)
def test_the_example_finds_what_the_fee_rests_on(url, tmp_path, language, code):
    if "curl" in code and not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("curl and jq are not both installed")
    done = run(language, code.replace("http://127.0.0.1:8000", url), tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search("outlier.driven", done.stdout)
    assert (tmp_path / "report.html").exists() == ("report.html" in code)


def test_the_worked_example_goes_from_scores_to_a_revalidation_report(tmp_path):
    page = (ROOT / "docs" / "revalidation.md").read_text(encoding="utf-8")
    done = run("sh", re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1], tmp_path)
    assert done.returncode == 1, done.stderr
    report = html.unescape((tmp_path / "changes.html").read_text(encoding="utf-8"))
    assert "for 'utilisation' and 'score of pd'" in report
    assert "worse for 'home'" in report


def test_the_demo_prints_findings_for_each_data_set():
    demo = [sys.executable, ROOT / "examples" / "demo.py"]
    printed = subprocess.run(demo, capture_output=True, text=True, check=True).stdout
    assert "442 rows" in printed
    assert "12 of 200 rows" in printed
    assert re.search(r"The event is 'default'.*Outlier driven +'fee'.*AUC 0\.", printed, re.DOTALL)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

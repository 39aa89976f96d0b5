"""Does what a page says, as a reader would, and checks what the page shows against what comes out.

| Block | Is |
|---|---|
| `python` | Run. A page's blocks share their names |
| `sh` | Run, a command at a time. One that should not exit 0 ends in `# exits 1` |
| `json NAME` | Saved as the file NAME, for a later block to use |
| `text` | What the block before printed, but for spacing. `...` stands for anything |
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from fs_service import cli
from tests.reference import ROOT
from tests.service.stack import Stack

ADDRESS = "http://127.0.0.1:8000"
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def shows(shown, printed):
    """Whether the pieces between the dots are in the output, whole and in order."""
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    pattern = r"(?<!\S)" + r"(?!\S).*(?<!\S)".join(filter(None, pieces)) + r"(?!\S)"
    start, end = shown.strip().startswith("..."), shown.strip().endswith("...")
    return bool(re.search("^" * (not start) + pattern + "$" * (not end), " ".join(printed.split())))


class Reader:
    def __init__(self, folder, monkeypatch, servers):
        self.folder, self.monkeypatch, self.servers = folder, monkeypatch, servers
        self.names, self.url = {}, ADDRESS
        (folder / "examples").symlink_to(ROOT / "examples")
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setenv("COLUMNS", "100")
        for name in [name for name in os.environ if name.startswith("FS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("FS_DATA_DIR", str(folder / "data"))

    def follow(self, page):
        printed, saved, faults = "", [], []
        for language, name, code in BLOCK.findall(page):
            if language == "text":
                if not shows(code, printed):
                    faults.append(f"The page shows:\n{code}\nBut this came out:\n{printed}")
            elif language == "json":
                saved.append(name)
                (self.folder / name).write_text(code, encoding="utf-8")
            else:
                saved = [name for name in saved if name not in code]
                run = {"python": self._python, "sh": self._shell}[language]
                printed = run(code.replace(ADDRESS, self.url))
        assert not faults, "\n".join(faults)
        assert not saved, "No example uses these files"

    def _python(self, code):
        with redirect_stdout(io.StringIO()) as out:
            exec(code, self.names)
        return out.getvalue()

    def _shell(self, code):
        printed = ""
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if words == ["fwdsearch", "serve"]:
                self.url = self.servers.enter_context(Stack(self.folder)).url
                self.monkeypatch.setenv("FS_URL", self.url)
                continue
            if words[0] == "make":  # Its recipes install packages, and run these very tests.
                status, out, errors = self._in_a_shell(
                    shlex.join(["make", "-nC", str(ROOT), *words[1:]])
                )
            elif words[0] == "fwdsearch" and "|" not in words and "$" not in line:
                status, out, errors = self._in_this_process(words)
            else:
                status, out, errors = self._in_a_shell(line)
            expected = re.search(r"# exits (\d)", line)
            assert status == (int(expected[1]) if expected else 0), f"{line}\n{out}\n{errors}"
            printed += errors if status == 2 else out
        return printed

    def _in_this_process(self, words):
        target = words[-1] if words[-2:-1] == [">"] else None
        self.monkeypatch.setattr(sys, "argv", words[:-2] if target else words)
        out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with redirect_stdout(out), redirect_stderr(errors), pytest.raises(SystemExit) as ending:
            cli.main()
        if target:
            Path(target).write_bytes(out.buffer.getvalue())
        return (
            ending.value.code,
            "" if target else out.buffer.getvalue().decode(),
            errors.getvalue(),
        )

    def _in_a_shell(self, line):
        """A variable that it sets is kept for the later examples."""
        for name in {"curl", "jq", "make"} & set(re.findall(r"\w+", line)):
            if not shutil.which(name):
                pytest.skip(f"not installed: {name}")
        assigned = re.match(r"(?:export )?(\w+)=", line)
        script = f'{line}\nprintf %s "${assigned[1]}"' if assigned else line
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True
        )
        if assigned:
            self.monkeypatch.setenv(assigned[1], done.stdout)
        return done.returncode, "" if assigned else done.stdout, done.stderr

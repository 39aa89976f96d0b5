"""Small files that claim or unpack to far more than the limits, read with little memory."""

import gzip
import io
import struct
import subprocess
import sys
import zipfile

import pandas as pd
import pyreadstat
import pytest

READER = """
import resource, sys
import pyreadstat
from fs_engine import InputError, read_table
from fs_engine.tables import ReadLimits

read_table(b"x,y\\n1,2\\n3,4\\n")
in_use = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (in_use + 2**27,) * 2)
for path in sys.argv[1:]:
    try:
        print(read_table(path, limits=ReadLimits(max_unpacked_bytes=2**25)).rows)
    except InputError as error:
        print(error)
"""


def zip_bomb():
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.csv", "w") as member,
    ):
        for _ in range(200):
            member.write(b"1.5,2.5\n" * 2**17)
    return content.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads its own size from /proc.")
def test_the_limits_hold_under_a_memory_cap(tmp_path):
    frame = pd.DataFrame({f"x{column}": [1.5, 2.5] for column in range(1_000)})
    for kind in ("dta", "sav", "xport"):
        getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / kind)
    dta, sav, xport = ((tmp_path / kind).read_bytes() for kind in ("dta", "sav", "xport"))
    rows = struct.pack("<i", 4_000_000)
    refused = {
        "gzip": gzip.compress(b"1.5,2.5\n" * 2**17) * 1_000,
        "zip": zip_bomb(),
        "dta": dta.replace(b"<N>\x02\0\0\0", b"<N>" + rows),
        "sav": sav[:80] + rows + sav[84:],
        "xport": xport + xport[-8_000:] * 1_000,
    }
    # These do not state their rows, which must not make the library reserve room for many.
    read = {"short xport": xport, "uncounted sav": sav[:80] + struct.pack("<i", -1) + sav[84:]}
    for name, content in (refused | read).items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", READER, *(tmp_path / name for name in refused | read)]
    answers = subprocess.run(command, capture_output=True, text=True, check=False)
    refusal = "The table unpacks to more than the limit of 33,554,432 bytes."
    assert answers.stdout.splitlines() == [refusal] * len(refused) + ["2"] * len(read), (
        answers.stderr
    )

"""What each release wrote: see `write_fixtures.py`."""

import json
import lzma
from functools import cache
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
RELEASES = ["0.1.0", "0.2.0"]


def unpacked(name, release=RELEASES[0]):
    return lzma.decompress((FIXTURES / release / f"{name}.xz").read_bytes())


@cache
def records(release):
    """For the SQLite store and the Postgres one: secrets, ids and the release's answers."""
    return json.loads(unpacked("records.json", release))


def saved_results():
    """Every result as JSON bytes, by names such as `0.2.0 logistic`."""
    saved = {}
    for release in RELEASES:
        saved[f"{release} saved"] = unpacked("result.json", release)
        store = records(release)["sqlite"]
        for name, search in store["finished"].items():
            result = store["answers"][f"/searches/{search}/result"]
            saved[f"{release} {name}"] = json.dumps(result).encode()
    return saved


def losses(old, new, at=""):
    """The places where a JSON value of `old` is missing or changed. `new` may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        missing = [f"{at}.{key}" for key in old if key not in new]
        pairs = [(old[key], new[key], f"{at}.{key}") for key in old if key in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        missing = []
        pairs = [(item, new[index], f"{at}[{index}]") for index, item in enumerate(old)]
    elif at.endswith(".format_version"):  # Loading upgrades a result.
        return [] if old <= new else [at]
    else:
        return [] if old == new else [at]
    return missing + [place for pair in pairs for place in losses(*pair)]

"""What release 0.1.0 wrote: see `write_fixtures.py`."""

import lzma
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"


def unpacked(name):
    return lzma.decompress((FIXTURES / f"{name}.xz").read_bytes())


def losses(old, new, at=""):
    """The places where a JSON value of `old` is missing or changed. `new` may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        missing = [f"{at}.{key}" for key in old if key not in new]
        pairs = [(old[key], new[key], f"{at}.{key}") for key in old if key in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        missing = []
        pairs = [(each, new[index], f"{at}[{index}]") for index, each in enumerate(old)]
    else:
        return [] if old == new else [at]
    return missing + [place for pair in pairs for place in losses(*pair)]

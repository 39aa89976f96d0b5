"""The JavaScript that draws and links charts in a page, with nothing loaded from elsewhere."""

import os
from contextlib import suppress
from functools import cache
from importlib.resources import files
from threading import get_ident

import vl_convert
from platformdirs import user_cache_path


@cache
def vega_script() -> str:
    """Vega, Vega-Lite and `vegaEmbed`, with the notices that their licences ask for."""
    notices = files(__package__).joinpath("notices.txt").read_text(encoding="utf-8")
    return f"/*!\n{notices}*/\n{_bundle()}"


def _bundle() -> str:
    """Making it takes over a second, so it is kept on disk."""
    kept = user_cache_path("fwdsearch") / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return kept.read_bytes().decode()
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}-{get_ident()}")
        draft.write_bytes(script.encode())
        draft.replace(kept)
    return script


def linking_script() -> str:
    """Defines `LinkedCharts`, and needs `vega_script`."""
    return files(__package__).joinpath("linked.js").read_text(encoding="utf-8")

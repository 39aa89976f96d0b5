"""Users' text inside messages."""

from collections.abc import Sequence

_MAX_CHARACTERS = 60


def quoted(text: object) -> str:
    """Short, and with control characters escaped, so that it is harmless in a terminal."""
    whole = str(text)
    return repr(whole if len(whole) <= _MAX_CHARACTERS else whole[:_MAX_CHARACTERS] + "...")


def listed(names: Sequence[str], most: int = 10) -> str:
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))

"""Users' text, counts and numbers inside messages."""

import re
from collections.abc import Sequence

_MAX_CHARACTERS = 60  # Of quoted text: enough to recognise it, and within one line.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class PlainText(str):
    """Shows as it prints, also as the last value at a prompt or in a notebook's cell."""

    __repr__ = str.__str__


def quoted(text: object) -> str:
    """Short, and with control characters escaped, so that it is harmless in a terminal."""
    whole = str(text)
    return repr(whole if len(whole) <= _MAX_CHARACTERS else whole[:_MAX_CHARACTERS] + "...")


def listed(names: Sequence[str], most: int = 10) -> str:
    return joined([quoted(name) for name in names[:most]], len(names))


def joined(items: Sequence[str], total: int = 0) -> str:
    """`total` is how many there are, if these are only the first."""
    if total > len(items):
        items = [*items, f"{total - len(items):,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def printable(text: str, most: int | None = None) -> str:
    """Without characters that move a cursor, reverse a line or break an SVG, and cut to `most`."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    if most is None or len(text) <= most:
        return text
    end = most // 3  # Long names often differ only at their ends.
    return f"{text[: most - end - 1]}…{text[-end:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def them(count: int) -> str:
    return "it" if count == 1 else "them"


def figure(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e12 else f"{value:.4g}"


def percent(share: float, digits: int = 3) -> str:
    rounded = float(f"{100 * share:.{digits}g}")  # Or 99.9 to two digits would read 1e+02.
    return f"{rounded:g}%"

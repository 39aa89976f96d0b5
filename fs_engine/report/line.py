"""A text under a topic: a fact, a gate's rule, or a change between two results."""

from collections.abc import Mapping
from dataclasses import dataclass

from fs_engine.text import printable


@dataclass(frozen=True)
class Line:
    topic: str
    text: str
    is_warning: bool = False


def as_rule(outcome: str, text: str) -> Line:
    return Line(outcome.capitalize(), text, outcome == "fail")


def as_facts(texts: Mapping[str, str | None]) -> list[Line]:
    """What heads a report."""
    return [Line(topic, printable(text)) for topic, text in texts.items() if text]

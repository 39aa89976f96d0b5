"""Column names: as they are kept, and as they are looked up."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

NAMES_A_CODE = re.compile(
    r"(?i)(?:^|[^a-z])(?:id|no|nr|cd|key|ref|zip|plz|fips|sic|naics|nace|mcc|state|county|region"
    r"|district|branch|store|firm|customer|account|product|sector|industry|type|class|segment"
    r"|purpose|status|reason|category|channel|occupation)\d*$"
    r"|code$|^(?:id|zip|post|code)|(?-i:[a-z](?:Id|ID|No)$)"
)


def tidy(name: str) -> str:
    """On one line, without control characters or surrounding spaces."""
    printable = re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", name.replace("\ufeff", ""))
    name = unicodedata.normalize("NFC", " ".join(printable.split()))
    if len(name) > 2 and name[0] == name[-1] == "'":
        name = name[1:-1]
    # Polars would take these for patterns that select columns.
    return f"({name})" if re.fullmatch(r"\*|\^.*\$", name) else name


def by_number(index: int) -> str:
    """For a column that has no name."""
    return f"column {index + 1}"


def distinct(names: Sequence[str]) -> list[str]:
    """Number every copy of a repeated name, the first too, so that a spec has to choose."""
    counts, taken = Counter(names), set(names)
    copies: Counter[str] = Counter()
    result = []
    for name in names:
        unique = name
        while counts[name] > 1 and unique in taken:
            copies[name] += 1
            unique = f"{name} ({copies[name]})"
        taken.add(unique)
        result.append(unique)
    return result


def matches(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that fit best: exactly, else in another case, else with other word breaks."""
    if wanted in names:
        return [wanted]
    for key in (tidy, _caseless, _unbroken):
        target = key(wanted)
        if fitting := [name for name in names if key(name) == target]:
            return fitting
    return []


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def _unbroken(name: str) -> str:
    return re.sub("[ _]", "", _caseless(name))

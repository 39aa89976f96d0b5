"""Numbers as people write them: 1,234.5 or 1.234,5 or (1 234,50 €) or 12%."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n", "-", "--", "–", "—", ".", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#n/a n/a"}
)
MISSING_NUMBER_WORDS = (
    MISSING_WORDS
    | {"none", "nil", "missing", "..", "...", "…", ":", "*", "**", "***", "#na"}
    | {"nd", "n.d.", "n/d", "n.a", "nm", "n.m.", "n/m", "nc", "n.c."}
    | {"(na)", "(d)", "(s)", "(x)", "[c]", "[x]", "[z]"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz_"}
)
"""Some words are a gap among numbers but a level among text."""

# Eurostat's letters, provisional, revised and estimated, and the marks of footnotes.
_FLAG = r"(?: +(?:[cfinrszPRE]|b?d?e?p?u?)| *(?:\([A-Za-z]\)|\[[A-Za-z]\]|[*†‡]{1,3}))"
_FLAGGED = re.compile(rf"^(.*[0-9%:]){_FLAG}$")

_SYMBOL = "[$€£¥₹₩₽]"
_CODE = "(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|BRL)"
_CURRENCY = f"(?:{_SYMBOL}|{_CODE})"
_DASH_FOR_ZERO = rf"^{_CURRENCY} *-$|^- *{_CURRENCY}$"
"""As Excel's accounting format shows 0."""
_PLAIN_CHARACTERS = (
    {chr(0xFF00 + code - 0x20): chr(code) for code in b"0123456789.,+-%"}
    | dict.fromkeys("−–", "-")
    | dict.fromkeys("\xa0\u202f\u2009’'", " ")
    | {"∞": "inf"}
)
_TO_PLAIN = str.maketrans(_PLAIN_CHARACTERS)


def _unsigned(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} ][0-9]{{3}})+"
    if thousands == ",":  # Groups of two are the Indian 12,34,567.
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    fraction = "[.][0-9]*" if decimal == "." else ",[0-9]+"
    digits = rf"(?:{grouped}|[0-9]+)(?:{fraction})?|[{decimal}][0-9]+"
    return rf"(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


def _spelling(decimal: str, thousands: str) -> str:
    number = _unsigned(decimal, thousands)
    # Without its space, CAD001 is a label.
    before, after = rf"(?:{_SYMBOL} *|{_CODE} +)?", rf"(?: *(?:%|{_SYMBOL})| +{_CODE})?"
    return (
        rf"^(?:(?:[-+] ?{before}|{before}[-+]?){number}{after}"
        rf"|{before}\({before}{number}{after}\){after}|{before}{number}-{after})$"
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_WITH_POINT, _WITH_COMMA = (re.compile(pattern) for pattern in _SPELLINGS.values())


def is_gap(cell: str) -> bool:
    return _FLAGGED.sub(r"\1", cell).lower() in MISSING_NUMBER_WORDS


def without_flags(text: pl.Series) -> pl.Series:
    """5.79 for "5.79 p". Beside other endings, as in "12 kg", such letters are not flags."""
    bare = text.str.replace(_FLAGGED.pattern, "$1")
    return text if bare.str.contains(r"^[-\d.,]+ [a-z]{1,2}$").any() else bare


def is_number(cell: str) -> bool:
    cell = _FLAGGED.sub(r"\1", cell) if not cell[-1:].isdecimal() else cell
    plain = cell if cell.isascii() and "'" not in cell else cell.translate(_TO_PLAIN)
    return bool(_WITH_POINT.match(plain) or _WITH_COMMA.match(plain))


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in one way only."""
    marks = set()
    for cell in cells:
        if "." in cell or "," in cell:
            plain = cell.translate(_TO_PLAIN)
            point, comma = bool(_WITH_POINT.match(plain)), bool(_WITH_COMMA.match(plain))
            if point != comma:
                marks.add("." if point else ",")
    return marks


@dataclass(frozen=True)
class Spelling:
    """How a column of text reads under each decimal mark."""

    plain: pl.Series
    fits: dict[str, pl.Series]

    @classmethod
    def of(cls, text: pl.Series) -> "Spelling":
        plain = text.str.replace_many(_PLAIN_CHARACTERS).str.replace(_DASH_FOR_ZERO, "0")
        return cls(plain, {mark: plain.str.contains(form) for mark, form in _SPELLINGS.items()})

    @property
    def mark(self) -> str | None:
        """The decimal mark under which more cells are numbers, if there is one."""
        point, comma = self.fits["."].sum(), self.fits[","].sum()
        return None if point == comma else "." if point > comma else ","

    def marked_cell(self) -> str | None:
        """A number whose value depends on the decimal mark."""
        marked = self.plain.filter(self.fits["."] & self.plain.str.contains("[.,]"))
        commas_first = marked.filter(marked.str.contains(",", literal=True)).append(marked)
        return commas_first[0] if len(marked) else None

    def values(self, mark: str) -> pl.Series:
        """Null where a cell is no number, or is in other units than most of the column."""
        text = self.plain.set(~self.fits[mark].fill_null(True), None)
        digits = text.str.replace_many({"," if mark == "." else ".": "", " ": "", mark: "."})
        values = digits.cast(pl.Float64, strict=False)
        if values.null_count() == text.null_count():
            return values
        cell, value = pl.col("cell"), pl.col("value")
        bare = cell.str.replace_all(rf"[()%]|{_CURRENCY}", "").str.strip_chars("+-")
        # An exponent moves the point exactly, where a division by 100 would round.
        size = pl.when(cell.str.contains("%")).then(bare + "e-2").otherwise(bare)
        sign = pl.when(cell.str.contains(r"\(|(?:^|[^eE])-")).then(-1.0).otherwise(1.0)
        frame = digits.to_frame("cell").select(
            value=sign * size.cast(pl.Float64, strict=False),
            unit=cell.str.extract(f"(%|{_CURRENCY})").fill_null(""),
        )
        usual = frame.filter(value != 0)["unit"].mode().sort().first() or ""
        unit = pl.col("unit")
        # A bare amount among dollars is in dollars, but 5 among percentages may be 5% or 500%.
        same = (unit == usual) | (value == 0)
        if usual != "%":
            same |= (unit == "") | (pl.lit(usual == "") & (unit != "%"))
        return frame.select(pl.when(same).then(value)).to_series()

"""Dates and times in the usual spellings. Day and month are never told apart by a guess."""

import re

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.text import quoted

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_YEAR = r"(?:1[5-9]|2[0-2])\d\d"
_DAYS = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}(?:[-/]|\. ?)\d{1,2}(?:[-/]|\. ?)(?:\d{4}|\d\d)",
    r"\d{4}年\d{1,2}月\d{1,2}日",
    rf"\d{{1,2}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*(?:\d{{4}}|\d\d)",
    rf"{_MONTH}[-/. ]+\d{{1,2}}(?:st|nd|rd|th)?[-/, ]+(?:\d{{4}}|\d\d)",
    rf"\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d{{1,2}})?",
    rf"{_MONTH}[-/. ]*(?:\d{{4}}|\d\d)",
    rf"{_YEAR}[-/m](?:0?[1-9]|1[0-2])|\d{{1,2}}[-/]{_YEAR}",  # 1960-64 is a band of years.
    rf"{_YEAR}[- ]?(?:q[1-4]|w\d\d)|q[1-4][-/ ]?{_YEAR}",
    rf"[1-4]q[-' ]?(?:{_YEAR}|\d\d)|q[1-4][-/' ]+\d\d|\d\dq[1-4]",
    rf"{_YEAR}(?::[qm]?\d{{1,2}}|[./]q[1-4]|[- ]?[hs][12])",
]
_DATE = re.compile(rf"(?i)(?:{_WEEKDAY})?(?:{'|'.join(_DAYS)})(?:(?:t|:|,? +){_CLOCK})?|{_CLOCK}")

# Each spelling is first rewritten as fields between slashes, so that few formats cover them all.
_REWRITES = [
    (rf"^{_WEEKDAY}", ""),
    (r"(\d)(?:st|nd|rd|th)\b", "$1"),
    (r"^(?:q(\d)|(\d)q)\W*(\d{4}|\d\d)$", "${3}q${1}${2}"),
    (r"^([0-4]\dq)", "20$1"),
    (r"^([5-9]\dq)", "19$1"),
    (r"^(\d{4})\W?[hs]1$", "$1/1"),
    (r"^(\d{4})\W?[hs]2$", "$1/7"),
    *((rf"\W?q{quarter}$", f"/{3 * quarter - 2}") for quarter in range(1, 5)),
    (r"(\d)(?::?m|:)(\d)", "$1/$2"),
    (r"([a-z]{3})[a-z]*", "/$1/"),
    (r"[-/., 年月日]+", "/"),
    (r"^/|/$", ""),
]
_YEAR_FIRST = "%y/%m/%d"
_DAY_FORMATS = {
    r"\d{4}/\d+/\d+": ["%Y/%m/%d"],
    r"\d{1,2}/\d+/\d{4}": ["%d/%m/%Y", "%m/%d/%Y"],
    r"\d{1,2}/\d+/\d\d": ["%d/%m/%y", "%m/%d/%y", _YEAR_FIRST],
    r"\d+/[a-z]+/\d{4}": ["%d/%b/%Y"],
    r"\d{1,2}/[a-z]+/\d\d": ["%d/%b/%y"],
    r"[a-z]+/\d+/\d{4}": ["%b/%d/%Y"],
    r"[a-z]+/\d+/\d\d": ["%b/%d/%y"],
    r"\d{4}/[a-z]+/\d+": ["%Y/%b/%d"],
    r"\d{4}/\d+": ["%Y/%m/%d"],
    r"\d{1,2}/\d{4}": ["%m/%Y/%d"],
    r"\d{4}/[a-z]+": ["%Y/%b/%d"],
    r"[a-z]+/\d{4}": ["%b/%Y/%d"],
    r"[a-z]+/\d\d": ["%b/%y/%d"],
}
_CLOCK_FIELDS = (
    r"(?:^|t|:|,? +)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)
_ISO_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"]
HOW_TO_SAY = "give the format in the spec's date_format (--date-format)"


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def parse_dates(text: pl.Series, date_format: str | None) -> pl.Series:
    """A column of text as dates, or as times in UTC where it has offsets. Gaps stay null."""
    if date_format:
        given = parsed_as(text, date_format)
        if given.null_count() == text.null_count():
            return simplest(given)
    first = str(text.drop_nulls().first())
    for iso_format in _ISO_FORMATS if re.match(r"\d{4}-", first) else []:
        if (parsed := parsed_as(text, iso_format)).null_count() == text.null_count():
            return simplest(parsed)
    if date_format:
        raise _unreadable(text, given, f"does not fit the date format {quoted(date_format)}.")
    return simplest(_recognised(text))


def simplest(times: pl.Series) -> pl.Series:
    """Times as dates when all are at midnight, and otherwise without a zone, in UTC."""
    if not isinstance(times.dtype, pl.Datetime):
        return times
    if (times.dt.time().to_physical() == 0).all():
        return times.dt.date()
    if times.dtype.time_zone:
        return times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times


def in_days(durations: pl.Series) -> pl.Series:
    return durations.dt.total_microseconds() / 86_400e6


def parsed_as(text: pl.Series, date_format: str) -> pl.Series:
    """Null where a cell does not fit. %q is a quarter, and a period stands for its first day."""
    form = date_format.replace("%q", "%m")
    if re.search("%[mbB]", form) and not re.search("%-?[de]", form):
        text, form = text + "|01", form + "|%d"
    elif "%V" in form and not re.search("%[uwaA]", form):
        text, form = text + "|1", form.replace("%Y", "%G") + "|%u"
    try:
        parsed = text.str.to_datetime(form, time_unit="us", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError):
        message = f"{quoted(date_format)} is not a date format such as %d/%m/%Y."
        raise InputError(message, "date_format") from None
    if "%q" in date_format:
        quarters = parsed.set((parsed.dt.month() > 4).fill_null(False), None)
        later = (2 * (quarters.dt.month() - 1)).cast(pl.String) + "mo"
        parsed = quarters.dt.offset_by(later)
    # %Y would take the 24 of 1/2/24 for the year 24.
    parsed = parsed.set((parsed.dt.year() < 1000).fill_null(False), None)
    if "%y" in date_format:  # Polars would put 65 in 2065.
        return parsed.zip_with(parsed.dt.year() < 2050, parsed.dt.offset_by("-100y"))
    return parsed


def _recognised(text: pl.Series) -> pl.Series:
    lower = _with_quarters_marked(text.str.to_lowercase())
    days = lower.str.replace(_CLOCK_FIELDS, "")
    spellings = days.drop_nulls().unique(maintain_order=True)
    fields = spellings
    for pattern, replacement in _REWRITES:
        fields = fields.str.replace_all(pattern, replacement)
    shape = max(_DAY_FORMATS, key=lambda shape: fields.str.contains(f"^{shape}$").sum())
    if shape.count("/") == 1:  # A month stands for its first day.
        fields += "/01"
    readings = {form: parsed_as(fields, form) for form in _DAY_FORMATS[shape]}
    best = min(readings.values(), key=lambda reading: reading.null_count())
    times = days.replace_strict(spellings, best, default=None) + _time_of_day(lower)
    if times.null_count() > text.null_count():
        raise _unreadable(text, times, f"is no date like the others. Correct it, or {HOW_TO_SAY}.")
    complete = [form for form, reading in readings.items() if not reading.null_count()]
    if _YEAR_FIRST in complete[1:] and not _rivals(readings[_YEAR_FIRST], best):
        complete.remove(_YEAR_FIRST)
    if any(not readings[form].equals(best) for form in complete):
        example = str(text.drop_nulls().first())
        mark = next(character for character in example if character in "-/. ")
        choices = " or ".join(form.replace("/", mark) for form in complete)
        clock = ", followed by that of the time, such as %H:%M" if ":" in example else ""
        raise InputError(
            f"In column {quoted(text.name)}, day and month cannot be told apart in dates such as "
            f"{quoted(example)}. Please {HOW_TO_SAY}: {choices}{clock}.",
            "date_format",
        )
    return times.alias(text.name)


def _with_quarters_marked(text: pl.Series) -> pl.Series:
    """In 2005:1, the number of periods that a year has tells months from quarters."""
    pattern = r"^(\d{4}):0?(\d+)$"
    if not re.match(pattern, example := str(text.drop_nulls().first())):
        return text
    years, periods = (text.str.extract(pattern, group).drop_nulls() for group in (1, 2))
    if not periods.is_in(["1", "2", "3", "4"]).all():
        return text
    if years.n_unique() > 1 and "4" in periods:
        return text.str.replace(pattern, "${1}q$2")
    raise InputError(
        f"In column {quoted(text.name)}, {quoted(example)} may be a month or a quarter. Please "
        f"{HOW_TO_SAY}: %Y:%m or %Y:%q.",
        "date_format",
    )


def _rivals(rare: pl.Series, usual: pl.Series) -> bool:
    """Whether dates make as much sense read in a rare way: in order, or closer together."""
    ticks = [reading.to_physical().to_numpy() for reading in (rare, usual)]
    in_order = rare.is_sorted() or rare.is_sorted(descending=True)
    return in_order or bool(np.ptp(ticks[0]) <= np.ptp(ticks[1]))


def _time_of_day(text: pl.Series) -> pl.Series:
    """The time since midnight less any offset from UTC, null where no clock shows such a time."""

    def field(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then("h").otherwise(pl.col("h") % 12 + 12 * (half == "pm"))
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = 60 * hour + field("minute") - east * (60 * field("hours") + field("minutes"))
    microseconds = (1e6 * (60 * minutes + field("second"))).round().cast(pl.Int64)
    valid = (field("hour") <= 24) & (field("minute") < 60) & (field("second") < 61)
    clock = text.str.extract_groups(_CLOCK_FIELDS).struct.unnest().with_columns(h=field("hour"))
    return clock.select(pl.when(valid).then(microseconds).cast(pl.Duration("us"))).to_series()


def _unreadable(text: pl.Series, parsed: pl.Series, problem: str) -> InputError:
    row = (parsed.is_null() & text.is_not_null()).arg_true()[0]
    cell = f"{quoted(text[row])} in row {row} of column {quoted(text.name)}"
    return InputError(f"{cell} {problem}", "time")

"""Times that look like numbers: 01.2015, 31012015, 2015.1 and a spreadsheet's 44530."""

import datetime as dt
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.dates import HOW_TO_SAY, parse_dates, parsed_as, simplest
from fs_engine.text import quoted

_YEAR = r"(?:1[89]|20)\d\d"
_MONTH = "(?:0?[1-9]|1[0-2])"
MONTH_AND_YEAR = re.compile(rf"{_MONTH}\.{_YEAR}|{_YEAR}\.{_MONTH}")
_PADDED = {f"0{month}" for month in range(1, 10)}
_FORMATS = ["%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m", "%m%Y", "%m.%Y", "%Y.%m"]
_SHORT_YEAR_FORMATS = ["%d%m%y", "%m%d%y", "%y%m%d", "%m.%y", "%m%y", "%y%m"]
_NAMES_A_DATE = re.compile("(?i)date|datum|fecha|data|day|week|month|quarter|period|as.?of")
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_SPREADSHEET_DAYS = 21_916, 73_051
"""From 1960 to 2100. Below lie 20151 for a quarter, and the day numbers of SAS and Unix."""


def are_months(cells: Sequence[str]) -> bool:
    """Whether numbers such as 01.2015 or 2015.10 are months beyond doubt, as rates would not be."""
    if not cells or not all(map(MONTH_AND_YEAR.fullmatch, cells)):
        return False
    wholes, fractions = map(set, zip(*(cell.split(".") for cell in cells), strict=True))
    if len(cells[0].partition(".")[0]) == 4:
        return len(fractions) > 2 and any(len(fraction) == 2 for fraction in fractions)
    return len(wholes) > 2 and fractions != {"2000"}


def numeric_times(values: pl.Series, date_format: str | None) -> pl.Series:
    """Numbers, or their text, as the dates that they spell. Other numbers stay what they are."""
    if date_format:
        return parse_dates(_as_written(values, date_format), date_format)
    numbers = values if values.dtype.is_numeric() else values.cast(pl.Float64)
    if not numbers.is_finite().all():
        return numbers
    if readings := _readings(values, _FORMATS):
        times = next(iter(readings.values()))
        if not all(times.equals(other) for other in readings.values()):
            raise _question(values, list(readings))
        return simplest(_as_periods(values, times, next(iter(readings))))
    if (days := _spreadsheet_days(numbers)) is not None:
        return days
    readings = _readings(values, _SHORT_YEAR_FORMATS)
    # Many numbers fit these. They are dates if that brings order, or are too sparse to count.
    ticks = numbers.drop_nulls().to_numpy()
    is_sparse = ticks.max() >= 100_000 and np.ptp(ticks) > 20 * numbers.n_unique() > 200
    if readings and _turns(numbers) > (0 if is_sparse else min(map(_turns, readings.values()))):
        raise _question(values, list(readings))
    _refuse_numbered_periods(numbers)
    _refuse_year_last(values)
    is_padded = values.dtype == pl.String and not values.str.contains(r"\D").any()
    return values.cast(pl.Int64, strict=False) if is_padded and ticks.max() < 2**62 else numbers


def _readings(values: pl.Series, formats: list[str]) -> dict[str, pl.Series]:
    """The dates under each format that fits every cell."""

    def reading(cells: pl.Series, form: str) -> pl.Series | None:
        text = _as_written(cells, form)
        shape = re.escape(form).replace("%Y", _YEAR).replace("%m", _MONTH)
        if not text.str.contains(f"^{re.sub('%[dy]', '[0-9]{2}', shape)}$").all():
            return None
        times = parsed_as(text, form)
        return times if times.null_count() == text.null_count() else None

    head = values.drop_nulls().head(1)
    fits = {form: reading(values, form) for form in formats if reading(head, form) is not None}
    # One month would fit the day numbers 42001 to 42099, and one year the times 1.2, 2.2, 3.2.
    return {
        form: times
        for form, times in fits.items()
        if times is not None
        and (form not in ("%m%Y", "%m.%Y", "%Y%m") or times.dt.month().drop_nulls().n_unique() > 1)
        and (form != "%m.%Y" or not (times.dt.year() == 2000).all())
        and (form != "%Y%m" or (values.cast(pl.Float64) >= 100_000).any())
    }


def _as_written(values: pl.Series, form: str) -> pl.Series:
    """Gives back the zeros that a number does not keep: 1012015 was 01012015, 10.201 10.2010."""
    text = values.cast(pl.String)
    if values.dtype.is_float():
        text = text.str.strip_suffix(".0")
    if form == "%Y.%m":
        return _with_october(text)
    if form == "%Y%m":
        return text.str.replace(r"^(\d{4})(\d)$", "${1}0$2")
    widths = [len(re.sub("%.", "00", part.replace("%Y", "0000"))) for part in form.split(".")]
    if re.fullmatch("(?:%[YymdHMSV])+", form):
        return text.zip_with(text.str.len_bytes() != widths[0] - 1, "0" + text).alias(values.name)
    if re.fullmatch(r"(?:%[YymdV])+\.(?:%[YymdV])+", form):
        whole, fraction = text.str.split_exact(".", 1).struct.unnest()
        return (whole + "." + fraction.fill_null("").str.pad_end(widths[1], "0")).alias(values.name)
    return text


def _with_october(text: pl.Series) -> pl.Series:
    """As a number, 2015.10 has become 2015.1."""
    month = text.str.extract(r"\.(\d+)$")
    months = set(month.drop_nulls().unique())
    is_one = (month == "1").fill_null(False)
    if "10" in months or "1" not in months or not months <= {*map(str, range(13))} | _PADDED:
        return text
    if months & _PADDED:
        return text.zip_with(~is_one, text + "0")
    if not months & {"11", "12"}:
        return text
    # January is 2015.1 as well, so only the rows on either side tell which it is.
    adjoins = month.set(is_one, None).is_in(["9", "11"])
    is_october = adjoins.forward_fill().fill_null(True) & adjoins.backward_fill().fill_null(True)
    restored = text.zip_with(~(is_one & is_october), text + "0")
    times = parsed_as(restored, "%Y.%m")
    steps = (12 * times.dt.year() + times.dt.month()).diff().abs()
    if (steps.filter(is_one) > 1).any() and _turns(times) > 2 * (len(text) // text.n_unique()):
        raise InputError(
            f"In column {quoted(text.name)}, {quoted(text.filter(is_one)[0])} may be January or "
            "October. Write the months as text with two digits, such as 2015-01.",
            "time",
        )
    return restored


def _as_periods(values: pl.Series, months: pl.Series, form: str) -> pl.Series:
    """Periods that run from 1 to 4 in each year are quarters. Fewer cannot be told."""
    if "%d" in form:
        return months
    last, years = months.dt.month().to_numpy(), months.dt.year().drop_nulls().n_unique()
    if np.nanmax(last) == 4 and years > 1:
        return parse_dates(months.dt.to_string("%YQ%-m"), None)
    is_plain = np.nanmax(last) < 10 and not values.cast(pl.String).str.contains(r"\.0").any()
    return values.cast(pl.Float64) if is_plain and form == "%Y.%m" else months


def _spreadsheet_days(numbers: pl.Series) -> pl.Series | None:
    """Day numbers, where the name or the calendar shows them to be that."""
    days = np.unique(numbers.drop_nulls().to_numpy())
    if days[0] < _SPREADSHEET_DAYS[0] or days[-1] > _SPREADSHEET_DAYS[1]:
        return None
    seconds = (numbers.cast(pl.Float64) * 86_400).round().cast(pl.Int64)
    since = (seconds * 1_000_000).cast(pl.Duration("us"))
    times = pl.select(pl.lit(_SPREADSHEET_EPOCH) + since).to_series().alias(numbers.name)
    monthly = times.dt.day().drop_nulls().n_unique() == 1
    month_ends = (times.dt.offset_by("1d").dt.day() == 1).all()
    weekly_or_working = (np.diff(days) % 7 == 0).all() or (times.dt.weekday() < 6).all()
    follows_calendar = len(days) >= 10 and (monthly or month_ends or weekly_or_working)
    return simplest(times) if follows_calendar or _NAMES_A_DATE.search(numbers.name) else None


def _refuse_numbered_periods(numbers: pl.Series) -> None:
    """Week 2015.12 would sort before week 2015.2. Fractions of a year would have 2015.05 too."""
    parts = set(numbers.unique().cast(pl.String).str.extract(rf"^{_YEAR}\.(\d+)$").drop_nulls())
    are_unpadded = {"2", "11", "12", "13"} <= parts and not any(part[0] == "0" for part in parts)
    if are_unpadded and max(map(int, parts)) in (52, 53, 365, 366):
        raise InputError(
            f"Column {quoted(numbers.name)} seems to hold a year and a week or day, which do not "
            "sort as a number. Write them as dates.",
            "time",
        )


def _refuse_year_last(values: pl.Series) -> None:
    """Weeks such as 31.2015, or days with one mistyped, would not sort by their year."""
    text = values.drop_nulls().unique(maintain_order=True).cast(pl.String)
    first = text.str.extract(rf"^(\d{{1,4}})\.?{_YEAR}(?:\d{{4}}|\d{{6}})?(?:\.0)?$").drop_nulls()
    if len(first) >= 0.8 * len(text) and first.n_unique() > 3:
        raise InputError(
            f"Column {quoted(values.name)} seems to hold dates such as {quoted(text[0])}, but no "
            f"usual spelling fits them all. Please {HOW_TO_SAY}, such as %d%m%Y, or %V.%Y (week).",
            "date_format",
        )


def _turns(times: pl.Series) -> int:
    """How often times run against their main direction."""
    steps = np.diff(times.drop_nulls().to_physical().to_numpy())
    return int(min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))


def _question(values: pl.Series, formats: list[str]) -> InputError:
    example = _as_written(values.drop_nulls().head(1), formats[0])[0]
    return InputError(
        f"Column {quoted(values.name)} holds dates such as {quoted(example)}, whose parts cannot "
        f"be told apart. Please {HOW_TO_SAY}: {' or '.join(formats)}.",
        "date_format",
    )

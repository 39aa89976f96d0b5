"""The files of SAS, Stata and SPSS."""

import datetime as dt
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.cells import Cells, RawColumn
from fs_engine.tables.content import as_utf8
from fs_engine.tables.dates import simplest
from fs_engine.tables.limits import ReadLimits

_DAY_SECONDS = 86_400  # SAS and SPSS count no leap seconds.
_OBJECT_BYTES = 40  # The library hands over each value as a Python object, of about this size.
_FORMATS = {
    "sas7bdat": ("SAS", rb"\0{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0\x01]"),
    "sav": ("SPSS", rb"\$FL[23]@\(#\)"),
    "por": ("SPSS", rb"(?s).{456,480}SPSSPORT"),
}
# A date is a number, and only its display format tells the unit. Here in seconds.
_UNITS: dict[str, Mapping[str, float]] = {
    "SAS": {
        r"DATETIME|(?:DATE|MDY)AMPM|DT(?:DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|NLDATM\w*|\w{3}DFDT"
        r"|(?:[BE]|IS)8601(?:D[NTXZ]|LX)": 1,
        r"DATE|DAY|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPSZ]?|MONYY|YYMON|(?:DOW|MON)NAME"
        r"|(?:WEEK|WORD)DAT[EX]|WEEKDAY|(?:YY)?WEEK[UVW]|MONTH|QTRR?|YEAR|JULIAN|JULDAY|PDJUL[GI]"
        r"|NENGO|MINGUO|H(?:EB)?DATE|NLDATE\w*|\w{3}DF(?:D[DEN]|DWN|M[NY]|W[DK]X)"
        r"|(?:[BE]|IS)8601DA": _DAY_SECONDS,
    },
    "Stata": {"%-?t[cC].*": 1e-3, "%-?t?d.*": _DAY_SECONDS},
    "SPSS": {"[AEJS]?DATE|DATETIME|QYR|MOYR|WKYR|YMDHMS": 1},
}
_STATA_PERIODS_A_YEAR = {"h": 2, "q": 4, "m": 12, "w": 52}
_DURATION = r"[DM]?TIME|TIMEAMPM|NLTIM(?:E|AP)|HHMM|MMSS|HOUR|TOD|(?:[BE]|IS)8601(?:T[MXZ]|LZ)"


def statistical_format(head: bytes) -> str | None:
    return next((kind for kind, (_, start) in _FORMATS.items() if re.match(start, head)), None)


def read_statistical(content: bytes, kind: str, limits: ReadLimits) -> Cells:
    """The library turns special gaps, such as Stata's .a and SPSS's declared ones, into gaps."""
    import pyreadstat

    maker, is_transport = _FORMATS[kind][0], kind == "xport"

    def read(**options: Any) -> Any:
        # A transport file names no encoding, and Latin-1 hands over its bytes as they are.
        options |= {"encoding": "ISO-8859-1"} if is_transport else {}
        try:
            return getattr(pyreadstat, f"read_{kind}")(
                io.BytesIO(content),
                output_format="dict",
                disable_datetime_conversion=True,
                **options,
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
            raise InputError(f"The {maker} file cannot be read: {error}.") from None

    _, about = read(metadataonly=True)
    # Stata stores a long text once, however many rows have it, so its size is not known.
    widths = {name: width for name, width in about.variable_storage_width.items() if width}
    if not widths:
        raise InputError(f"The {maker} file has no columns that can be read.")
    row_bytes = sum(
        _OBJECT_BYTES + (_OBJECT_BYTES + width) * (about.readstat_variable_types[name] == "string")
        for name, width in widths.items()
    )

    def check(rows: int) -> None:
        limits.check_shape(rows, len(about.column_names))
        limits.check_unpacked(rows * row_bytes)

    # A transport file does not state its rows, but they have one length.
    rows = _transport_rows(content, sum(widths.values())) if is_transport else about.number_rows
    check(rows or 0)
    most = min(limits.max_rows, limits.max_unpacked_bytes // row_bytes)
    data, about = read(usecols=list(widths), row_limit=0 if about.number_rows else most + 1)
    columns = []
    for name in widths:
        is_text = about.readstat_variable_types[name] == "string"
        values = pl.Series(data.pop(name), dtype=pl.String if is_text else pl.Float64, strict=False)
        check(len(values))
        if not is_text:
            values = _in_its_unit(values.fill_nan(None), maker, about.original_variable_types[name])
        elif is_transport:
            values = values.replace(_decoded(values.drop_nulls().unique()))
        columns.append(_labelled(name, values, about.variable_value_labels.get(name, {})))
    return Cells(columns, point_is_usual=True)


def _decoded(texts: Iterable[str]) -> dict[str, str]:
    """What was read as Latin-1, and what it spells in the encoding that it turns out to have."""
    foreign = sorted(text for text in texts if not text.isascii())
    lines = "\n".join(text.replace("\n", " ") for text in foreign).encode("latin-1")
    return dict(zip(foreign, as_utf8(lines)[:].decode().split("\n"), strict=False))


def _transport_rows(content: bytes, row_bytes: int) -> int:
    if len(content) % 80:
        raise InputError("The SAS transport file cannot be read: it was cut short.")
    if content.count(b"HEADER RECORD*******MEMB") > 1:
        raise InputError("The SAS transport file holds several data sets. Export one to a file.")
    start = content.find(b"HEADER RECORD*******OBS") + 80
    return max(len(content) - start - 79, 0) // row_bytes


def _in_its_unit(values: pl.Series, maker: str, display: str | None) -> pl.Series:
    display = (display or "").rstrip("0123456789.")  # Without its width.
    if period := re.match("%-?t([hqmw])", display):
        a_year = _STATA_PERIODS_A_YEAR[period[1]]
        count = pl.lit(values.set(values.abs() > 1_000 * a_year, None)).cast(pl.Int32)
        year, part = 1960 + count // a_year, count % a_year
        if period[1] == "w":
            return pl.select(pl.date(year, 1, 1) + pl.duration(weeks=part)).to_series()
        return pl.select(pl.date(year, 1 + part * (12 // a_year), 1)).to_series()
    for pattern, seconds in _UNITS[maker].items():
        if re.fullmatch(pattern, display):
            since = (values * seconds * 1e6).round()
            since = since.set(since.abs() > 2.6e17, None).cast(pl.Int64)  # Past the year 9999.
            epoch = dt.datetime(1582, 10, 14) if maker == "SPSS" else dt.datetime(1960, 1, 1)
            return simplest(pl.select(pl.lit(epoch) + since.cast(pl.Duration("us"))).to_series())
    return values / _DAY_SECONDS if re.fullmatch(_DURATION, display) else values


def _labelled(name: str, values: pl.Series, labels: Mapping[Any, str]) -> RawColumn:
    """Levels, if each value has a label of its own. Labels of a few values leave a quantity."""
    if not labels or values.dtype.is_temporal():
        return RawColumn(name, values)
    present = values.drop_nulls().unique().to_list()
    codes = {labels.get(value, "").strip(): value for value in present}
    if "" in codes or len(codes) < len(present) or not codes:
        return RawColumn(name, values)
    text = values.replace_strict(list(codes.values()), list(codes), return_dtype=pl.String)
    return RawColumn(name, text, is_category=True, codes=codes if values.dtype.is_float() else {})

"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice, tee

import polars as pl

from fs_engine.errors import InputError
from fs_engine.result.data import ReadingOptions
from fs_engine.tables.aligned import Aligner, aligner
from fs_engine.tables.cells import Cells, RawColumn
from fs_engine.tables.content import Content, MappedFile
from fs_engine.tables.layout import HEAD_LINES, Kind, Row, find_layout, kind_of
from fs_engine.tables.limits import ReadLimits, check_line_count
from fs_engine.tables.lines import MAX_LINE_BYTES, Lines
from fs_engine.tables.names import by_number
from fs_engine.tables.numbers import MISSING_NUMBER_WORDS, is_number, marks_shown
from fs_engine.tables.numeric_dates import MONTH_AND_YEAR
from fs_engine.tables.stacks import choose_table, first_header

_SEPARATORS = "\t;|, "
"""A tie goes to the first: a comma or a space is the likeliest to be part of a value."""
_SURELY_SEPARATED = re.compile(r'[;|]|,"|",')
"""In such lines a space is padding, as around the amounts of Excel's accounting format."""
_OTHER_SPACE = re.compile(rb"\t|\xc2\xa0(?![0-9]{3})")
"""A tab, or a no-break space that marks no thousands."""
_NAMES_ROWS = re.compile(r"(?i)(?:.*[ _.])?(?:id|name|date|year)|")
_SMALL_FILE_BYTES = 2**22  # Up to 4 MiB, parsing numbers from their text costs little.
# Leading zeros and long runs of digits belong to ids, which have to stay as they are written.
_PLAIN_NUMBER = re.compile(r"-?(?:(?:0|[1-9]\d{0,13})|\d*[.,]\d+)(?:[eE][-+]?\d+)?")

_Schema = dict[str, type[pl.DataType]]


def read_delimited(content: Content, options: ReadingOptions, limits: ReadLimits) -> Cells:
    """Read UTF-8 text."""
    text = Lines(_with_line_feeds(content), limits)
    top = (options.header or 1) - 1
    if top >= len(text):
        raise InputError(f"There is no line {options.header}: the file has {len(text):,}.")
    head = _split_head(text.text(top, top + 2 * HEAD_LINES))
    if head[0] == " " and _OTHER_SPACE.search(content):
        limits.check_unpacked(len(content) + 7 * content[:].count(b"\t"))
        return read_delimited(_OTHER_SPACE.sub(b" ", content[:].expandtabs()), options, limits)
    header = first_header(head[1])
    header_line = None if header is None else top + [0, *head[2]][header]
    span = choose_table(text.blocks(head[0], header_line), options)
    top, end = max(top, span.start), span.end or len(text)
    text_lines = text.text(top, min(top + 2 * HEAD_LINES, end))
    separator, lines, ends = head if span.tables == 1 else _split_head(text_lines)
    limits.check_shape(0, max(map(len, lines), default=0) - 1)
    layout = find_layout(lines, options.header, top)
    sample: list[Row] = [*lines[layout.body :]]
    names = layout.names or []
    if separator == " " and names[:1] == ["#"] and all(len(row) < len(names) for row in sample):
        names = names[1:]  # NumPy writes its header as a comment.
    width = max(map(len, [names, *sample]))
    check_line_count(end - top, limits, width - 1)

    marks = marks_shown(cell for line in sample[:20] for cell in line)
    usual = "." if separator in ", " else None
    mark = options.decimal or (marks.pop() if len(marks) == 1 else None if marks else usual)
    start, content = top + (ends[layout.body - 1] if layout.body else 0), text.until(end)
    frame = aligned = None
    if separator == " ":
        aligned = aligner(text_lines[: start - top], text_lines[start - top :], names)
    elif not any(f'{separator} "' in line for line in text_lines):
        frame = _read_regular(content, start, separator, mark, sample, width)
    if frame is None:
        frame = _read_irregular(content, start, separator, width, aligned)
    has_row_names = _has_row_names(frame, names, text.text(start, start + 1), separator)
    if not names:
        names = list(map(by_number, range(width)))
    elif has_row_names:
        names = ["row name", *names]
    _refuse_surplus(frame, len(names), start + 1, separator)
    names += [""] * (width - len(names))
    columns = [RawColumn(name, values) for name, values in zip(names, frame, strict=True)]
    if has_row_names:
        columns[0].not_a_predictor = "it holds the rows' names"
    return Cells(columns, top + layout.body + 1, layout.skipped, mark, span=span)


def _has_row_names(frame: pl.DataFrame, names: Row, first: list[str], separator: str) -> bool:
    """R's write.table starts each line with a name of its own, and has none for that column."""
    if not names or frame.width != len(names) + 1 or not first:
        return False
    labels, last = (frame.to_series(at).cast(pl.String).replace("", None) for at in (0, -1))
    labels = labels.drop_nulls()
    # Without R's quotes, a decimal comma or a last column with no name may be the likelier cause.
    if not first[0].startswith('"'):
        numbers = labels.cast(pl.Int64, strict=False)
        count_rows = not numbers.has_nulls() and numbers.is_sorted()
        are_measured = all(map(is_number, labels.head(20))) and not count_rows
        if separator == "," or _NAMES_ROWS.fullmatch(names[0]) or are_measured:
            return False
    return 2 * last.count() > len(labels) > 1 and labels.is_unique().all()


def _with_line_feeds(content: Content) -> Content:
    """Turn the line ends of old Macs, and those that Windows doubled, into line feeds."""
    if re.search(rb"\r[^\n]", content[:MAX_LINE_BYTES]):
        return content[:].replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _split_head(decoded: Sequence[str]) -> tuple[str, list[list[str]], list[int]]:
    """The separator, the first rows as cells, and the line of text on which each row ends."""

    def split(separator: str) -> tuple[str, list[list[str]], list[int]]:
        reader = csv.reader(decoded, delimiter=separator, skipinitialspace=True)
        lines, ends = [], []
        try:
            for line in islice(reader, HEAD_LINES):
                lines.append([cell.strip() for cell in line])
                ends.append(reader.line_num)
        except csv.Error:
            if not lines:
                raise _bad_quotes(1) from None
        return separator, lines, ends

    def fitness(candidate: tuple[str, list[list[str]], list[int]]) -> tuple[int, int]:
        """The right separator leaves the most text in whole numbers and dates."""
        last = [line for line in candidate[1] if any(line)][-12:]
        parted = [line for line in last if len(line) > 1]
        cells = (cell for line in parted for cell in line[:50])
        in_values = sum(len(cell) for cell in cells if kind_of(cell) is Kind.VALUE)
        return in_values, len(parted) if 2 * len(parted) > len(last) else -len(parted)

    whole = "".join(decoded)
    marks = [mark for mark in _SEPARATORS if mark in whole or mark == ","]
    if 2 * sum(map(bool, map(_SURELY_SEPARATED.search, decoded))) > len(decoded):
        marks = [mark for mark in marks if mark != " "]
    candidates = list(map(split, marks))
    return max(candidates, key=fitness) if len(candidates) > 1 else candidates[0]


def _read_regular(
    content: Content, start: int, separator: str, mark: str | None, sample: list[Row], width: int
) -> pl.DataFrame | None:
    """Read a file that follows RFC 4180, with plain numbers parsed on the way if they all are."""
    if content[:2] == b"x^":  # Polars would take this for the signature of zlib.
        content, start = b"\n" + content[:], start + 1
    numeric, gap_words = _plain_columns(content, separator, mark, sample, width)
    text = dict.fromkeys(map(str, range(width)), pl.String)
    # A fraction among whole numbers, or a word among numbers, may still come.
    schemas: list[_Schema] = [text | numeric, text | dict.fromkeys(numeric, pl.Float64), {**text}]
    for schema, _ in groupby(schemas):
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                content.path if isinstance(content, MappedFile) else content,
                glob=False,
                has_header=False,
                separator=separator,
                skip_lines=start,
                schema=schema,
                null_values=gap_words or None,
                decimal_comma=mark == "," and separator != ",",
                missing_columns="insert",
            )
    return None


def _plain_columns(
    content: Content, separator: str, mark: str | None, sample: list[Row], width: int
) -> tuple[_Schema, dict[str, str]]:
    """The columns with plain numbers at both ends of the file, and the word each has for a gap."""
    numeric: _Schema = {}
    gap_words: dict[str, str] = {}
    # Polars takes a point for a decimal mark even where it may mark thousands.
    if mark != "." and content.find(b".") >= 0:
        return numeric, gap_words
    last_lines = content[-2_000:].decode(errors="ignore").split("\n")[1:]
    rows = [*sample, *(line.strip().split(separator) for line in last_lines if '"' not in line)]
    for index in range(width):
        cells = {row[index] for row in rows if index < len(row)} - {""}
        words = {cell for cell in cells if not _PLAIN_NUMBER.fullmatch(cell)}
        if len(words) > 1 or not {word.lower() for word in words} <= MISSING_NUMBER_WORDS:
            continue
        if all(map(MONTH_AND_YEAR.fullmatch, cells - words)):
            continue  # As numbers, 2015.1 and 2015.10 would be one.
        written = "".join(cells - words)
        if mark and mark in written:
            numeric[str(index)] = pl.Float64
        # Whole numbers may turn out to be codes further down: keep their text while that is cheap.
        elif written.replace("-", "").isdecimal() and len(content) > _SMALL_FILE_BYTES:
            numeric[str(index)] = pl.Int64
        gap_words |= {str(index): word for word in words if str(index) in numeric}
    return numeric, gap_words


def _read_irregular(
    content: Content, start: int, separator: str, width: int, aligned: Aligner | None
) -> pl.DataFrame:
    """Read a file with padding, bare quotes or uneven lines, or say which line is at fault."""

    def rows() -> Iterator[Row]:
        lines, copy = tee(islice(io.TextIOWrapper(io.BytesIO(content[:]), "utf-8"), start, None))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = start + 1
        try:
            for row in reader:
                written = "".join(islice(copy, start + reader.line_num + 1 - line))
                row = aligned(row, written, line) if aligned else row
                if any(cell.strip() for cell in row[width:]):
                    raise _surplus(line, separator)
                yield row[:width] + [""] * (width - len(row))
                line = start + reader.line_num + 1
        except csv.Error:
            raise _bad_quotes(line) from None

    return pl.DataFrame(rows(), dict.fromkeys(map(str, range(width)), pl.String), orient="row")


def _refuse_surplus(frame: pl.DataFrame, named: int, first_line: int, separator: str) -> None:
    for column in frame.get_columns()[named:]:
        filled = (column.cast(pl.String).str.strip_chars() != "").arg_true()
        if len(filled):
            raise _surplus(first_line + filled[0], separator)


def _surplus(line: int, separator: str) -> InputError:
    return InputError(
        f"Line {line} has more values than the header has names. Name every column, and put "
        f"quotes around a value that holds the separator {separator!r}."
    )


def _bad_quotes(line: int) -> InputError:
    return InputError(f"Line {line} opens a quote that does not close at the end of its value.")

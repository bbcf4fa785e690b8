"""CSV, TSV and .txt files: the separator, and whether quotes wrap cells or belong to the text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from ..spec.errors import TextClfError
from ..spec.limits import MAX_ROW_CHARACTERS
from ..spec.read_options import ReadOptions
from .contents import Contents, kind_of
from .header import Header, locate_header
from .names import is_called
from .table import Block, Row, Table, table_from_grid, without_trailing_blanks
from .text_files import detect_encoding, opened, read_lines

BLOCKS_FROM_BYTES = 1 << 20  # a smaller file is read sooner than Arrow is loaded
_SAMPLE_LINES = 200
_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


@dataclass(frozen=True)
class _Dialect:
    """One reading of a file's first lines."""

    separator: str
    spaced: bool  # typed as `a, b`
    header: Header
    rows: list[list[str]]  # those under the header that are as wide as the table
    fit: float  # their share of all rows
    quoted: bool = True

    def reader(self, lines: Any, strict: bool = True) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=self.spaced, strict=strict)


class _QuoteError(TextClfError):
    """A quote that may be part of the text. `is_stray` if the lines after it can hardly be one cell."""

    is_stray = True


def read_delimited(path: Path, options: ReadOptions) -> Table:
    (encoding, dialect), doubt = dialect_of(path, options), options.quotes is None
    table = table_from_grid(str(path), lambda: read_records(path, encoding, dialect, doubt=doubt), options)
    columns = [Contents(column) for column in zip(*dialect.rows, strict=True)]

    def is_sound(record: list[str]) -> bool:
        with suppress(_QuoteError):
            if doubt and len(columns) > 1:
                _refuse_swallowed_rows(record, dialect.separator, columns, "")
            return True
        return False

    def read_blocks() -> Generator[Block, None, bool]:
        from .blocks import delimited_blocks

        with opened(path, encoding) as file:
            lines = (line.lstrip("\ufeff") for line in iter(file.readline, ""))
            above = len(list(islice(dialect.reader(lines), table.header_number)))
            return (yield from delimited_blocks(file, dialect.separator, dialect.quoted, len(columns), above, is_sound))

    is_plain = list(table.places) == list(range(len(columns))) and not (dialect.spaced or table.name_rows)
    is_large = path.stat().st_size >= BLOCKS_FROM_BYTES
    return replace(table, path=path, read_blocks=read_blocks if is_plain and is_large and columns else None)


def read_text(path: Path, options: ReadOptions) -> Table:
    """fastText lines, a table (Excel's "Unicode text" is one), or one text a line."""
    options = replace(options, encoding=(encoding := options.encoding or detect_encoding(path)))
    sample = _sample(path, encoding)
    lines = enumerate((line.rstrip("\r\n") for line in read_lines(path, encoding)), 1)
    if any(map(_FASTTEXT_LABEL.search, sample[:30])):
        return Table(str(path), ["text", "label"], (_fasttext_row(*line) for line in lines if line[1].strip()))
    dialect = _best_dialect(sample, options)
    if dialect.separator == _ONE_COLUMN:
        is_table = options.header_row or is_called(sample[0].strip().strip('"'), *options.text_columns)
    else:
        is_table = options.header_row or dialect.header.is_certain or (dialect.separator == "\t" and dialect.fit >= 0.9)
    if is_table:
        return read_delimited(path, options)
    return Table(str(path), ["text"], without_trailing_blanks((number, [line]) for number, line in lines))


def dialect_of(path: Path, options: ReadOptions) -> tuple[str, _Dialect]:
    """With the file's encoding."""
    encoding = options.encoding or detect_encoding(path)
    dialect = _best_dialect(_sample(path, encoding), options)
    if options.quotes is None and dialect.separator in ("\t", _ONE_COLUMN):
        dialect = replace(dialect, quoted=_uses_quotes(path, encoding, dialect))
    return encoding, dialect


def records_of(path: Path, options: ReadOptions) -> Callable[[], Iterator[list[str]]]:
    encoding, dialect = dialect_of(path, options)
    return lambda: read_records(path, encoding, dialect, doubt=options.quotes is None)


def _sample(path: Path, encoding: str) -> list[str]:
    sample = list(islice(read_lines(path, encoding), _SAMPLE_LINES))
    if not any(map(str.strip, sample)):
        raise TextClfError(f"{path} is empty.")
    return sample


def _fasttext_row(number: int, line: str) -> Row:
    labels = _FASTTEXT_LABEL.findall(line)
    return number, [_FASTTEXT_LABEL.sub("", line).strip(), labels[0] if len(labels) == 1 else labels or ""]


def _best_dialect(sample: list[str], options: ReadOptions) -> _Dialect:
    """The separator that gives a header, then the one that gives the most even rows."""

    def merit(dialect: _Dialect) -> tuple[bool, float]:
        has_header = dialect.header.row is not None or bool(dialect.header.doubt and dialect.fit > 0.9)
        if dialect.separator == _ONE_COLUMN:
            return dialect.header.is_certain and options.header_row is None, 0.9 if dialect.header.is_certain else 0.6
        columns = [Contents(column) for column in zip(*dialect.rows, strict=True)]
        # Commas cut prose into even rows too, but into none with a column of ids or categories.
        is_prose = (
            dialect.spaced
            and not dialect.header.is_certain
            and not any(found.is_coded or found.repeats for found in columns)
        )
        if is_prose or len(columns) == 1:
            return False, 0
        return has_header and (dialect.header.is_certain or dialect.fit > 0.6), dialect.fit

    present = [separator for separator in "\t,;|" if any(separator in line for line in sample)]
    return max((_tried(sample, separator, options) for separator in [*present, _ONE_COLUMN]), key=merit)


def _tried(sample: list[str], separator: str, options: ReadOptions) -> _Dialect:
    spaced = separator in ",;|" and all(separator + " " in line for line in sample if separator in line)
    dialect = _Dialect(separator, spaced, Header(None), [], 0, options.quotes is not False)
    grid = list(dialect.reader(sample, strict=False))
    if not any(cell.strip() for row in grid for cell in row):
        return replace(dialect, fit=1)
    header = locate_header(grid, options)
    if header.row is not None and not 0 <= header.row < len(grid):
        return dialect
    rows = [row for row in grid[header.row or 0 :] if row] or [[]]
    width = Counter(map(len, rows)).most_common(1)[0][0] if header.row is None else len(rows[0])
    even = [row for row in rows if len(row) == width]
    return replace(dialect, header=header, rows=even[header.row is not None :] or even, fit=len(even) / len(rows))


def read_records(path: Path, encoding: str, dialect: _Dialect, *, doubt: bool) -> Iterator[list[str]]:
    reader, done = dialect.reader(read_lines(path, encoding)), 0
    columns = [Contents(column) for column in zip(*dialect.rows, strict=True)]
    try:
        for record in reader:
            if reader.line_num > done + 1 and doubt and len(columns) > 1:
                _refuse_swallowed_rows(record, dialect.separator, columns, f"{path}, line {done + 1}")
            yield record
            done = reader.line_num
    except csv.Error as error:
        raise _QuoteError(
            f"{path}, line {done + 1}: a cell opens with a double quote that does not close at its end ({error}). "
            "Wrap the whole cell in quotes and double the quotes inside it, or pass --no-quotes if no cell is wrapped."
        ) from error


def _refuse_swallowed_rows(record: list[str], separator: str, columns: list[Contents], where: str) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    lines = [line.split(separator) for line in re.split(r"[\r\n]+", separator.join(record))]
    if any(len(line) != len(columns) for line in lines):
        return
    are_rows = any(
        all(cell in column.distinct or (column.is_coded and kind_of(cell) == "code") for cell in cells)
        for cells, column in zip(zip(*lines, strict=True), columns, strict=True)
    )
    if are_rows or separator == "\t":
        error = _QuoteError(
            f"{where}: a double quote opens a cell of {len(lines)} lines, which also look like rows of their own. "
            "Pass --quotes if they are one cell, or --no-quotes if the quotes are part of the texts."
        )
        error.is_stray = are_rows or len(lines) > 2
        raise error


def _uses_quotes(path: Path, encoding: str, dialect: _Dialect) -> bool:
    """Spreadsheets wrap every cell that holds a quote or a line end. Scripts that write tabs seldom do."""
    tabs, bare_quote, has_quotes = set(), False, False
    for line in islice(read_lines(path, encoding), dialect.header.row, None):
        if line.strip():
            tabs.add(line.count(dialect.separator))
        if '"' in line:
            has_quotes = True
            bare_quote = bare_quote or (not line.startswith('"') and f'{dialect.separator}"' not in line)
    if not has_quotes or len(tabs) > 1:  # uneven lines can only be cells that span several
        return True
    try:
        spans_lines = any(
            "\n" in cell or "\r" in cell for row in read_records(path, encoding, dialect, doubt=True) for cell in row
        )
    except _QuoteError as error:
        return not error.is_stray
    return spans_lines or not bare_quote

"""Lines and delimited records from text files."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import chardet

from ..errors import TextClfError
from ..limits import MAX_ROW_CHARACTERS
from .headers import named_header

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "euc-jp", "cp1252"]
_BLOCK_BYTES = 1 << 16
_SAMPLE_ROWS = 200
_ONE_COLUMN = "\x1f"  # a separator that text does not hold

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        # ASCII blocks fit every candidate, so the verdict comes from the first block that is not ASCII.
        blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        sample += file.read(_BLOCK_BYTES)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False, no_match_encoding=None)
    if found["encoding"] is None:
        raise TextClfError(f"{path} is not text in a usual encoding. Save it as UTF-8, or pass --encoding.")
    return found["encoding"]


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Lines with their ends, which may be LF, CRLF or CR."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            while line := file.readline(MAX_ROW_CHARACTERS + 1):
                if len(line) > MAX_ROW_CHARACTERS:
                    raise TextClfError(f"{path} has a line of over {MAX_ROW_CHARACTERS:,} characters, the limit.")
                yield line.lstrip("\ufeff")  # joined exports have a byte-order mark at each joint
    except (UnicodeError, LookupError) as error:
        raise TextClfError(
            f"{path} cannot be read as {encoding} ({error}). Save it as UTF-8, or pass --encoding."
        ) from error


def read_records(path: Path, encoding: str, wanted: Collection[str]) -> Iterator[list[str]]:
    """The rows of a CSV or TSV file, whichever usual separator it has."""
    sample = list(islice(read_lines(path, encoding), _SAMPLE_ROWS))
    separators = ["\t", ",", ";", "|", _ONE_COLUMN]
    separator = max(separators, key=lambda candidate: _fit(sample, candidate, wanted))
    quoted = separator != "\t" or _uses_quotes(path, encoding)
    reader = csv.reader(
        read_lines(path, encoding),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=_spaced(sample, separator),
        strict=True,
    )
    last_good_line = 0
    try:
        for record in reader:
            yield record
            last_good_line = reader.line_num
    except csv.Error as error:
        raise TextClfError(
            f"{path}, line {last_good_line + 1}: a cell opens with a double quote that does not close at its end "
            f"({error}). Wrap the whole cell in quotes and double the quotes inside it."
        ) from error


def _spaced(sample: list[str], separator: str) -> bool:
    """Whether the file was typed as `a, b`."""
    lines = [line for line in sample if separator in line]
    return sum(separator + " " in line for line in lines) == len(lines)


def _fit(sample: list[str], separator: str, wanted: Collection[str]) -> tuple[int, float]:
    """How well a separator explains the sample: column names found, then rows as wide as the table."""
    records = csv.reader(sample, delimiter=separator, skipinitialspace=_spaced(sample, separator))
    rows = [row for row in records if any(row)]
    if not rows:
        return 0, 0
    header, names = named_header(rows, wanted)
    widths = Counter(len(row) for row in rows[header:])
    width = len(rows[header]) if names else widths.most_common(1)[0][0]
    if separator == _ONE_COLUMN:
        return names, 0.6
    return (names, widths[width] / widths.total()) if width > 1 else (0, 0)


def _uses_quotes(path: Path, encoding: str) -> bool:
    """Spreadsheets quote the cells of a TSV; scripts seldom do, and their quotes are part of the text."""
    tabs = Counter(line.count("\t") for line in read_lines(path, encoding) if line.strip("\r\n"))
    try:
        records = sum(map(bool, csv.reader(read_lines(path, encoding), delimiter="\t", strict=True)))
    except csv.Error:
        return False
    every_line_is_a_row = len(tabs) == 1
    return records == tabs.total() or not every_line_is_a_row

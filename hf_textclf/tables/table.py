"""A table that streams its rows, whatever it was read from."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from ..errors import TextClfError
from .cells import cell_text, is_blank
from .headers import locate_header

Row = tuple[int, list[Any]]  # the number that a spreadsheet shows beside the row, and its cells
_SAMPLE_ROWS = 500


@dataclass
class Table:
    """`rows` can be read once. Every row has one cell for each column."""

    name: str
    columns: list[str]
    rows: Iterator[Row]
    schema: Any = None  # the Arrow schema, where the source had types
    class_names: dict[str, list[str]] | None = None  # the order of each `ClassLabel` column
    header_is_a_guess: bool = False

    def __post_init__(self) -> None:
        head = list(islice(self.rows, _SAMPLE_ROWS))
        if not head:
            raise TextClfError(f"{self.name} has no rows of data.")
        self.sample = [cells for _, cells in head]
        self.rows = chain(head, self.rows)

    def batches(self, size: int = 1024) -> Iterator[tuple[list[int], list[list[Any]]]]:
        while batch := list(islice(self.rows, size)):
            yield [number for number, _ in batch], [cells for _, cells in batch]


def table_from_grid(name: str, grid: Iterable[list[Any]], wanted: Collection[str]) -> Table:
    """A sheet's cells as a table: without its title, empty rows and trailing empty columns."""
    rows: Iterator[Row] = enumerate(grid, 1)
    head: list[Row] = []
    for row in rows:
        if head or not is_blank(row[1]):
            head.append(row)
        if len(head) == _SAMPLE_ROWS:
            break
    if not head:
        raise TextClfError(f"{name} is empty.")
    texts = [[cell_text(cell) for cell in cells] for _, cells in head]
    if _holds_word_indexes(texts):
        indexed = ((number, _word_indexes(cells)) for number, cells in chain(head, rows) if not is_blank(cells))
        return Table(name, ["label", "text"], indexed)

    first, has_header = locate_header(texts, wanted)
    names = [cell.strip() for cell in texts[first]] if has_header else []
    lengths = Counter(len(row) for row in texts[first:] if any(row))
    used = max(max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0) for row in texts[first:])
    width = min(used, len(names) or lengths.most_common(1)[0][0])
    columns = [(names[i] if names else "") or f"column {i + 1}" for i in range(width)]
    body = chain(head[first + has_header :], rows)
    return Table(name, columns, _even_rows(name, body, width), header_is_a_guess=has_header)


def without_trailing_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    """In a single column a blank row is a blank text and keeps its place, unless nothing follows it."""
    blanks: list[Row] = []
    for row in rows:
        if is_blank(row[1]):
            blanks.append(row)
        else:
            yield from blanks
            blanks.clear()
            yield row


def _even_rows(name: str, rows: Iterable[Row], width: int) -> Iterator[Row]:
    for number, cells in without_trailing_blanks(rows) if width == 1 else rows:
        if width > 1 and is_blank(cells):
            continue
        if len(cells) != width:
            if not is_blank(cells[width:]):
                raise TextClfError(
                    f"{name}, row {number}: found {len(cells)} cells under a header of {width}. "
                    "Put double quotes around any text that holds the separator."
                )
            cells = (cells + [""] * width)[:width]
        yield number, cells


def _holds_word_indexes(rows: list[list[str]]) -> bool:
    """The headerless integer CSV: a label, then word indexes padded with 0."""
    return len(rows[0]) > 2 and all(cell.strip().isdecimal() for row in rows for cell in row if cell.strip())


def _word_indexes(cells: list[Any]) -> list[str]:
    label, *indexes = (cell_text(cell).strip() for cell in cells)
    return [label, " ".join(index for index in indexes if index.strip("0"))]

"""A table that streams its rows, whatever it was read from."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions
from ..support.log import listed
from .cells import cell_text, is_blank
from .contents import Contents
from .header import Header, locate_header

Row = tuple[int, list[Any]]  # the number that a spreadsheet shows beside the row, and its cells
SAMPLE_ROWS = 500


class Block(NamedTuple):
    """Many rows, by column."""

    numbers: Any
    columns: list[Any]  # Arrow arrays, or lists

    def rows(self) -> list[list[Any]]:
        return list(map(list, zip(*(c if isinstance(c, list) else c.to_pylist() for c in self.columns), strict=True)))


@dataclass
class Table:
    """`rows` can be read once. Every row has one cell for each column."""

    name: str
    columns: list[str]
    rows: Iterator[Row]
    schema: Any = None  # the Arrow schema, where the source had types
    class_names: dict[str, list[str]] = field(default_factory=dict)  # the order of each `ClassLabel` column
    header: Header | None = None  # where it had to be looked for
    sheet: str | None = None
    holds_word_indexes: bool = False
    # The same rows, faster. If it returns False, it has stopped short, and only `rows` has the rest.
    read_blocks: Callable[[], Generator[Block, None, bool]] | None = None
    # Where it lies, for editing in place.
    path: Path | None = None
    workbook_sheet: str | None = None
    places: Sequence[int] = ()  # of its columns in the grid

    def __post_init__(self) -> None:
        head = list(islice(self.rows, SAMPLE_ROWS))
        if not head:
            raise TextClfError(f"{self.name} has no rows of data.")
        self.sample = [cells for number, cells in head if number not in self.name_rows]
        self.is_sampled = len(head) == SAMPLE_ROWS
        self.rows = chain(head, self.rows)

    @property
    def header_number(self) -> int:
        """Of its row in a grid; 0 if there is none."""
        return 0 if self.header is None or self.header.row is None else self.header.row + 1

    @property
    def name_rows(self) -> range:
        """The numbers of the rows that come out with the others, but hold more names and no text."""
        header = self.header or Header(None)
        return range(first := (header.row or 0) + 2, first + header.more_rows)

    @cached_property
    def contents(self) -> list[Contents]:
        return [Contents(cell_text(row[column]) for row in self.sample) for column in range(len(self.columns))]

    def places_with(self, added: int, after: int = 0) -> list[int]:
        """The places of its columns, then those of some more beyond them and beyond `after`."""
        places = list(self.places or range(len(self.columns)))
        return [*places, *range(first := max(places[-1], after) + 1, first + added)]

    def batches(self, size: int = 1024) -> Iterator[tuple[list[int], list[list[Any]]]]:
        while batch := list(islice(self.rows, size)):
            yield [number for number, _ in batch], [cells for _, cells in batch]

    def blocks_then_batches(self) -> Iterator[Block | tuple[list[int], list[list[Any]]]]:
        if self.read_blocks:
            blocks, done = self.read_blocks(), 0
            try:
                while True:
                    yield (block := next(blocks))
                    done = block.numbers[-1]
            except StopIteration as stop:
                self.rows = iter(()) if stop.value else dropwhile(lambda row: row[0] <= done, self.rows)
        yield from self.batches()

    def describe(self, **roles: list[int]) -> str:
        """What was chosen, for the user to check."""
        parts = [f"{role} from {' + '.join(repr(self.columns[i]) for i in found)}" for role, found in roles.items()]
        if self.header and self.header.row != 0:
            parts.append("no header" if self.header.row is None else f"header in row {self.header.row + 1}")
        elif self.header and not self.header.is_certain:
            parts.append("header in row 1 (if that is data, pass --header-row 0)")
        if self.name_rows:
            parts.append(f"more column names in row {listed(list(self.name_rows))}")
        return ", ".join(parts)


def head_of(rows: Iterator[list[Any]]) -> list[list[Any]]:
    """The first rows, however many blank ones lead."""
    head = []
    for row in rows:
        head.append(row)
        if not is_blank(row):
            return head + list(islice(rows, SAMPLE_ROWS))
    return []


def as_texts(grid: Iterable[list[Any]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in grid]


def table_from_grid(name: str, read: Callable[[], Iterable[list[Any]]], options: ReadOptions) -> Table:
    """A sheet's cells as a table: without its title, its empty rows, and columns with neither name nor content."""
    rest = iter(read())
    if not (head := head_of(rest)):
        raise TextClfError(f"{name} is empty.")
    texts, rows = as_texts(head), enumerate(chain(head, rest), 1)
    if not options.header_row and _holds_word_indexes(texts):
        indexed = ((number, _word_indexes(cells)) for number, cells in rows if not is_blank(cells))
        return Table(name, ["label", "text"], indexed, holds_word_indexes=True)
    header = locate_header(texts, options)
    if header.doubt:
        raise TextClfError(f"{name}: {header.doubt}")
    if header.row is None:
        start, given = next(index for index, row in enumerate(head) if not is_blank(row)), []
        width = max(Counter(len(row) for row in head if not is_blank(row)).items(), key=lambda item: item[::-1])[0]
    elif 0 <= header.row < len(head) and not is_blank(head[header.row]):
        start, given = header.row + 1, [cell.strip() for cell in texts[header.row]]
        width = len(given)
    else:
        raise TextClfError(f"{name} has no column names in row {options.header_row}. Check --header-row.")

    unused = [column for column in range(width) if not (given and given[column])]
    for row in islice(read(), start, None) if unused else ():  # a side note may stand far down
        if not (unused := [column for column in unused if is_blank(row[column : column + 1])]):
            break
    kept = sorted(set(range(width)) - set(unused))
    columns = [(given[column] if given else "") or f"column {column + 1}" for column in kept]
    return Table(name, columns, _even_rows(name, islice(rows, start, None), width, kept), header=header, places=kept)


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


def _even_rows(name: str, rows: Iterable[Row], width: int, kept: list[int]) -> Iterator[Row]:
    single, whole = len(kept) == 1, len(kept) == width
    for number, cells in without_trailing_blanks(rows) if single else rows:
        if not single and is_blank(cells):
            continue
        if len(cells) != width:
            if not is_blank(cells[width:]):
                raise TextClfError(
                    f"{name}, row {number}: found {len(cells)} cells in a table of {width} columns. Put double quotes "
                    "around any text that holds the separator, or give the extra column a name."
                )
            cells = (cells + [""] * width)[:width]
        yield number, cells if whole else [cells[column] for column in kept]


def _holds_word_indexes(rows: list[list[str]]) -> bool:
    """The headerless integer CSV: a label, then word indexes padded with 0."""
    return len(rows[0]) > 2 and all(cell.strip().isdecimal() for row in rows for cell in row if cell.strip())


def _word_indexes(cells: list[Any]) -> list[str]:
    label, *indexes = (cell_text(cell).strip() for cell in cells)
    return [label, " ".join(index for index in indexes if index.strip("0"))]

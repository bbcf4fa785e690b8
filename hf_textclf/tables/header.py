"""Finding a sheet's header: each cell of a row votes, by how it compares with the column under it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..spec.read_options import ReadOptions
from ..support.log import listed
from . import names
from .contents import Kind, kind_of

_ROWS_TRIED, _ROWS_COMPARED, _COLUMNS_COMPARED = 60, 200, 200
_WORDY_NAME = re.compile(r"[A-Z][\w']+( [\w']+)? (of|for|from|by) (the )?\w+( \w+)?")  # "Reason for contact"
_FIRM, _ENOUGH = 4, 2  # the vote that only a header or only data gets; the sum that makes a header


@dataclass(frozen=True)
class Header:
    """Rows are given by their index in the grid."""

    row: int | None
    is_certain: bool = False  # else its cells may be somebody's text after all
    more_rows: int = 0  # of names, or units, under the first
    doubt: str | None = None  # a question for the user


@dataclass(frozen=True)
class _Candidate:
    index: int
    cells: list[str]
    votes: list[int]
    coverage: float  # the share of the table's columns that it fills
    block: int  # the number of blank rows above it

    @property
    def score(self) -> int:
        return sum(self.votes)

    @property
    def is_firm(self) -> bool:
        return max(self.votes) > _ENOUGH

    @property
    def is_plainly_names(self) -> bool:
        return min(self.votes) >= 0 and sum(vote > _ENOUGH for vote in self.votes) >= min(2, len(self.votes))

    def __str__(self) -> str:
        return f"row {self.index + 1} ({listed([cell[:30] for cell in self.cells if cell], 4)})"


def locate_header(grid: Sequence[Sequence[str]], options: ReadOptions) -> Header:
    """`grid` holds a sheet's first rows, blank ones too."""
    rows = _candidates(grid, options)
    if options.header_row is not None:
        given = options.header_row - 1
        return Header(given, True, _more_rows(rows, given)) if options.header_row else Header(None)
    wide = [row for row in rows if row.coverage > 0.5]
    # A title can be a sentence too, but then it stands almost alone above a gap.
    table = [row for row in wide if len(rows) < 4 or row.block >= rows[2].block]
    data = [row for row in table if row.coverage > 0.7 and max(row.votes) <= 0 and row.score <= -_ENOUGH]
    top = [row for row in rows if not data or row.index < data[0].index]

    best = None
    for row in top:
        if row.coverage > 0.5 and row.score >= _ENOUGH and (best is None or _outdoes(row, best, wide)):
            best = row
    if best is None and wide and wide[0].score < 0:
        best = next((row for row in top if row.index == wide[0].index - 1 and _names_some_columns(row)), None)
    if rival := next((row for above, row in pairwise(rows) if _rivals(row, above, best)), None):
        other = f"so does {best}" if best else "the rows above it look like data"
        choices = f"--header-row {rival.index + 1} or --header-row {best.index + 1 if best else 0}"
        return Header(None, doubt=f"{rival} looks like a header, but {other}. Choose with {choices}.")
    if best and not any(_is_data_above(row, best) for row in wide):
        return Header(best.index, best.is_firm, _more_rows(rows, best.index))
    first = best or next(iter(table), None)
    if first and first.score >= 0 and len(rows) > 1:
        choices = f"Pass --header-row {first.index + 1} if it is a header, or --header-row 0 if there is none."
        return Header(None, doubt=f"{first} may be a header or data. {choices}")
    return Header(None)


def _candidates(grid: Sequence[Sequence[str]], options: ReadOptions) -> list[_Candidate]:
    filled = [(index, row) for index, row in enumerate(grid) if any(map(str.strip, row))][:_ROWS_COMPARED]
    width = min(_COLUMNS_COMPARED, max(len(row) for _, row in filled))
    rows = [[cell.strip() for cell in [*row, *[""] * width][:width]] for _, row in filled]
    kinds = [[kind_of(cell) for cell in row] for row in rows]
    # Going down, each row leaves these counts, which then describe the rows below it.
    kinds_below = [Counter(column) for column in zip(*kinds, strict=True)]
    values_below = [Counter(filter(None, column)) for column in zip(*rows, strict=True)]
    found = []
    for position, (row, (index, _)) in enumerate(
        zip(rows[: min(_ROWS_TRIED, len(rows) - 1) or 1], filled, strict=False)
    ):
        votes, core = [], []
        copies = rows[position + 1 :].count(row)
        copies *= copies < len(rows) / 4  # joined exports repeat their header
        for cell, kind, below, values in zip(row, kinds[position], kinds_below, values_below, strict=True):
            below[kind] -= 1
            values[cell] -= 1
            if values[cell] <= 0:
                del values[cell]
            is_index = not cell and below["code"] == len(values) == below.total() > 1  # which often has no name
            votes.append(_vote(cell, kind, below, values, copies, options) if cell else int(is_index))
            if below["blank"] <= below.total() / 2 > 0 and not is_index:
                core.append(bool(cell))
        if width > 1 and not position and [cell for cell in row if cell] == list(map(str, range(width - (not row[0])))):
            votes = [_FIRM * (below["code"] < below.total() / 2) for below in kinds_below]  # pandas' default names
        coverage = sum(core) / len(core) if core else 1
        is_short = 2 * sum(len(other) > len(grid[index]) for _, other in filled) > len(filled)
        found.append(_Candidate(index, row, votes, min(coverage, 0.5) if is_short else coverage, index - position))
    return found


def _vote(cell: str, kind: Kind, below: Counter[Kind], values: Counter[str], copies: int, options: ReadOptions) -> int:
    """Above 0 for a column's name, below 0 for one of its values."""
    key, count = names.name_key(cell), values.total()
    over_codes, over_prose = below["code"] > 0.6 * count, below["sentence"] + below["phrase"] > 0.5 * count
    is_known = key in names.KNOWN or names.is_called(
        cell, *options.earlier.text_columns, *options.earlier.label_columns
    )
    if values[cell] > copies:
        return 0 if is_known else -_FIRM
    if names.is_called(cell, *options.text_columns, *options.label_columns):
        return 2 * _FIRM
    if over_codes and (count > 1 or kind in ("code", "name")):
        is_alike = kind == "code" and any(
            value[0].isalpha() == cell[0].isalpha() for value in values
        )  # "Q10" is a name
        return -_FIRM if is_alike else _FIRM
    if is_known:
        return _FIRM if over_prose and key not in names.LABEL else _FIRM - 1
    if kind == "code":
        return -1
    if kind == "sentence":
        return -_ENOUGH if (over_prose or not count) and not _WORDY_NAME.fullmatch(cell) else 0
    is_usual = bool(names.HEADING.search(key) or names.PERSON.search(key) or names.REMARK.search(key))
    if over_prose:  # shorter than anything under it
        return is_usual + int(below["name"] <= 0.2 * count if kind == "name" else below["sentence"] > 0.9 * count)
    return is_usual + int(0 < len(values) <= count * 0.6)  # none of the categories under it


def _outdoes(row: _Candidate, above: _Candidate, wide: list[_Candidate]) -> bool:
    """Whether the row above is a title, such as "Exported, 1 March". Of equals the first wins, which loses no row."""
    if any(above.index < other.index < row.index and other.coverage >= row.coverage for other in wide):
        return False
    if row.coverage != above.coverage:
        return row.coverage > above.coverage and (row.is_firm or (above.coverage < 0.7 and min(row.votes) >= 0))
    if min(row.votes) < 0:
        return row.is_firm and sum(map(bool, above.cells)) == 1
    if row.block > above.block or min(above.votes) < 0:
        return row.is_firm or not above.is_firm
    is_lone_name = sum(map(bool, above.cells)) == 1 and row.score > above.score
    return is_lone_name or (row.is_firm and not above.is_firm)


def _names_some_columns(row: _Candidate) -> bool:
    known = [vote for cell, vote in zip(row.cells, row.votes, strict=True) if names.name_key(cell) in names.KNOWN]
    return 1 / 3 <= row.coverage <= 0.5 and min(row.votes) >= 0 and sum(known) >= _FIRM


def _rivals(row: _Candidate, above: _Candidate, header: _Candidate | None) -> bool:
    """Whether the row, which lies under `above`, could start the table instead."""
    if header is None:
        return row.is_plainly_names and row.coverage > 0.5 and len(row.votes) > 1
    is_copy = list(map(names.name_key, row.cells)) == list(map(names.name_key, header.cells))
    if row.index <= header.index or row.block == above.block or is_copy or row.coverage < header.coverage:
        return False
    if above is header:
        return row.score >= 0 and any(vote > 0 for vote in row.votes) and min(row.votes) > -_FIRM
    return row.is_plainly_names and len(row.votes) > 1


def _is_data_above(row: _Candidate, header: _Candidate) -> bool:
    """A header that is only likely must be the first of the rows that are as wide as it."""
    is_alike = row.index < header.index and row.block == header.block and row.coverage >= header.coverage
    return is_alike and not header.is_plainly_names and min(header.votes) <= 0


def _more_rows(rows: list[_Candidate], header: int) -> int:
    def holds_names(row: _Candidate) -> bool:
        has_two_reasons = row.is_firm and row.score >= _FIRM and any(0 < vote < _FIRM for vote in row.votes)
        return len(row.votes) > 1 and min(row.votes) > -_FIRM and (row.is_plainly_names or has_two_reasons)

    named = {row.index for row in rows if holds_names(row)}
    return next(count for count in range(len(rows) + 1) if header + count + 1 not in named)

"""Labels as a sheet's own cells: with its spelling, its types, and its way of listing tags."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ..spec.errors import TextClfError
from ..spec.labels import TAG_JOINER, Labels
from .cells import Covered, Formatted, cell_text
from .label_cells import LEVEL_JOINER, NO, SEPARATORS, YES, are_flags, from_vectors, label_key, label_reader, names_in
from .table import Table

Writer = Callable[[Sequence[str]], list[Any]]  # from label names to a cell for each label column


def label_writer(table: Table, columns: Sequence[int], labelled: Sequence[list[Any]], labels: Labels) -> Writer:
    """`labelled` are rows that a person labelled, and show the form."""
    cells = [[_plain(row[column]) for row in labelled] for column in columns]
    if len(columns) > 1 and are_flags(table, columns):
        marks = [cell for column in cells for cell in column]
        yes, no = (
            next((cell for cell in marks if label_key(cell_text(cell)) in words), usual)
            for words, usual in ((YES, 1), (NO, ""))
        )
        return lambda names: [yes if table.columns[column] in names else no for column in columns]
    if not labels.several:
        return _levels_writer(table, columns, cells)
    if len(columns) > 1:  # each names one tag, and the last takes those that are left
        last = len(columns) - 1
        return lambda names: [*[*names, *[""] * last][:last], TAG_JOINER.join(names[last:])]
    read = label_reader(table, columns, several=True)
    write = _tags_writer(cells[0], labels, are_vectors=from_vectors([read(row) for row in labelled[:1000]]) is not None)
    return lambda names: [write(names)]


def _plain(cell: Any) -> Any:
    return cell.value if isinstance(cell, Formatted | Covered) else cell


def _levels_writer(table: Table, columns: Sequence[int], cells: list[list[Any]]) -> Writer:
    """One column is one level. A number stays a number, and a list of one stays a list."""
    forms = [
        {
            label_key(cell_text(cell[0] if type(cell) is list and cell else cell)): cell
            for cell in column
            if type(cell) is not str
        }
        for column in cells
    ]
    are_numbers = [bool(column) and all(type(cell) is int for cell in column) for column in cells]

    def write(names: Sequence[str]) -> list[Any]:
        levels = names[0].split(LEVEL_JOINER, len(columns) - 1)
        if len(levels) < len(columns):
            raise TextClfError(
                f"{table.name} has {len(columns)} label columns, but the label {names[0]!r} has fewer levels."
            )
        return [
            known.get(label_key(level), int(level) if is_number and level.isdecimal() else level)
            for level, known, is_number in zip(levels, forms, are_numbers, strict=True)
        ]

    return write


def _tags_writer(cells: list[Any], labels: Labels, *, are_vectors: bool) -> Callable[[Sequence[str]], Any]:
    first = next((cell for cell in cells if cell), "")
    if isinstance(first, dict):
        return lambda names: (
            {"choices": list(names)} if "choices" in first else {n: float(n in names) for n in labels.names}
        )
    if isinstance(first, list) or cell_text(first).startswith("["):
        holds_numbers = isinstance(first, list) and type(first[0]) is int

        def items(names: Sequence[str]) -> list[Any]:
            if are_vectors:
                return [int(str(place) in names) for place in range(len(names_in(cell_text(first), several=True)))]
            return [int(name) if holds_numbers else name for name in names]

        return items if isinstance(first, list) else lambda names: json.dumps(items(names), ensure_ascii=False)
    used = next(((found, text) for text in map(cell_text, cells) if (found := SEPARATORS.search(text))), None)
    joiner = used[0][0] + " " * used[1][used[0].end() :].startswith(" ") if used else TAG_JOINER
    return joiner.join

"""Choosing the text and label columns of a table."""

from collections.abc import Sequence
from typing import Any

from ..errors import TextClfError
from ..limits import MAX_TEXT_CHARACTERS, text_too_long
from ..log import listed
from .cells import cell_text
from .headers import LABEL_NAMES, SUBJECT_NAMES, TEXT_NAMES, name_key
from .table import Table


def find_column(table: Table, name: str) -> int:
    matches = [i for i, column in enumerate(table.columns) if column == name] or _named(table, {name_key(name)})
    if len(matches) == 1:
        return matches[0]
    problem = "several columns named" if matches else "no column"
    raise TextClfError(f"{table.name} has {problem} {name!r}. Its columns: {listed(table.columns, 30)}.")


def choose_text_columns(
    table: Table, given: Sequence[str], *, label: str | None = None, trained_on: Sequence[str] = ()
) -> list[int]:
    """The columns given, else those a model was trained on, else by name, else by content."""
    for names in (given, trained_on):
        if names and (names is given or all(len(_named(table, {name_key(name)})) == 1 for name in names)):
            return [find_column(table, name) for name in names]
    taken = [] if label is None else [find_column(table, label)]
    subjects, exact, bodies = (
        [i for i in _named(table, names) if i not in taken] for names in (SUBJECT_NAMES, {"text"}, TEXT_NAMES)
    )
    if candidates := exact or bodies:
        return [*subjects[:1], _only(table, candidates, "text")]
    if len(table.columns) == 1 and table.header_is_a_guess and not subjects:
        raise TextClfError(
            f"{table.name} starts with {table.columns[0][:60]!r}, which may be a header or a text. "
            "If it is a header, name it with --text-column; if not, add a first line that reads: text"
        )
    others = [i for i in range(len(table.columns)) if i not in taken + _named(table, LABEL_NAMES)]
    wordy = [i for i in others if i in subjects or _reads_as_text(_values(table, i))]
    return [_only(table, wordy or others, "text")]


def choose_label_column(table: Table, given: str | None, text_columns: Sequence[int]) -> int:
    if given is not None:
        column = find_column(table, given)
        if column in text_columns:
            raise TextClfError(f"{given!r} cannot be both the text and the label. Check --label-column.")
        return column
    others = [i for i in range(len(table.columns)) if i not in text_columns]
    for names in ({"label"}, LABEL_NAMES):
        if candidates := [i for i in _named(table, names) if i in others]:
            return _only(table, candidates, "label")
    repeating = [i for i in others if 1 < len(set(values := _values(table, i))) <= len(values) / 2]
    return _only(table, repeating or others, "label")


def texts_of(table: Table, numbers: list[int], rows: list[list[Any]], columns: Sequence[int]) -> list[str]:
    """Each row's text: its text cells, one to a line."""
    if len(columns) == 1:
        column = columns[0]
        texts = [cell if type(cell := row[column]) is str else cell_text(cell) for row in rows]
    else:
        texts = ["\n".join(filter(None, (cell_text(row[column]) for column in columns))) for row in rows]
    if (longest := max(map(len, texts))) > MAX_TEXT_CHARACTERS:
        number = next(number for number, text in zip(numbers, texts, strict=True) if len(text) == longest)
        raise text_too_long(f"{table.name}, row {number}: the text", longest)
    return texts


def _named(table: Table, keys: set[str] | frozenset[str]) -> list[int]:
    return [i for i, column in enumerate(table.columns) if name_key(column) in keys]


def _values(table: Table, column: int) -> list[str]:
    return [text for row in table.sample if (text := cell_text(row[column]).strip())]


def _reads_as_text(values: list[str]) -> bool:
    """Mostly different values, made of words: neither a category nor an id or a date."""
    wordy = sum((" " in value or not value.isascii()) and sum(map(str.isalpha, value[:50])) > 2 for value in values)
    return len(set(values)) > len(values) / 2 and wordy > len(values) / 2


def _only(table: Table, candidates: list[int], role: str) -> int:
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise TextClfError(
            f"{table.name} has no {role} column. Its columns: {listed(table.columns, 30)}. "
            f"Add one, or name it with --{role}-column."
        )
    names = listed([table.columns[i] for i in candidates], 30)
    raise TextClfError(f"In {table.name}, the {role} could be any of: {names}. Choose with --{role}-column.")

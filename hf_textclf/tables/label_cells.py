"""Label cells as people and annotation tools write them, brought to one form."""

import ast
import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions, as_list
from . import names
from .cells import cell_text, fold
from .contents import Contents
from .table import Table

LabelCell = str | tuple[str, ...]  # a tuple where the file itself holds a list; "" where nobody has labelled the row

LEVEL_JOINER = " > "
NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]0\d)?")  # "01" is a code, not a number
SEPARATORS = re.compile(r"[,;|、，；｜､\n]")
_HASH = re.compile(r"(?<=\S)#(?=[^#\s])| (?=#[^\W\d])")  # doccano's a#b, or hashtags; "C#" is a name
_FORMULA_ERRORS = frozenset("#N/A #REF! #VALUE! #NAME? #DIV/0! #NUM! #NULL!".split())
YES = frozenset("1 true yes y x ○ 〇 ◯ ● ✓ ✔ はい あり 有".split())
NO = frozenset("0 false no n × ✕ - いいえ なし 無".split())
_UNMARKED = frozenset(["", "-1"])


def label_key(name: str) -> str:
    """Equal for the spellings of one label."""
    key = fold(name)
    if key[:2] in ("'=", "'+", "'-", "'@"):  # as a CSV guards it from running
        key = key[1:]
    if key[-2:-1].isalpha() and key[-1] in ".。":
        return key[:-1]
    return re.sub(r"\.0+$", "", f"{float(key):g}" if "e" in key else key) if NUMBER.fullmatch(key) else key


def holds_flags(column: Contents) -> bool:
    return {label_key(value) for value in column.distinct} <= YES | NO | _UNMARKED


def are_flags(table: Table, columns: Sequence[int]) -> bool:
    """Whether each of several label columns stands for a tag."""
    used = [table.contents[i] for i in columns if table.contents[i].values]
    return not used or any(map(holds_flags, used))


def are_levels(table: Table, columns: Sequence[int], several: bool | None) -> bool:
    """Whether several label columns are the levels of one label. Columns that each name a tag share their names."""
    if len(columns) == 1 or several or are_flags(table, columns):
        return False
    upper, lower = ({label_key(value) for value in table.contents[i].distinct} for i in columns[:2])
    return several is False or len(upper & lower) <= len(lower) / 3


def label_reader(table: Table, columns: Sequence[int], several: bool | None) -> Callable[[list[Any]], LabelCell]:
    """From a row to its label. Several columns are its levels, or each stand for a tag, or each name one."""
    if len(columns) == 1:
        return lambda row: _label_cell(row[columns[0]])

    def path(row: list[Any]) -> LabelCell:
        levels = [cell_text(row[i]).strip() * bool(_label_cell(row[i])) for i in columns]
        return LEVEL_JOINER.join(levels) if all(levels) else ""

    if are_levels(table, columns, several):
        return path
    if not are_flags(table, columns):
        return lambda row: tuple(name for i in columns for name in names_in(_label_cell(row[i]), several=True)) or ""

    def tags(row: list[Any]) -> LabelCell:
        marks = {table.columns[i]: label_key(cell_text(row[i])) for i in columns}
        for name, mark in marks.items():
            if mark not in YES and mark not in NO and mark not in _UNMARKED:
                raise TextClfError(f"{table.name}: the tag column {name!r} holds {mark[:40]!r}; expected 0 or 1.")
        return "" if set(marks.values()) <= _UNMARKED else tuple(name for name, mark in marks.items() if mark in YES)

    return tags


def names_in(cell: LabelCell, *, several: bool) -> list[str]:
    parts = cell if isinstance(cell, tuple) else _split(cell) if several else [cell]
    return [" ".join(part.split()) for part in parts if fold(part)]


def from_vectors(cells: list[LabelCell]) -> list[LabelCell] | None:
    """If the cells are 0/1 vectors of one length, the positions of their ones."""
    vectors = []
    for cell in cells:
        if isinstance(cell, str) and cell and cell[0] != "[":
            return None
        vectors.append([label_key(item) for item in names_in(cell, several=True)])
    lengths, items = {len(vector) for vector in vectors} - {0}, {item for vector in vectors for item in vector}
    if len(lengths) != 1 or lengths == {1} or not items <= {"0", "1", "true", "false"}:
        return None
    return [tuple(str(i) for i, item in enumerate(vector) if item in YES) if vector else "" for vector in vectors]


def without_missing(
    cells: list[LabelCell], column: str, options: ReadOptions, known: Collection[str]
) -> list[LabelCell]:
    """The cells, with "" for those that say "not labelled"."""
    keys = [label_key(cell if isinstance(cell, str) else ";".join(cell) or "[]") for cell in cells]
    if options.missing_label is not None:
        missing = {label_key(value) for value in as_list(options.missing_label)}
    else:
        missing = {"-1"} if "-1" in keys and _minus_one_is_missing(set(keys) - {""}, column, options, known) else set()
    return ["" if key in missing else cell for key, cell in zip(keys, cells, strict=True)]


def _minus_one_is_missing(keys: set[str], column: str, options: ReadOptions, known: Collection[str]) -> bool:
    if known:
        return "-1" not in map(label_key, known)
    if keys == {"-1", "0", "1"} and not options.ordered and not names.SIGNED_LABEL.search(names.name_key(column)):
        raise TextClfError(
            f'Column {column!r} holds -1, 0 and 1. Pass --missing-label -1 if -1 means "not labelled", '
            "or --missing-label '' if it is a label."
        )
    are_signed = any(key != "-1" and key[0] in "-+" and NUMBER.fullmatch(key) for key in keys)
    return not (are_signed or keys in ({"-1", "1"}, {"-1", "0", "1"}))


def _label_cell(cell: Any) -> LabelCell:
    if isinstance(cell, str) and cell[:1] == "{":
        for parse in (json.loads, ast.literal_eval):  # pandas writes a dict into a CSV as Python would
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                cell = found if isinstance(found := parse(cell), dict) else cell
                break
    if isinstance(cell, dict):
        if isinstance(cell.get("choices"), list):  # Label Studio
            return tuple(map(cell_text, cell["choices"]))
        if all(isinstance(weight, int | float | None) for weight in cell.values()):  # spaCy's cats
            is_marked = any(weight is not None for weight in cell.values())
            return tuple(str(name) for name, weight in cell.items() if (weight or 0) >= 0.5) if is_marked else ""
    if isinstance(cell, list):
        return tuple(map(cell_text, cell))
    text = cell_text(cell).strip()
    return () if text == "[]" else "" if text in _FORMULA_ERRORS or not fold(text) else text


def _split(cell: str) -> list[str]:
    if cell[:1] == "[" and cell[-1:] == "]":
        if re.fullmatch(r"[\d.\s]+", cell[1:-1]):  # NumPy prints a list without commas
            return [item.removesuffix(".") for item in cell[1:-1].split()]
        try:
            return [cell_text(item) for item in ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1,\2", cell))]
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            cell = cell[1:-1]
    return (SEPARATORS if SEPARATORS.search(cell) else _HASH).split(cell)

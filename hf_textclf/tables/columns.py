"""Choosing the text and label columns of a table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..spec.errors import TextClfError
from ..spec.limits import MAX_TEXT_CHARACTERS, text_too_long
from ..spec.read_options import Layout, ReadOptions
from ..support.log import listed
from ..support.strings import without_identifiers
from . import names
from .cells import cell_text, fold
from .contents import Contents, kind_of
from .guesses import added_columns
from .label_cells import holds_flags
from .table import Table

_ANSWER = re.compile(r"((?:predicted_)*)label(_\d+)?")
_SCORES = re.compile(r"((0\.\d{1,4}|[01](\.0)?)(; |$))+")


@dataclass(eq=False)
class _Column:
    position: int
    key: str
    held: Contents

    @property
    def is_remark(self) -> bool:
        return bool(names.REMARK.search(self.key))


def choose_text_columns(table: Table, options: ReadOptions) -> list[int]:
    """Those given; else those of the earlier table; else by contents and names together."""
    if options.text_columns:
        return [_find(table, name) for name in options.text_columns]
    taken = {_find(table, name) for name in options.label_columns} | set(added_columns(table).values())
    free = [
        _Column(i, names.name_key(table.columns[i]), held) for i, held in enumerate(table.contents) if i not in taken
    ]
    free = [c for c in free if c.key in names.TEXT or not c.held.is_structured]
    possible = [c for c in free if c.key not in names.LABEL and not names.PERSON.search(c.key)]
    prose = [c for c in possible if c.held.is_prose and c.key not in names.SUBJECT]
    largest = max((c.held.size for c in prose if not c.is_remark), default=0)

    def is_slight(held: Contents, times: float) -> bool:
        """Only a word or two a row, beside the column with the most prose."""
        return held.size * times < largest and (held.size < 25 or held.repeats)

    def can_be_text(held: Contents, is_expected: bool) -> bool:
        return (is_expected and held.is_prose) or not is_slight(held, 4)

    earlier = _recalled(table, options.earlier.text_columns)
    if any(can_be_text(table.contents[i], True) for i in earlier):
        return earlier
    named = [c for c in free if c.key in names.TEXT and can_be_text(c.held, c.key == "text")]
    likely = [c for c in possible if (c in prose or c.key in names.MAYBE_TEXT) and not is_slight(c.held, 2.5)]
    likely = [c for c in likely if not c.is_remark] or likely
    likely = [c for c in likely if not c.held.is_categorical or c.held.share("sentence") > 0.5] or likely
    subjects = [c for c in free if c.key in names.SUBJECT and (c.held.is_prose or not c.held.is_categorical)]
    if named:  # a name does not outweigh twice the prose
        larger = [c for c in likely if c not in named and not c.is_remark and c.held.size > 2 * named[0].held.size > 0]
        bodies = [c for c in named if c.key == "text"] or named + larger
    elif likely:  # beside a subject, an agent's note may or may not be meant
        bodies = subjects + likely if likely[0].is_remark else likely
    else:
        words = [c for c in possible if c.held.values and not c.held.is_coded]
        bodies = subjects or [c for c in words if not c.held.repeats] or words or (possible if len(free) == 1 else [])
    body = _only(table, [c.position for c in bodies], "text")
    return [*(c.position for c in subjects[:1] if c.position != body), body]


def choose_label_columns(table: Table, options: ReadOptions, texts: Sequence[int], known: Collection[str]) -> list[int]:
    """`known` are the labels that are expected, if any are."""
    if given := list(dict.fromkeys(_find(table, name) for name in options.label_columns)):
        if both := [table.columns[i] for i in given if i in texts]:
            raise TextClfError(f"{both[0]!r} cannot be both the text and the label. Check --label-column.")
        return given
    keys, contents, answers = [names.name_key(name) for name in table.columns], table.contents, answer_columns(table)
    free = [i for i in range(len(keys)) if i not in (*texts, *answers, *added_columns(table).values())]
    free = [i for i in free if contents[i].values or table.is_sampled] or free
    for expected in (options.earlier.label_columns, known):
        if (found := _recalled(table, expected)) and set(found) <= set(free):
            return found
    named = [i for i in free if keys[i] in names.LABEL] or [i for i in free if names.SOME_LABEL.search(keys[i])]
    if named := [i for i in named if keys[i] == "label"] or named:
        column = _only(table, named, "label")
        spelled = [i for i in free if keys[i] in (keys[column] + "text", keys[column] + "name")]
        wants_codes = known and all(kind_of(label) == "code" for label in known)
        return spelled[:1] if spelled and contents[column].is_coded and not wants_codes else [column]
    if answers:
        name = table.columns[answers[0]]
        raise TextClfError(
            f"In {table.name}, {name!r} and the score beside it are a model's answers, which are no ground truth. Name "
            f"the column of true labels with --label-column; if a person has checked every answer, that is {name!r}."
        )
    flags = [i for i in free if contents[i].values and holds_flags(contents[i])]
    # The first rows of a sorted or partly labelled table may show one label, or none.
    least = 0 if table.is_sampled else 2
    candidates = [i for i in free if len(contents[i].distinct) >= least and not names.PERSON.search(keys[i])]
    repeating = [i for i in candidates if contents[i].repeats or (not contents[i].values and table.is_sampled)]
    if len(flags) > 1 and set(repeating) <= set(flags):
        each = " ".join(f"--label-column {table.columns[i]!r}" for i in flags[:30])
        raise TextClfError(f"{table.name} has several yes/no columns. Name one as the label, or each as a tag: {each}")
    return [_only(table, repeating or [i for i in candidates if not contents[i].is_coded] or free, "label")]


def answer_columns(table: Table) -> list[int]:
    """The label columns that `predict` added, then their scores."""
    pairs = [
        (column, table.columns.index(score))
        for column, name in enumerate(table.columns)
        if (found := _ANSWER.fullmatch(name)) and (score := f"{found[1]}score{found[2] or ''}") in table.columns
    ]
    pairs = [
        pair for pair in pairs if (scores := table.contents[pair[1]].values) and all(map(_SCORES.fullmatch, scores))
    ]
    return [column for side in zip(*pairs, strict=True) for column in side]


def layout_of(table: Table, texts: Sequence[int], labels: Sequence[int]) -> Layout:
    """For a model to remember, and so to publish: a name that might be somebody's text is kept as a digest."""

    def kept(name: str) -> str:
        is_name = (table.header is None or table.header.is_certain) and kind_of(name) != "sentence"
        return name if is_name and without_identifiers(fold(name)) == fold(name) else names.digest(name)

    has_names = table.header is None or table.header.row is not None
    text_names, label_names = ([kept(table.columns[i]) for i in found if has_names] for found in (texts, labels))
    return Layout(text_names, label_names, table.sheet and names.digest(table.sheet))


def texts_of(table: Table, numbers: list[int], rows: list[list[Any]], columns: Sequence[int]) -> list[str]:
    """Each row's text: its text cells, one to a line."""
    if len(columns) == 1:
        column = columns[0]
        texts = [cell if type(cell := row[column]) is str else cell_text(cell) for row in rows]
    else:
        texts = ["\n".join(filter(None, (cell_text(row[column]) for column in columns))) for row in rows]
    if numbers[0] in table.name_rows:
        texts[: len(table.name_rows)] = [""] * len(table.name_rows)
    if (longest := max(map(len, texts))) > MAX_TEXT_CHARACTERS:
        number = next(number for number, text in zip(numbers, texts, strict=True) if len(text) == longest)
        raise text_too_long(f"{table.name}, row {number}: the text", longest)
    return texts


def _matches(table: Table, name: str) -> list[int]:
    exact = [i for i, column in enumerate(table.columns) if column == name]
    return exact or [i for i, column in enumerate(table.columns) if names.is_called(column, name)]


def _find(table: Table, name: str) -> int:
    if len(matches := _matches(table, name)) == 1:
        return matches[0]
    problem = "several columns named" if matches else "no column"
    raise TextClfError(f"{table.name} has {problem} {name!r}. Its columns: {listed(table.columns, 30)}.")


def _recalled(table: Table, wanted: Collection[str]) -> list[int]:
    """The columns with these names, if the table has each just once."""
    found = []
    for name in wanted:
        if len(matches := _matches(table, name)) != 1:
            return []
        found += matches
    return found


def _only(table: Table, candidates: list[int], role: str) -> int:
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise TextClfError(
            f"{table.name} has no {role} column. Its columns: {listed(table.columns, 30)}. "
            f"Add one, or name it with --{role}-column."
        )
    options = listed([table.columns[i] for i in candidates], 30)
    raise TextClfError(f"In {table.name}, the {role} could be any of: {options}. Choose with --{role}-column.")

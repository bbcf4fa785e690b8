"""From the label cells that people type to classes, tags or ordered grades."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import TextClfError
from ..limits import MAX_CLASSES
from ..log import listed, logger
from .label_cells import NUMBER, LabelCell, label_key, names_in

TAG_JOINER = "; "
_MOST_GRADES = 11


@dataclass(frozen=True)
class LabelSet:
    """Label names in id order. `kind` is "single", "multi" or "ordered"."""

    names: tuple[str, ...]
    kind: str = "single"

    def describe(self, target: Any) -> str:
        """A label id, or a row of tags, in words."""
        if self.kind == "multi":
            return TAG_JOINER.join(name for name, tagged in zip(self.names, target, strict=False) if tagged)
        return self.names[int(target)]

    def encode(self, cells: Sequence[LabelCell]) -> list[list[int]]:
        ids = {label_key(name): index for index, name in reversed(list(enumerate(self.names)))}
        return [[ids[label_key(name)] for name in names_in(cell, several=self.kind == "multi")] for cell in cells]


def infer_labels(
    cells: Counter[LabelCell],
    column: str,
    *,
    multi_label: bool | None = None,
    ordered: bool | None = None,
    known: LabelSet | None = None,
    declared: Sequence[str] = (),
) -> LabelSet:
    """The labels in a column. Those of `known` keep their ids, and `declared` gives the order of the rest."""
    if multi_label and ordered:
        raise TextClfError("--multi-label and --ordered exclude each other.")
    if known is not None:
        if multi_label is not None and multi_label != (known.kind == "multi"):
            raise TextClfError("A model cannot change between one label and several per row. Train a new one.")
        multi_label = known.kind == "multi"
    has_lists = any(isinstance(cell, tuple) and len(cell) > 1 for cell in cells)
    if has_lists and multi_label is False:
        raise TextClfError(f"Column {column!r} holds lists of labels, which need a --multi-label model.")
    kind = "multi" if multi_label or has_lists else "single"

    spellings: dict[str, Counter[str]] = {}
    for cell, count in cells.items():
        for name in names_in(cell, several=kind == "multi"):
            spellings.setdefault(label_key(name), Counter())[name] += count
    if known is None or len(spellings) > MAX_CLASSES:
        _refuse_identifiers(spellings, cells.total(), column, kind)
    if multi_label is None and kind == "single":
        _suggest_multi_label([cell for cell in cells if isinstance(cell, str)], column)

    are_numbers = all(NUMBER.fullmatch(key) for key in spellings)
    if ordered and not are_numbers:
        words = [key for key in spellings if not NUMBER.fullmatch(key)]
        raise TextClfError(f"--ordered needs numbers as labels, but column {column!r} holds {listed(words)}.")
    if known is not None:
        ordered = known.kind == "ordered" and are_numbers
    elif ordered is None:
        ordered = kind == "single" and are_numbers and _look_like_grades([float(key) for key in spellings])

    old = known.names if known else ()
    names, added = {label_key(name): name for name in reversed(old)}, []
    position = {label_key(name): index for index, name in enumerate(declared)}
    for key in sorted(spellings, key=lambda key: (position.get(key, 0), float(key) if are_numbers else 0, key)):
        commonest = min(spellings[key], key=lambda name: (-spellings[key][name], len(name), name))
        if key not in names:
            added.append(names.setdefault(key, key if ordered else commonest))
        if len(spellings[key]) > 1:
            logger.info(f"Labels {listed([repr(name) for name in spellings[key]])} are one class, {names[key]!r}.")
    return LabelSet((*old, *added), "ordered" if ordered else kind)


def _look_like_grades(values: list[float]) -> bool:
    return 3 <= len(values) <= _MOST_GRADES and max(values) - min(values) < _MOST_GRADES and max(values) < _MOST_GRADES


def _refuse_identifiers(spellings: dict[str, Counter[str]], rows: int, column: str, kind: str) -> None:
    alone = sum(counts.total() == 1 for counts in spellings.values())
    shared = sum(counts.total() for counts in spellings.values()) - alone  # rare tags are fine beside common ones
    if len(spellings) > MAX_CLASSES or (rows >= 20 and alone > rows / 2 and (kind != "multi" or shared < rows / 2)):
        raise TextClfError(
            f"Column {column!r} has {len(spellings):,} different values in {rows:,} rows, so it looks like an id or "
            f"free text, not a label. Choose another with --label-column. (Classes need several rows each, and "
            f"the limit is {MAX_CLASSES:,}. If a cell lists several labels, pass --multi-label.)"
        )


def _suggest_multi_label(cells: list[str], column: str) -> None:
    """A cell is a list, not a name with a comma in it, when other cells use each of its parts, or are one."""
    parts = {label_key(cell): {label_key(name) for name in names_in(cell, several=True)} for cell in cells}
    uses = Counter(part for found in parts.values() for part in found)
    lists = [cell for cell in cells if len(parts[label_key(cell)]) > 1]
    for cell in lists:
        own = parts[label_key(cell)]
        if cell.startswith("[") or all(uses[part] > 1 for part in own) or not own.isdisjoint(parts):
            raise TextClfError(
                f"Column {column!r} seems to list several labels in a cell, such as {cell!r}. Pass --multi-label, "
                "or --no-multi-label if that is the name of one class."
            )
    if lists:
        logger.warning(f"{lists[0]!r} is taken as one class. If it lists several labels, pass --multi-label.")

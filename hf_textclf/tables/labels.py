"""From the label cells that people type to classes, tags or ordered grades."""

from collections import Counter
from collections.abc import Sequence

from ..spec.errors import TextClfError
from ..spec.labels import Grades, Labels, Targets
from ..spec.limits import MAX_CLASSES
from ..spec.read_options import ReadOptions
from ..support.log import listed, logger
from .label_cells import NUMBER, LabelCell, label_key, names_in

_MOST_GRADES = 11


def encode(cells: Sequence[LabelCell], labels: Labels) -> Targets:
    ids = {label_key(name): index for index, name in reversed(list(enumerate(labels.names)))}
    return labels.targets([[ids[label_key(name)] for name in names_in(cell, several=labels.several)] for cell in cells])


def infer_labels(
    cells: Counter[LabelCell],
    column: str,
    kind: type[Labels],
    options: ReadOptions,
    known: Labels | None,
    declared: Sequence[str],
) -> Labels:
    """The labels in a column. Those of `known` keep their ids, and `declared` gives the order of the rest."""
    spellings: dict[str, Counter[str]] = {}
    for cell, count in cells.items():
        for name in names_in(cell, several=kind.several):
            spellings.setdefault(label_key(name), Counter())[name] += count
    if known is None or len(spellings) > MAX_CLASSES:
        _refuse_identifiers(spellings, cells.total(), column)
    if options.multi_label is None and not kind.several:
        _suggest_multi_label([cell for cell in cells if isinstance(cell, str)], column)

    are_numbers = all(NUMBER.fullmatch(key) for key in spellings)
    if known is None:
        ordered, look_ordered = options.ordered, are_numbers and _look_like_grades([float(key) for key in spellings])
    else:
        ordered, look_ordered = None, are_numbers and isinstance(known, Grades)
    has_lists = any(isinstance(cell, tuple) and len(cell) > 1 for cell in cells)
    kind = kind.narrowed(column, has_lists=has_lists, ordered=ordered, look_ordered=look_ordered)
    if ordered and not are_numbers:
        words = [key for key in spellings if not NUMBER.fullmatch(key)]
        raise TextClfError(f"--ordered needs numbers as labels, but column {column!r} holds {listed(words)}.")

    old = known.names if known else ()
    names, added = {label_key(name): name for name in reversed(old)}, []
    position = {label_key(name): index for index, name in enumerate(declared)}
    for key in sorted(spellings, key=lambda key: (position.get(key, 0), float(key) if are_numbers else 0, key)):
        commonest = min(spellings[key], key=lambda name: (-spellings[key][name], len(name), name))
        if key not in names:
            added.append(names.setdefault(key, key if kind is Grades else commonest))
        if len(spellings[key]) > 1:
            logger.info(f"Labels {listed([repr(name) for name in spellings[key]])} are one class, {names[key]!r}.")
    return kind((*old, *added))


def _look_like_grades(values: list[float]) -> bool:
    return 3 <= len(values) <= _MOST_GRADES and max(values) - min(values) < _MOST_GRADES and max(values) < _MOST_GRADES


def _refuse_identifiers(spellings: dict[str, Counter[str]], rows: int, column: str) -> None:
    alone = sum(counts.total() == 1 for counts in spellings.values())
    shared = sum(counts.total() for counts in spellings.values()) - alone  # rare tags are fine beside common ones
    if len(spellings) > MAX_CLASSES or (rows >= 20 and alone > rows / 2 and shared < rows / 2):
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

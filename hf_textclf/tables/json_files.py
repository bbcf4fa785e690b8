"""JSON and JSON Lines, in the layouts that pandas, APIs and Label Studio write."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ..spec.errors import TextClfError
from ..spec.limits import is_too_sparse
from ..spec.read_options import ReadOptions
from ..support.log import listed
from . import names
from .table import Table, table_from_grid
from .text_files import detect_encoding, opened, read_lines, suffix_of


def read_json(path: Path, options: ReadOptions) -> Table:
    encoding = options.encoding or detect_encoding(path)

    def json_lines() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_lines(path, encoding), 1):
            if line.strip():
                yield number, _parse(line, path, number)

    with opened(path, encoding) as file:
        start = file.read(1 << 16).lstrip("\ufeff")
        is_document = suffix_of(path) == ".json" or re.match(r"\s*\[\s*\{", start)
        whole = start + file.read() if is_document else ""
    if not whole.strip() or re.match(r"\s*\{.*\}[ \t]*[\r\n]\s*\{", whole):
        return _read_items(path, json_lines, options)
    document = _parse(whole, path, 1)
    tables = _tables_in(document, "") or {"": [document]}
    if len(tables) > 1 and options.split not in tables:
        raise TextClfError(f"{path} holds several tables: {listed(list(tables))}. Choose one with --split.")
    items = tables.get(options.split or "") or next(iter(tables.values()))
    return _read_items(path, lambda: enumerate(items, 1), options)


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise TextClfError(f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', error)}).") from error


def _tables_in(node: Any, place: str) -> dict[str, list[Any]]:
    """Each table's items, by the keys that lead to it."""
    if isinstance(node, list):
        is_texts = names.name_key(place.rpartition(".")[2]) in {"", "data", *names.TEXT}
        return {place: node} if is_texts or (node and isinstance(node[0], dict | list)) else {}
    if not isinstance(node, dict) or isinstance(node.get("text"), str) or place.count(".") > 8:
        return {}
    if items := _items_of(node):
        return {place: items}
    inner = (_tables_in(value, f"{place}.{key}".lstrip(".")) for key, value in node.items() if key != "schema")
    return {key: items for tables in inner for key, items in tables.items() if items}


def _items_of(node: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of an object that is itself a table."""
    values = list(node.values())
    columns, rows = node.get("columns", 0), node.get("data", 0)
    if _are(list, [columns, rows]) and _are(list, rows) and all(len(row) == len(columns) for row in rows):
        items = [dict(zip(map(str, columns), row, strict=True)) for row in rows]  # pandas' "split"
        return (
            _keyed(zip(map(str, index), items, strict=True))
            if len(index := node.get("index", ())) == len(rows)
            else items
        )
    if _are(list, values) and len(set(map(len, values))) == 1 and any(_are(str | None, value) for value in values):
        return [dict(zip(node, cells, strict=True)) for cells in zip(*values, strict=True)]
    if not _are(dict, values):
        return []
    inner = Counter(key for value in values for key in value)
    are_wrappers = _are(dict | list, values[0].values())
    if are_wrappers or (len(values) > 1 and max(inner.values(), default=0) < 2):
        return []

    def as_columns(keys: Any) -> tuple[bool, bool, int]:
        first = list(islice(keys, 100))
        has_digits = all(re.search(r"\d", key) for key in first)
        return any(names.name_key(key) in names.KNOWN for key in first), not has_digits, -len(keys)

    if as_columns(inner) > as_columns(node):
        return _keyed(node.items()) if len(values) > 1 or as_columns(inner)[0] else []
    by_key: dict[str, dict[str, Any]] = {key: {} for key in inner}  # pandas' default layout
    for name, column in node.items():
        for key, cell in column.items():
            by_key[key][name] = cell
    return _keyed(by_key.items()) if len(values) > 1 or as_columns(node)[0] else []


def _are(kind: Any, items: Any) -> bool:
    return bool(items) and all(isinstance(item, kind) for item in items)


def _keyed(pairs: Iterable[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """The keys become a column, unless they only count the rows."""
    keyed = list(pairs)
    if all(key == str(position) for position, (key, _) in enumerate(keyed)):
        return [item for _, item in keyed]
    taken, name = {key for _, item in keyed for key in item}, "key"
    while name in taken:
        name = "_" + name
    return [{name: key} | item for key, item in keyed]


def _read_items(path: Path, read: Callable[[], Iterable[tuple[int, Any]]], options: ReadOptions) -> Table:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, item in read():
            if isinstance(item, dict):
                yield number, _with_annotations(item) if "annotations" in item else item
            elif isinstance(item, str | None):
                yield number, {"text": item}
            else:
                raise TextClfError(f'{path}, item {number}: expected an object such as {{"text": "..."}}.')

    if all(isinstance(item, list) for _, item in read()):
        return table_from_grid(str(path), lambda: (list(item) for _, item in read()), options)
    keys = Counter(key for _, item in objects() for key in item)  # a key may first appear on the last line
    if len(keys) > 1000 and is_too_sparse(len(keys) * sum(1 for _ in read()), keys.total()):
        raise TextClfError(f"{path} has {len(keys):,} different keys, few of them shared. Give each row the same keys.")
    return Table(str(path), list(keys), ((number, list(map(item.get, keys))) for number, item in objects()))


def _with_annotations(task: dict[str, Any]) -> dict[str, Any]:
    """A Label Studio task, with its data and its annotators' commonest answers as columns."""
    answers: dict[str, Counter[tuple[str, ...]]] = {}
    try:
        for annotation in task["annotations"]:
            for result in () if annotation.get("was_cancelled") else annotation["result"]:
                if chosen := result["value"].get("choices") or [*filter(None, [result["value"].get("rating")])]:
                    answers.setdefault(result["from_name"], Counter())[tuple(sorted(map(str, chosen)))] += 1
        # The data may have come with a label of its own, which the annotators' replaces.
        data = {key: cell for key, cell in task["data"].items() if names.name_key(key) not in names.LABEL}
    except (KeyError, TypeError, AttributeError):
        return task
    labels = {f"{question} label": list(votes.most_common(1)[0][0]) for question, votes in answers.items()}
    return task | data | labels

"""Folders: of splits, of classes, or of features beside labels."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions
from ..support.log import listed, logger
from .delimited import records_of
from .table import Table, table_from_grid
from .text_files import detect_encoding, read_lines, suffix_of

_SPLITS = {"train": "train", "test": "test", **dict.fromkeys(["validation", "valid", "dev"], "validation")}
_UNLABELLED = re.compile(r"unsup(ervised)?|unlabell?ed|未分類|ラベルなし", re.IGNORECASE)
_PAPERWORK = re.compile(
    r"(licen[sc]e|readme|copying|changes|changelog|notice)([-_.].*)?|[.~].*|__MACOSX", re.IGNORECASE
)


def split_paths(folder: Path, suffixes: set[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    # A class may be called "train" or "test"; then it holds texts, and no classes.
    holds_classes = any(
        path.is_dir() for split in folder.iterdir() if split.name.lower() in _SPLITS for path in split.glob("*")
    )
    for path in sorted(folder.iterdir()):
        stem = path.name.lower().removesuffix(".gz").removesuffix(suffix_of(path))
        is_split = stem in _SPLITS and (holds_classes if path.is_dir() else suffix_of(path) in suffixes)
        if is_split and (other := found.setdefault(_SPLITS[stem], path)) != path and stem in ("train", "test"):
            raise TextClfError(f"{folder} holds both {other.name} and {path.name}. Give the one to read.")
    return found


def read_class_folders(folder: Path, options: ReadOptions) -> Table:
    """`folder/<class>/<one text>.txt`; or, with no subfolders, texts without labels."""
    names = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    names = [name for name in names if not any(map(_PAPERWORK.fullmatch, (name.parts[0], name.name)))]
    names = [name for name in names if len(name.parts) > 1 and not name.parent.name.startswith(".")] or names
    texts = [name for name in names if re.fullmatch(r"(\.(txt|text|md|\d+))?", suffix_of(name))]
    if not texts:
        raise TextClfError(
            f"{folder} holds no data. Expected a subfolder of .txt files for each class, a train file, "
            "or features.csv with labels.csv."
        )
    if others := sorted(set(names) - set(texts)):
        logger.warning(f"{folder}: left out {len(others):,} file(s) that are not .txt: {listed(others, 3)}.")

    def row(name: Path) -> list[str]:
        text = "".join(read_lines(folder / name, options.encoding or detect_encoding(folder / name)))
        is_labelled = len(name.parts) > 1 and not _UNLABELLED.fullmatch(name.parts[0])
        return [name.as_posix(), text, name.parts[0] if is_labelled else ""]

    return Table(str(folder), ["file", "text", "label"], enumerate(map(row, texts), 1))


def read_features_and_labels(folder: Path, options: ReadOptions) -> Table:
    """`features.csv` beside `labels.csv`, matched by row; the last column of each holds the value."""
    features, labels = (records_of(folder / name, options) for name in ("features.csv", "labels.csv"))

    def joined() -> Iterator[list[str]]:
        for feature, label in zip_longest(features(), labels()):
            if (feature is None and any(label)) or (label is None and any(feature)):
                raise TextClfError(f"features.csv and labels.csv in {folder} have different numbers of rows.")
            yield [*(feature or [""]), (label or [""])[-1]]

    table = table_from_grid(str(folder / "features.csv"), joined, options)
    return replace(table, columns=[*table.columns[:-2], "text", "label"][-len(table.columns) :])

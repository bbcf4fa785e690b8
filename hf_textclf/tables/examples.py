"""Labelled rows, memory-mapped and ready for training or scoring."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..errors import TextClfError
from ..log import listed, logger
from ..runtime.text_rules import well_formed
from .cells import fold
from .columns import choose_label_column, choose_text_columns, texts_of
from .labels import LabelCell, LabelSet, infer_labels, label_cell
from .options import ReadOptions
from .sources import Source, open_table
from .store import ArrowStore

_BATCH_ROWS = 2048
_TOTALS = ("total", "total:", "sum", "average", "合計", "総計", "平均")


@dataclass(frozen=True)
class Examples:
    """Some rows of a labelled table. The arrays have one entry for each."""

    store: ArrowStore
    positions: NDArray[np.int64]  # into the store
    targets: NDArray[Any]  # (rows,) label ids; (rows, labels) booleans for multi-label data
    row_numbers: NDArray[np.int64]
    groups: NDArray[np.uint64]  # equal for copies of one text
    labels: LabelSet
    text_columns: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, rows: NDArray[Any]) -> "Examples":
        return replace(
            self,
            positions=self.positions[rows],
            targets=self.targets[rows],
            row_numbers=self.row_numbers[rows],
            groups=self.groups[rows],
        )

    def sample(self, most: int, seed: int = 0) -> "Examples":
        if len(self) <= most:
            return self
        return self.select(np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False)))

    def batches(self) -> Iterator[list[str]]:
        column = self.store.dataset.data.table.column("text")
        for start in range(0, len(self), _BATCH_ROWS):
            wanted = self.positions[start : start + _BATCH_ROWS]
            first = int(wanted.min())  # `take` would first join all the column's chunks
            yield column.slice(first, int(wanted.max()) + 1 - first).take(wanted - first).to_pylist()

    def texts(self) -> list[str]:
        return [text for batch in self.batches() for text in batch]

    def distinct_texts(self, most_characters: int = 20_000_000) -> list[str]:
        """One copy of each text; of a large corpus, a random sample."""
        distinct = self.select(np.sort(np.unique(self.groups, return_index=True)[1]))
        mean_length = np.mean([len(text) for text in distinct.sample(1000).texts()])
        return distinct.sample(min(100_000, max(100, int(most_characters / mean_length)))).texts()

    def counts(self) -> NDArray[np.int64]:
        """Rows for each label."""
        if self.labels.kind == "multi":
            return np.count_nonzero(self.targets, axis=0)
        return np.bincount(self.targets.astype(np.int64), minlength=len(self.labels.names))


def text_group(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(fold(text).encode(errors="ignore"), digest_size=8).digest())


def load_examples(
    source: Source,
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    *,
    known: LabelSet | None = None,
    trained_on: Sequence[str] = (),
    default_split: str = "train",
) -> Examples:
    """Read labelled rows, and say what was taken and what was left out."""
    table = open_table(source, options, default_split)
    text_columns = choose_text_columns(table, options.text_columns, label=options.label_column, trained_on=trained_on)
    label_column = choose_label_column(table, options.label_column, text_columns)
    label_name = table.columns[label_column]
    header = text_group("".join(table.columns[column] for column in text_columns))

    cell_ids: dict[LabelCell, int] = {}
    row_cells, row_numbers, row_groups = array("q"), array("q"), array("Q")

    def batches() -> Iterator[pa.RecordBatch]:
        for numbers, rows in table.batches():
            texts = texts_of(table, numbers, rows, text_columns)
            row_cells.extend(cell_ids.setdefault(label_cell(row[label_column]), len(cell_ids)) for row in rows)
            row_numbers.extend(numbers)
            row_groups.extend(map(text_group, texts))
            yield pa.record_batch({"text": pa.array(map(well_formed, texts), pa.string())})

    store = ArrowStore(batches())
    cells, numbers, groups = np.array(row_cells), np.array(row_numbers), np.array(row_groups)
    distinct = list(cell_ids)
    is_multi = (
        options.multi_label
        or (known and known.kind == "multi")
        or any(len(c) > 1 for c in distinct if type(c) is tuple)
    )
    unlabelled = np.array([not is_multi and not fold("".join(cell)) for cell in distinct])
    cell_is_number = "".join(distinct[cells[-1]]).replace(".", "").isdecimal()
    keep = np.ones(len(cells), dtype=bool)
    for reason, dropped in {
        "no text": groups == text_group(""),
        "no label": unlabelled[cells],
        "a total": (numbers == numbers[-1])
        & np.isin(groups, np.array([*map(text_group, _TOTALS)], np.uint64))
        & cell_is_number,
        "a copy of the header": (groups == header) & (cells == cell_ids.get(label_name, -1)),
    }.items():
        if found := numbers[dropped & keep].tolist():
            logger.warning(f"{table.name}: left out {len(found):,} row(s) with {reason}: row {listed(found)}.")
        keep &= ~dropped
    if not keep.any():
        raise NoLabelledRowsError(f"{table.name} has no row with both a text and a label.")

    used, cells, counts = np.unique(cells[keep], return_inverse=True, return_counts=True)
    distinct = [distinct[index] for index in used]
    labels = infer_labels(
        Counter(dict(zip(distinct, counts.tolist(), strict=True))),
        label_name,
        multi_label=options.multi_label,
        ordered=options.ordered,
        known=known,
        declared=(table.class_names or {}).get(label_name, ()),
    )
    names = tuple(table.columns[column] for column in text_columns)
    logger.info(
        f"{table.name}: {len(cells):,} rows; text from {' + '.join(map(repr, names))}, label from {label_name!r}."
    )
    targets = _targets(labels, distinct)[cells]
    return Examples(store, np.flatnonzero(keep), targets, numbers[keep], groups[keep], labels, names)


class NoLabelledRowsError(TextClfError):
    """Hub datasets often withhold the labels of their test split."""


def _targets(labels: LabelSet, cells: list[LabelCell]) -> NDArray[Any]:
    ids = labels.encode(cells)
    if labels.kind != "multi":
        return np.array([found[0] for found in ids])
    tags = np.zeros((len(cells), len(labels.names)), dtype=bool)
    for row, found in enumerate(ids):
        tags[row, found] = True
    return tags


def load_texts(source: Source, options: ReadOptions, trained_on: Sequence[str] = ()) -> Iterator[list[str]]:
    """Batches of the texts of a table, labelled or not."""
    table = open_table(source, options)
    columns = choose_text_columns(table, options.text_columns, trained_on=trained_on)
    for numbers, rows in table.batches():
        yield [well_formed(text) for text in texts_of(table, numbers, rows, columns) if text.strip()]

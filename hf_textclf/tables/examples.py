"""Labelled rows, memory-mapped and ready for training or scoring."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..spec.label_kinds import choose_kind
from ..spec.labels import Labels, Targets
from ..spec.read_options import Layout, ReadOptions
from ..support.log import listed, logger
from ..support.strings import well_formed
from .cells import text_group
from .columns import answer_columns, choose_label_columns, choose_text_columns, layout_of, texts_of
from .guesses import guess_finder
from .label_cells import LabelCell, are_levels, from_vectors, label_reader, without_missing
from .labels import encode, infer_labels
from .sources import Source, open_table
from .store import ArrowStore
from .table import Table

_BATCH_ROWS = 2048
_COLUMN_NAMES, _GUESS = -1, -2  # in place of a label cell's index; they find the blanks that end their list
_TOTALS = ("total", "total:", "sum", "average", "合計", "総計", "平均")


@dataclass(frozen=True)
class Examples:
    """Some rows of a labelled table. The arrays have one entry for each."""

    store: ArrowStore
    positions: NDArray[np.int64]  # into the store
    targets: Targets
    row_numbers: NDArray[np.int64]
    groups: NDArray[np.uint64]  # equal for copies of one text
    labels: Labels
    layout: Layout
    are_word_indexes: bool = False  # numbers that stand for words, and identify nobody
    blank: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # texts that have no label anywhere

    @classmethod
    def of(cls, batches: Iterable[list[str]], targets: Targets, labels: Labels) -> "Examples":
        """From texts that need no reading."""
        groups = array("Q")

        def stored() -> Iterator[pa.RecordBatch]:
            for texts in batches:
                groups.extend(map(text_group, texts))
                yield _text_batch(texts)

        store, positions = ArrowStore(stored()), np.arange(len(targets))
        return cls(store, positions, targets, positions + 1, np.array(groups), labels, Layout())

    def followed_by(self, other: "Examples") -> "Examples":
        """`other` was read with these labels as `known`, and may have added some."""
        targets = np.concatenate([other.labels.adopt(self.targets), other.targets])
        joined = Examples.of(chain(self.batches(), other.batches()), targets, other.labels)
        return replace(joined, layout=self.layout, are_word_indexes=self.are_word_indexes)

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
        return self._batches_at(self.positions)

    def blank_texts(self, most: int, seed: int = 0) -> list[str]:
        """One copy of each text without a label; of more than `most`, a random sample."""
        positions = np.sort(np.random.default_rng(seed).permutation(self.blank)[:most])
        return [text for batch in self._batches_at(positions) for text in batch]

    def _batches_at(self, positions: NDArray[np.int64]) -> Iterator[list[str]]:
        column = self.store.dataset.data.table.column("text")
        for start in range(0, len(positions), _BATCH_ROWS):
            wanted = positions[start : start + _BATCH_ROWS]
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
        return self.labels.counts(self.targets)


def _text_batch(texts: list[str]) -> pa.RecordBatch:
    return pa.record_batch({"text": pa.array(map(well_formed, texts), pa.string())})


def load_examples(
    source: Source,
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    *,
    known: Labels | None = None,
    default_split: str = "train",
) -> Examples:
    """Read labelled rows, and say what was taken and what was left out."""
    table = open_table(source, options, default_split, insist=default_split == "train")
    expected = known.names if known else ()
    text_columns = choose_text_columns(table, options)
    label_columns = choose_label_columns(table, options, text_columns, expected)
    label_names = [table.columns[column] for column in label_columns]
    several = known.several if known else options.blank_means_no_tag or options.multi_label
    store, distinct, cells, numbers, groups = _read_rows(table, text_columns, label_columns, several)
    are_tag_columns = len(label_columns) > 1 and not are_levels(table, label_columns, several)

    vectors = from_vectors(distinct)
    distinct = without_missing(vectors or distinct, label_names[0], options, expected)
    if label_columns[0] in answer_columns(table):
        logger.warning(f"{table.name}: {label_names[0]!r} holds a model's answers, which prove nothing unless checked.")
        distinct = ["" if cell == "unsure" and cell not in expected else cell for cell in distinct]
    has_lists = are_tag_columns or any(len(cell) > 1 for cell in distinct if type(cell) is tuple)
    kind = choose_kind(several=options.multi_label, suggested=has_lists or options.blank_means_no_tag, known=known)
    if options.blank_means_no_tag:
        distinct = [cell or () for cell in distinct]
    elif options.missing_label is None and not kind.is_unlabelled(()):
        _refuse_unfinished_tagging(np.array([cell == () for cell in distinct])[cells], table.name)
    keep, is_blank = _usable_rows(table, distinct, cells, numbers, groups, kind)
    if not keep.any():
        raise NoLabelledRowsError(f"{table.name} has no row with both a text and a label in {label_names[0]!r}.")

    used, cells = np.unique(cells[keep], return_inverse=True)
    distinct = [distinct[index] for index in used]
    labels = infer_labels(
        Counter(map(distinct.__getitem__, cells.tolist())),
        label_names[0],
        kind,
        replace(options, ordered=bool(options.ordered)) if vectors else options,
        known,
        label_names if are_tag_columns else table.class_names.get(label_names[0], ()),
    )
    logger.info(f"{table.name}: {len(cells):,} rows; {table.describe(text=text_columns, label=label_columns)}.")
    rows = np.flatnonzero(keep), encode(distinct, labels)[cells], numbers[keep], groups[keep]
    blank = np.flatnonzero(is_blank & ~np.isin(groups, groups[keep]))
    blank = blank[np.unique(groups[blank], return_index=True)[1]]
    return Examples(
        store, *rows, labels, layout_of(table, text_columns, label_columns), table.holds_word_indexes, blank
    )


def _read_rows(
    table: Table, text_columns: list[int], label_columns: list[int], several: bool | None
) -> tuple[ArrowStore, list[LabelCell], NDArray[np.int64], NDArray[np.int64], NDArray[np.uint64]]:
    """The texts; the distinct label cells; and each row's place among those, its number and its group."""
    label_of, name_rows, first = label_reader(table, label_columns, several), table.name_rows, label_columns[0]
    header = text_group("".join(table.columns[column] for column in text_columns))
    cell_ids: dict[LabelCell, int] = {}
    cells, numbers, groups = array("q"), array("q"), array("Q")
    is_guess = guess_finder(table)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch_numbers, rows in table.batches():
            texts = texts_of(table, batch_numbers, rows, text_columns)
            for number, row, group in zip(batch_numbers, rows, map(text_group, texts), strict=True):
                is_names = number in name_rows or (group == header and str(row[first]).strip() == table.columns[first])
                if (label := "" if is_names else label_of(row)) != "" and is_guess(row, label):
                    cells.append(_GUESS)
                else:
                    cells.append(_COLUMN_NAMES if is_names else cell_ids.setdefault(label, len(cell_ids)))
                groups.append(group)
            numbers.extend(batch_numbers)
            yield _text_batch(texts)

    store = ArrowStore(batches())
    if guesses := cells.count(_GUESS):
        logger.info(f"{table.name}: {guesses:,} label(s) are a model's unchecked guesses, and count as blank.")
    return store, [*cell_ids, "", ""], np.array(cells), np.array(numbers), np.array(groups)


def _usable_rows(
    table: Table, distinct: list[LabelCell], cells: Any, numbers: Any, groups: Any, kind: type[Labels]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows with a text and a label, and those with a text alone."""
    last_is_number = "".join(distinct[cells[-1]]).replace(".", "").replace(",", "").isdecimal()
    keep = np.ones(len(cells), dtype=bool)
    for reason, dropped in {
        "column names": cells == _COLUMN_NAMES,
        "no text": groups == text_group(""),
        "a total": (numbers == numbers[-1]) & last_is_number & (int(groups[-1]) in map(text_group, _TOTALS)),
    }.items():
        if found := numbers[dropped & keep].tolist():
            logger.warning(f"{table.name}: left out {len(found):,} row(s) with {reason}: row {listed(found)}.")
        keep &= ~dropped
    is_blank = keep & (np.array([kind.is_unlabelled(cell) for cell in distinct])[cells] | (cells == _GUESS))
    if found := numbers[is_blank & (cells != _GUESS)].tolist():
        logger.warning(f"{table.name}: {len(found):,} row(s) with no label: row {listed(found)}.{kind.blank_advice}")
    return keep & ~is_blank, is_blank


def _refuse_unfinished_tagging(untagged: NDArray[np.bool_], name: str) -> None:
    """Annotation tools export the rows that nobody has reached with an empty list, too."""
    if (run := int(untagged[::-1].argmin())) >= 10 and untagged[:-run].mean() ** run < 1e-6:
        raise TextClfError(
            f"The last {run:,} rows of {name} have no tag. Pass --missing-label '[]' if rows without tags have not "
            "been looked at, or --blank-means-no-tag if they have."
        )


class NoLabelledRowsError(TextClfError):
    """Hub datasets often withhold the labels of their test split."""


def load_texts(source: Source, options: ReadOptions) -> Iterator[list[str]]:
    """Batches of the texts of a table, labelled or not."""
    table = open_table(source, options)
    columns = choose_text_columns(table, options)
    logger.info(f"{table.name}: {table.describe(text=columns)}.")
    for numbers, rows in table.batches():
        yield [well_formed(text) for text in texts_of(table, numbers, rows, columns) if text.strip()]

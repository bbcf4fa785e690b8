"""A user's table back, with a label and a score added to every row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier, as_classifier
from ..runtime.watching import watching
from ..spec.labels import ILLEGIBLE
from ..spec.read_options import ReadOptions
from ..support.files import StrPath, refuse_to_overwrite
from ..support.log import listed, logger, progress
from ..tables.columns import choose_text_columns, texts_of
from ..tables.editing import check_editable, keeps_workbook
from ..tables.sources import Source, open_table, paths_of
from ..tables.table import Block
from ..tables.workbook_editing import Edits, edit_workbook
from ..tables.writing import write_table


class LabelledTable:
    """Streams a table's rows with their answers."""

    def __init__(self, classifier: TextClassifier, data: Source, reading: ReadOptions) -> None:
        reading = replace(reading, earlier=classifier.checkpoint.report.layout)
        self.classifier, self.table = classifier, open_table(data, reading, default_split="test")
        self._text_columns, self.rows_done = choose_text_columns(self.table, reading), 0
        logger.info(f"{self.table.name}: {self.table.describe(text=self._text_columns)}.")

    def batches(self) -> Iterator[tuple[Any, list[list[Any]] | Block, Answers]]:
        """The numbers of some rows, those rows, and their answers."""
        blank, illegible = list[int](), list[int]()
        with watching(self.classifier) as watcher, progress("Predicting", unit=" rows", unit_scale=True) as bar:
            for batch in self.table.blocks_then_batches():
                numbers, (texts, is_blank) = np.asarray(batch[0]), self._texts(batch)
                answers = watcher.answer(texts)
                blank += numbers[is_blank].tolist()
                illegible += numbers[answers.best == ILLEGIBLE].tolist()
                yield numbers, batch if isinstance(batch, Block) else batch[1], answers
                self.rows_done += len(numbers)
                bar.update(len(numbers))
        if blank:
            logger.warning(f"{self.table.name}: {len(blank):,} row(s) have no text to label: row {listed(blank)}.")
        if illegible:
            logger.warning(
                f'{self.table.name}: the model cannot read {len(illegible):,} row(s), so they are "unsure": '
                f"row {listed(illegible)}."
            )

    def _texts(self, batch: Any) -> tuple[Any, Any]:
        """And which rows have none."""
        if isinstance(batch, Block):
            from ..tables.blocks import texts_in

            if found := texts_in(batch, self._text_columns):
                return found
            batch = batch.numbers.tolist(), batch.rows()
        texts = texts_of(self.table, batch[0], batch[1], self._text_columns)
        return texts, [] if all(texts) else [not text for text in texts]

    def write(self, output: StrPath, top_k: int = 1) -> int:
        check_editable(self.table, output)
        table, added = self.table, self.classifier.answer([""]).columns(top_k, as_cells=True)
        taken, prefix = {column.casefold() for column in table.columns}, ""
        while any(prefix + name in taken for name in added):  # the user's own label column stays
            prefix += "predicted_"
        types = [None] * len(table.columns) if table.schema is None else table.schema.types
        types += ["double" if isinstance(cell, float) else None for [cell] in added.values()]

        names = [prefix + name for name in added]
        if keeps_workbook(table, output):
            cells: dict[int, dict[int, Any]] = {len(table.columns) + index: {} for index in range(len(names))}
            for numbers, _, answers in self.batches():
                for found, column in zip(cells.values(), answers.columns(top_k, as_cells=True).values(), strict=True):
                    found.update(zip(numbers.tolist(), column, strict=True))
            edit_workbook(table, Edits(names, cells), output)
            return self.rows_done

        def rows() -> Iterator[list[list[Any]] | Block]:
            for numbers, batch, answers in self.batches():
                columns = answers.columns(top_k, as_cells=True).values()
                if isinstance(batch, Block):
                    yield Block(numbers, [*batch.columns, *columns])
                else:
                    yield [[*row, *cells] for row, cells in zip(batch, zip(*columns, strict=True), strict=True)]

        write_table(output, [*table.columns, *names], rows(), types)
        return self.rows_done


def predict_file(
    model: TextClassifier | StrPath, data: Source, output: StrPath, *, top_k: int = 1, **read_options: Any
) -> int:
    """Write the rows of `data` with their answers to `output`, whole or not at all. Gives the number of rows."""
    classifier = as_classifier(model)
    refuse_to_overwrite(output, [*paths_of(data), *classifier.checkpoint.paths])
    return LabelledTable(classifier, data, ReadOptions(**read_options)).write(output, top_k)

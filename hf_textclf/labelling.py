"""A user's table back, with a label and a score added to every row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .errors import TextClfError
from .files import StrPath, refuse_to_overwrite
from .log import listed, logger, progress
from .runtime.checkpoint import READ_FILES
from .runtime.classifier import CutTexts, TextClassifier, as_classifier
from .tables.columns import choose_text_columns, texts_of
from .tables.labels import TAG_JOINER
from .tables.options import Layout, ReadOptions
from .tables.sources import Source, open_table, paths_of
from .tables.writing import check_output_path, write_table


def answer_columns(
    classifier: TextClassifier, texts: list[str], top_k: int = 1, cuts: CutTexts | None = None
) -> dict[str, list[Any]]:
    """`label` and `score` for each text, which are lists for a multi-label model; then `label_2`, `score_2`, ..."""
    if top_k < 1:
        raise TextClfError(f"--top-k is {top_k}; expected at least 1.")
    probabilities, best = classifier.score(texts, cuts)
    decisions, rounded = classifier.decisions, probabilities.astype(np.float64).round(4)
    columns = {"label": decisions.answers(probabilities, best), "score": rounded.max(axis=1).tolist()}
    if decisions.multi_label:
        columns["score"] = [
            row[tags].tolist() for row, tags in zip(rounded, decisions.tags(probabilities), strict=True)
        ]
    if top_k > 1:
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        # Where `label` may be something other than the likeliest label, the ranking starts from the first.
        for rank in range(0 if decisions.multi_label or decisions.unsure_below else 1, order.shape[1]):
            columns[f"label_{rank + 1}"] = decisions.names(order[:, rank])
            columns[f"score_{rank + 1}"] = rounded[np.arange(len(texts)), order[:, rank]].tolist()
    return columns


def as_cells(classifier: TextClassifier, answers: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The same, with no list left in a cell."""
    if not classifier.decisions.multi_label:
        return answers
    return answers | {name: [TAG_JOINER.join(map(str, cell)) for cell in answers[name]] for name in ("label", "score")}


def reading_for(classifier: TextClassifier, reading: ReadOptions) -> ReadOptions:
    """With the sheet and the columns that the model was trained on."""
    return replace(reading, earlier=Layout.recorded_in(classifier.report))


class LabelledTable:
    """Streams a table's rows with their answers."""

    def __init__(self, classifier: TextClassifier, data: Source, top_k: int, reading: ReadOptions) -> None:
        self.classifier, self.top_k = classifier, top_k
        reading = reading_for(classifier, reading)
        self.table = table = open_table(data, reading, default_split="test")
        self._text_columns = choose_text_columns(table, reading)
        logger.info(f"{table.name}: {table.describe(text=self._text_columns)}.")
        self.answer_names = list(answer_columns(classifier, [], top_k))
        taken, prefix = {column.casefold() for column in table.columns}, ""
        while any(prefix + name in taken for name in self.answer_names):  # the user's own label column stays
            prefix += "predicted_"
        self.columns = [*table.columns, *(prefix + name for name in self.answer_names)]
        self.rows_done = 0

    def batches(self) -> Iterator[tuple[list[list[Any]], dict[str, list[Any]]]]:
        cuts, blank = CutTexts(self.classifier.max_length), list[int]()
        with progress("Predicting", unit=" rows", unit_scale=True) as bar:
            for numbers, rows in self.table.batches():
                texts = texts_of(self.table, numbers, rows, self._text_columns)
                if not all(texts):
                    blank += [number for number, text in zip(numbers, texts, strict=True) if not text]
                yield rows, answer_columns(self.classifier, texts, self.top_k, cuts)
                self.rows_done += len(rows)
                bar.update(len(rows))
        cuts.say()
        if blank:
            logger.warning(f"{self.table.name}: {len(blank):,} row(s) have no text to label: row {listed(blank)}.")

    def rows(self) -> Iterator[list[list[Any]]]:
        for rows, answers in self.batches():
            for column in as_cells(self.classifier, answers).values():
                for row, cell in zip(rows, column, strict=True):
                    row.append(cell)
            yield rows


def predict_file(
    model: TextClassifier | StrPath, data: Source, output: StrPath, *, top_k: int = 1, **read_options: Any
) -> int:
    """Write the rows of `data` with their answers to `output`, whole or not at all. Gives the number of rows."""
    check_output_path(output)
    classifier = as_classifier(model)
    model_files = [classifier.folder / name for name in READ_FILES] if classifier.folder else []
    refuse_to_overwrite(output, [*paths_of(data), *model_files])
    labelled = LabelledTable(classifier, data, top_k, ReadOptions(**read_options))
    table, multi_label = labelled.table, classifier.decisions.multi_label
    types = [None] * len(table.columns) if table.schema is None else table.schema.types
    types += [
        "double" if name.startswith("score") and not (multi_label and name == "score") else None
        for name in labelled.answer_names
    ]
    write_table(output, labelled.columns, labelled.rows(), types)
    return labelled.rows_done

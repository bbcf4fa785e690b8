"""A sheet that is being filled: what it held, and what is written into it. Rows are positions in its lists."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..runtime.classifier import TextClassifier
from ..spec.language import translated
from ..spec.read_options import ReadOptions
from ..support.log import silenced
from ..tables.cells import Covered, cell_text
from ..tables.columns import choose_label_columns, choose_text_columns, texts_of
from ..tables.examples import Examples, NoLabelledRowsError, load_examples
from ..tables.guesses import ADDED, added_columns
from ..tables.sources import Source, open_table
from ..tables.table import Table
from ..tables.workbook_editing import Edits, formula_cells


class Sheet:
    def __init__(self, data: Source, reading: ReadOptions, classifier: TextClassifier | None) -> None:
        self.reading, self.table = reading, (table := open_table(data, reading, insist=True))
        self.text_columns = choose_text_columns(table, reading)
        self.columns = choose_label_columns(table, reading, self.text_columns, classifier.labels if classifier else ())
        self.rows = list(table.rows)
        self.numbers, self.cells = [number for number, _ in self.rows], [cells for _, cells in self.rows]
        self.texts = texts_of(table, self.numbers, self.cells, self.text_columns)

        self._added = added_columns(table)
        new_roles = [role for role in ADDED if role not in self._added]
        self._added |= {role: column for column, role in enumerate(new_roles, len(table.columns))}
        written: dict[int, dict[int, Any]] = {column: {} for column in (*self.columns, *self._added.values())}
        self.edits = Edits(list(map(translated, new_roles)), written, {column: {} for column in self.columns})
        self._formulas, self._places = formula_cells(table), table.places_with(0)

    def table_again(self) -> Table:
        self.table.rows = iter(self.rows)
        return self.table

    def labelled(self, classifier: TextClassifier) -> Examples | None:
        """The rows whose label is a person's."""
        with silenced(), suppress(NoLabelledRowsError):
            return load_examples(self.table_again(), self.reading, known=classifier.checkpoint.labels)
        return None

    def noted(self, row: int, role: str) -> str:
        """What an added column held when the sheet was read."""
        cells, column = self.cells[row], self._added[role]
        return cell_text(cells[column]).strip() if column < len(cells) else ""

    def was_looked_at(self, row: int) -> bool:
        """Of a row with a person's label: whether that is a guess which they confirmed or corrected."""
        return bool(self.noted(row, "guess_checked") or self.noted(row, "model_guess"))

    def is_locked(self, row: int, column: int) -> bool:
        return type(self.cells[row][column]) is Covered or (self.numbers[row], self._places[column]) in self._formulas

    def note(self, row: int, **values: Any) -> None:
        for role, value in values.items():
            self.edits.cells[self._added[role]][self.numbers[row]] = value

    def write(self, row: int, column: int, cell: Any, *, is_guess: bool) -> None:
        self.edits.cells[column][self.numbers[row]], self.edits.tints[column][self.numbers[row]] = cell, is_guess

    def guesses(self) -> Iterator[tuple[str, str, float]]:
        """The text, label and score of each that was written."""
        labels, scores = (self.edits.cells[self._added[role]] for role in ("model_guess", "guess_score"))
        found = zip(self.numbers, self.texts, strict=True)
        return ((text, labels[number], scores[number]) for number, text in found if labels.get(number))

    def clear_last_round(self, given: list[int], open_rows: list[int]) -> None:
        """A guess that a person has corrected or confirmed becomes a label like any other."""
        if len(self.edits.added) == len(ADDED):
            return
        for row in (*given, *open_rows):
            # A mark beside a blank must not confirm a guess that nobody has seen, so marks go too.
            self.note(row, **{role: None for role in ADDED if self.noted(row, role)})
            for tints in self.edits.tints.values() if self.noted(row, "model_guess") else ():
                tints[self.numbers[row]] = False
        for row in filter(self.was_looked_at, given):
            self.note(row, guess_checked=self.noted(row, "guess_checked") or "x")

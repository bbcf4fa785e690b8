"""What `fill` decides for each row of a sheet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier
from ..runtime.engine import CutTexts
from ..runtime.watching import watching
from ..spec.labels import ILLEGIBLE
from ..spec.read_options import as_list
from ..spec.report import Scores
from ..spec.thresholds import Floats
from ..support.log import progress
from ..tables.cells import cell_text
from ..tables.examples import Examples
from ..tables.guesses import GIVEN, guess_finder, record_of
from ..tables.label_cells import LEVEL_JOINER, label_key, label_reader
from ..tables.label_forms import label_writer
from .ranking import review_order, with_disputes
from .sheets import Sheet
from .summarising import Outcome, certainty

Mask = NDArray[np.bool_]
_DISPUTE_MARGIN = 0.6  # by which another label must be likelier
_KEY_WORDS = 3


@dataclass(frozen=True)
class Judged:
    """A model, and what is known of it on this sheet."""

    classifier: TextClassifier
    labelled: Examples | None
    held_out: tuple[Examples, Answers] | None
    scores: Scores | None


class Filling:
    """A row is `given` if a person labelled it, and `open` if it has a text and no such label."""

    def __init__(self, sheet: Sheet, judged: Judged) -> None:
        self.sheet, self.judged = sheet, judged
        self.classifier, self.labels = judged.classifier, judged.classifier.checkpoint.labels
        self._label_of = label_reader(sheet.table, sheet.columns, several=self.labels.several)
        self._has_levels = len(sheet.columns) > 1 and not self.labels.several
        self._missing = {"", *map(label_key, as_list(sheet.reading.missing_label or "-1"))}
        self.given = np.searchsorted(sheet.numbers, judged.labelled.row_numbers).tolist() if judged.labelled else []
        self.open = self._open_rows()
        self._cells_for = label_writer(sheet.table, sheet.columns, [sheet.cells[i] for i in self.given], self.labels)

    def run(self, min_score: float) -> Outcome:
        """Adds to the sheet's edits."""
        sheet, texts = self.sheet, [self.sheet.texts[row] for row in self.open]
        sheet.clear_last_round(self.given, self.open)
        with watching(self.classifier) as watcher:
            answers = watcher.answer(texts)
        probabilities = self._within_given_levels(answers.probabilities)
        chosen = self.labels.indicators(self.labels.predictions(probabilities))
        scores, is_read = certainty(probabilities, chosen), probabilities.any(axis=1) & (answers.best != ILLEGIBLE)
        is_wanted = is_read & (answers.best >= 0) & (scores >= min_score)
        is_written = np.array(list(map(self._write_guess, self.open, chosen, is_wanted)), dtype=bool)
        written = chosen & is_written[:, None]  # a guess that was not written stands as the runner-up
        self._explain(np.array(self.open)[is_read].tolist(), probabilities[is_read], written[is_read], scores[is_read])

        given, disputed = self._judge_given_labels()
        doubt = is_read * (1 - scores + (probabilities * ~chosen).max(axis=1)).clip(min=0)
        order = [self.open[index] for index in review_order(self.classifier, texts, doubt)]
        for rank, row in enumerate(with_disputes(order, disputed), 1):
            sheet.note(row, check_order=rank)
        return Outcome(
            labels=self.labels,
            given=given,
            guessed=chosen[is_written],
            guess_scores=scores[is_read],
            left_blank=int((~is_written).sum()),
            disputed=len(disputed),
            was_reviewed=any(map(sheet.was_looked_at, self.given)),
            scores=self.judged.scores,
            held_out=self.judged.held_out,
            labelled=self.judged.labelled,
        )

    def _open_rows(self) -> list[int]:
        is_guess, given = guess_finder(self.sheet.table), set(self.given)
        return [
            row
            for row, (text, cells) in enumerate(zip(self.sheet.texts, self.sheet.cells, strict=True))
            if row not in given and text.strip()
            if label_key(record_of(label := self._label_of(cells))) in self._missing or is_guess(cells, label)
        ]

    def _given_levels(self, row: int) -> list[str]:
        """For each label column of an open row, what a person wrote there, or ""."""
        columns = self.sheet.columns
        if not self._has_levels:
            return [""] * len(columns)
        levels = [cell_text(self.sheet.cells[row][column]).strip() for column in columns]
        guessed = self.sheet.noted(row, "model_guess").split(LEVEL_JOINER) + [""] * len(columns)
        return [
            "" if label_key(level) in (*self._missing, label_key(guess)) else level
            for level, guess in zip(levels, guessed, strict=False)
        ]

    def _within_given_levels(self, probabilities: Floats) -> Floats:
        """Where a person wrote one level, only labels that agree are possible. There may be none."""
        if not self._has_levels:
            return probabilities
        keys = np.array([[label_key(cell_text(cell)) for cell in self._cells_for([n])] for n in self.labels.names])
        for index, row in enumerate(self.open):
            if any(levels := [label_key(level) for level in self._given_levels(row)]):
                allowed = (probabilities[index] + 1e-12) * ((keys == levels) | (np.array(levels) == "")).all(axis=1)
                probabilities[index] = allowed / max(allowed.sum(), 1e-30)
        return probabilities

    def _write_guess(self, row: int, chosen: Mask, is_wanted: bool) -> bool:
        """Whether it was written. If not, the last round's guess is taken out."""
        sheet, levels = self.sheet, self._given_levels(row)
        free = [column for column, level in zip(sheet.columns, levels, strict=True) if not level]
        if any(sheet.is_locked(row, column) for column in free):
            return False
        if not is_wanted:
            for column in free if sheet.noted(row, "model_guess") else ():
                sheet.write(row, column, None, is_guess=False)
            return False
        names, filled = [self.labels.names[label] for label in chosen.nonzero()[0]], list(sheet.cells[row])
        for column, cell in zip(sheet.columns, self._cells_for(names), strict=True):
            if column in free:
                sheet.write(row, column, cell, is_guess=True)
                filled[column] = cell
        record = record_of(self._label_of(filled))
        if any(levels):
            parts = zip(levels, record.split(LEVEL_JOINER), strict=False)
            record = LEVEL_JOINER.join(GIVEN if level else part for level, part in parts)
        sheet.note(row, model_guess=record or None)
        return True

    def _explain(self, rows: list[int], probabilities: Floats, in_cell: Mask, scores: Floats) -> None:
        found = zip(rows, probabilities.argmax(1), (probabilities - in_cell).argmax(1), scores.tolist(), strict=True)
        for row, likeliest, runner_up, score in progress("Filling", iterable=found, total=len(rows), unit=" rows"):
            spans = self.classifier.explain(self.sheet.texts[row], label=self.labels.names[likeliest])
            words = [span["text"] for span in sorted(spans, key=lambda span: -span["weight"]) if span["weight"] > 0]
            words = list(dict.fromkeys(" ".join(word.split())[:30] for word in words if any(map(str.isalnum, word))))
            key_words, name = " / ".join(words[:_KEY_WORDS]), self.labels.names[runner_up]
            self.sheet.note(row, guess_score=round(score, 3), runner_up=name, key_words=key_words)

    def _judge_given_labels(self) -> tuple[Mask, list[int]]:
        """People's labels, (rows, labels), and the rows that the model disputes, most firmly first."""
        if (labelled := self.judged.labelled) is None:
            return np.zeros((0, len(self.labels.names)), dtype=bool), []
        given = labelled.labels.indicators(labelled.targets)[:, : len(self.labels.names)]
        probabilities = self.classifier.answer([self.sheet.texts[row] for row in self.given], CutTexts(0)).probabilities
        if self.judged.held_out:  # a model that has learned a wrong label agrees with it
            rows, answers = self.judged.held_out
            unseen = dict(zip(rows.groups.tolist(), answers.probabilities, strict=True))
            probabilities = np.array(list(map(unseen.get, labelled.groups.tolist(), probabilities)))
        scores = certainty(probabilities, given)
        margins = (probabilities * ~given).max(axis=1) - scores
        firmest = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins > _DISPUTE_MARGIN)]
        found = [index for index in firmest if not self.sheet.was_looked_at(self.given[index])]
        disputed = [self.given[index] for index in found]
        self._explain(disputed, probabilities[found], given[found], scores[found])
        return given, disputed

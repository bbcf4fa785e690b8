"""What `fill` writes into each row of a sheet."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime.answers import Answers
from ..runtime.classifier import CutTexts, TextClassifier
from ..runtime.likeness import Likeness
from ..spec.labels import ILLEGIBLE
from ..spec.language import translated
from ..spec.read_options import ReadOptions, as_list
from ..spec.report import Scores
from ..spec.thresholds import Floats
from ..support.log import progress, silenced
from ..tables.cells import Covered, cell_text
from ..tables.columns import choose_label_columns, choose_text_columns, texts_of
from ..tables.examples import Examples, NoLabelledRowsError, load_examples
from ..tables.guesses import ADDED, GIVEN, added_columns, guess_finder, record_of
from ..tables.label_cells import LEVEL_JOINER, label_key, label_reader
from ..tables.label_forms import label_writer
from ..tables.sources import Source, open_table
from ..tables.workbook_editing import Edits, formula_cells
from .ranking import review_order, with_disputes
from .summarising import Outcome, certainty

_DISPUTE_MARGIN = 0.6  # by which another label must be likelier
_KEY_WORDS = 3


class Sheet:
    """A table in memory, with its texts and label columns."""

    def __init__(self, data: Source, reading: ReadOptions, classifier: TextClassifier | None) -> None:
        self.data, self.reading = data, reading
        with nullcontext() if classifier else silenced():  # training reads it too, and says what there is to say
            self.table = table = open_table(data, reading, insist=True)
        text_columns = choose_text_columns(table, reading)
        self.columns = choose_label_columns(table, reading, text_columns, classifier.labels if classifier else ())
        self.rows = list(table.rows)
        self.texts = texts_of(table, [number for number, _ in self.rows], [row for _, row in self.rows], text_columns)
        self.text_columns = text_columns

    def labelled(self, classifier: TextClassifier) -> Examples | None:
        with silenced(), suppress(NoLabelledRowsError):
            return load_examples(self.data, self.reading, known=classifier.checkpoint.labels)
        return None


@dataclass(frozen=True)
class Judged:
    """A model, and what is known of it on this sheet."""

    classifier: TextClassifier
    labelled: Examples | None
    held_out: tuple[Examples, Answers] | None
    scores: Scores | None


class Filling:
    """Decides each row. Rows are positions in the sheet's lists."""

    def __init__(self, sheet: Sheet, judged: Judged, min_score: float) -> None:
        self.sheet, self.judged, self.min_score = sheet, judged, min_score
        self.classifier, self.labels, table = judged.classifier, judged.classifier.checkpoint.labels, sheet.table
        self.label_of, self.is_guess = (
            label_reader(table, sheet.columns, several=self.labels.several),
            guess_finder(table),
        )
        self.added = added_columns(table)
        self.new_roles = [role for role in ADDED if role not in self.added]
        self.added |= {role: column for column, role in enumerate(self.new_roles, len(table.columns))}
        self.cells: dict[int, dict[int, Any]] = {column: {} for column in (*sheet.columns, *self.added.values())}
        self.tints: dict[int, dict[int, bool]] = {column: {} for column in sheet.columns}

        position = {number: row for row, (number, _) in enumerate(sheet.rows)}
        self.given = [position[number] for number in judged.labelled.row_numbers.tolist()] if judged.labelled else []
        self.missing = {"", *map(label_key, as_list(sheet.reading.missing_label or "-1"))}
        self.open = [row for row in sorted(set(range(len(sheet.rows))) - set(self.given)) if self._is_open(row)]
        self.write = label_writer(table, sheet.columns, [sheet.rows[row][1] for row in self.given], self.labels)
        self.formulas = formula_cells(table)

    def edits(self) -> tuple[Edits, Outcome]:
        self._clear_last_round()
        texts, cuts, likeness = (
            [self.sheet.texts[row] for row in self.open],
            CutTexts(self.classifier.max_length),
            Likeness(self.classifier),
        )
        answers = self.classifier.answer(texts, cuts)
        likeness.look_at(texts)
        cuts.say()
        likeness.say()
        probabilities, is_possible = self._within_given_levels(answers.probabilities)
        chosen = self.labels.indicators(self.labels.predictions(probabilities))
        scores, is_read = certainty(probabilities, chosen), is_possible & (answers.best != ILLEGIBLE)
        is_wanted = is_read & (answers.best >= 0) & (scores >= self.min_score)
        is_written = np.array(
            [
                self._guess(row, probabilities[index], chosen[index], is_wanted[index], is_read[index])
                for index, row in enumerate(progress("Filling", iterable=self.open, unit=" rows"))
            ],
            dtype=bool,
        )
        doubt = is_read * (1 - scores + (probabilities * ~chosen).max(axis=1)).clip(min=0)
        given, disputed = self._judge_given_labels()
        order = with_disputes([self.open[index] for index in review_order(self.classifier, texts, doubt)], disputed)
        for rank, row in enumerate(order, 1):
            self._note(row, check_order=rank)
        was_reviewed = any(self._is_checked(row) for row in self.given)
        outcome = Outcome(
            self.labels,
            given,
            chosen[is_written],
            scores[is_read],
            int((~is_written).sum()),
            len(disputed),
            was_reviewed,
            self.judged.scores,
            self.judged.held_out,
            self.judged.labelled,
        )
        return Edits([translated(role) for role in self.new_roles], self.cells, self.tints), outcome

    def _is_open(self, row: int) -> bool:
        label = self.label_of(cells := self.sheet.rows[row][1])
        return bool(self.sheet.texts[row].strip()) and (
            label_key(record_of(label)) in self.missing or self.is_guess(cells, label)
        )

    def _note(self, row: int, **values: Any) -> None:
        for role, value in values.items():
            self.cells[self.added[role]][self.sheet.rows[row][0]] = value

    def _earlier(self, row: int, role: str) -> str:
        cells = self.sheet.rows[row][1]
        return cell_text(cells[self.added[role]]).strip() if self.added[role] < len(cells) else ""

    def _is_checked(self, row: int) -> bool:
        return bool(self._earlier(row, "guess_checked") or self._earlier(row, "model_guess"))

    def _clear_last_round(self) -> None:
        """A guess that a person has corrected or confirmed becomes a label like any other."""
        for row in (*self.given, *self.open):
            self._note(row, **{role: None for role in ADDED if role != "guess_checked" and self._earlier(row, role)})
            if self._earlier(row, "model_guess"):
                for tints in self.tints.values():
                    tints[self.sheet.rows[row][0]] = False
        for row in filter(self._is_checked, self.given):
            self._note(row, guess_checked=self._earlier(row, "guess_checked") or "x")
        for row in self.open:  # a mark beside a blank must not confirm a guess that nobody has seen
            if self._earlier(row, "guess_checked"):
                self._note(row, guess_checked=None)

    def _given_levels(self, row: int) -> list[str]:
        """For each label column of an open row, what a person wrote there, or ""."""
        cells, columns = self.sheet.rows[row][1], self.sheet.columns
        if len(columns) == 1 or self.labels.several:
            return [""] * len(columns)
        levels, recorded = (
            [cell_text(cells[column]).strip() for column in columns],
            self._earlier(row, "model_guess").split(LEVEL_JOINER),
        )
        return [
            "" if label_key(level) in (*self.missing, label_key(was)) else level
            for level, was in zip(levels, recorded + [""] * len(levels), strict=False)
        ]

    def _within_given_levels(self, probabilities: Floats) -> tuple[Floats, Any]:
        """Where a person wrote one level, only labels that agree are possible. Also gives the rows that have any."""
        if len(self.sheet.columns) > 1 and not self.labels.several:
            keys = np.array([[label_key(cell_text(cell)) for cell in self.write([name])] for name in self.labels.names])
            for index, row in enumerate(self.open):
                if any(levels := [label_key(level) for level in self._given_levels(row)]):
                    allowed = (probabilities[index] + 1e-12) * ((keys == levels) | (np.array(levels) == "")).all(axis=1)
                    probabilities[index] = allowed / max(allowed.sum(), 1e-30)
        return probabilities, probabilities.any(axis=1)

    def _guess(self, row: int, probabilities: Floats, chosen: Any, is_wanted: bool, is_read: bool) -> bool:
        """Whether it was written. Otherwise it stands as the runner-up."""
        (number, cells), columns, levels = self.sheet.rows[row], self.sheet.columns, self._given_levels(row)
        places = self.sheet.table.places_with(0)
        is_locked = any(
            type(cells[c]) is Covered or (number, places[c]) in self.formulas
            for c, level in zip(columns, levels, strict=True)
            if not level
        )
        names = [self.labels.names[label] for label in np.flatnonzero(chosen)]
        filled, is_written = list(cells), bool(is_wanted and not is_locked)
        was_guess = bool(self._earlier(row, "model_guess"))
        for column, level, cell in zip(
            columns, levels, self.write(names) if is_written else [None] * len(columns), strict=True
        ):
            if not level and (is_written or (was_guess and not is_locked)):
                filled[column] = self.cells[column][number] = cell
                self.tints[column][number] = is_written
        if is_written:
            record = record_of(self.label_of(filled))
            if any(levels):
                record = LEVEL_JOINER.join(
                    GIVEN if level else part for level, part in zip(levels, record.split(LEVEL_JOINER), strict=False)
                )
            self._note(row, model_guess=record or None)
        if is_read:
            self._explain(row, probabilities, chosen, runner_up=int((probabilities - is_written * chosen).argmax()))
        return is_written

    def _explain(self, row: int, probabilities: Floats, chosen: Any, runner_up: int) -> None:
        label = self.labels.names[int(probabilities.argmax())]
        with silenced():
            spans = self.classifier.explain(self.sheet.texts[row], label=label)
        words = [span["text"].strip() for span in sorted(spans, key=lambda span: -span["weight"]) if span["weight"] > 0]
        words = [" ".join(word.split())[:30] for word in dict.fromkeys(words) if any(map(str.isalnum, word))]
        score = round(float(certainty(probabilities[None], chosen[None])[0]), 3)
        self._note(
            row, guess_score=score, runner_up=self.labels.names[runner_up], key_words=" / ".join(words[:_KEY_WORDS])
        )

    def _judge_given_labels(self) -> tuple[Any, list[int]]:
        """People's labels, (rows, labels), and the rows that the model disputes, most firmly first."""
        if (labelled := self.judged.labelled) is None:
            return np.zeros((0, len(self.labels.names)), dtype=bool), []
        given = labelled.labels.indicators(labelled.targets)[:, : len(self.labels.names)]
        probabilities = self.classifier.answer([self.sheet.texts[row] for row in self.given], CutTexts(0)).probabilities
        if self.judged.held_out:  # a model that has learned a wrong label agrees with it
            rows, answers = self.judged.held_out
            unseen = dict(zip(rows.groups.tolist(), answers.probabilities, strict=True))
            probabilities = np.array(
                [unseen.get(group, own) for group, own in zip(labelled.groups.tolist(), probabilities, strict=True)]
            )
        margins = (probabilities * ~given).max(axis=1) - certainty(probabilities, given)
        disputed = [
            i
            for i in np.argsort(-margins, kind="stable")
            if margins[i] > _DISPUTE_MARGIN and not self._is_checked(self.given[i])
        ]
        for index in disputed:
            self._explain(
                self.given[index],
                probabilities[index],
                given[index],
                int((probabilities[index] * ~given[index]).argmax()),
            )
        return given, [self.given[index] for index in disputed]

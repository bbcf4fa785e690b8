"""One class for each kind of label, here and in tags.py. Each knows its targets, loss, decisions and metrics.

Callers use these methods and never ask which kind they have. `problem_type` names the torch loss, which lives in
`models/` because it has to travel to the Hub.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .errors import TextClfError
from .thresholds import Floats, fit_threshold, highest

Targets = NDArray[Any]  # label ids, (rows,); or booleans, (rows, labels), for tags
# In place of a label id. All are answered as "unsure"; the first is also that of a text without tokens.
UNSURE, ILLEGIBLE, UNFAMILIAR = -1, -2, -3
TAG_JOINER = "; "


@dataclass(frozen=True)
class Labels:
    """One of these classes for each text. `names` are in id order."""

    kind: ClassVar[str] = "single"
    problem_type: ClassVar[str] = "single_label_classification"
    activation: ClassVar[str] = "softmax"
    several: ClassVar[bool] = False  # for each text
    noun: ClassVar[str] = "classes"
    promise: ClassVar[str] = "one of these labels"
    training_note: ClassVar[str] = ""
    blank_advice: ClassVar[str] = ""
    target_type: ClassVar[type] = np.int64  # as the loss takes them
    teacher_temperature: ClassVar[float] = 2.0
    calibrates_each_label: ClassVar[bool] = False

    names: tuple[str, ...]
    unsure_below: float = 0.0
    cutoffs: tuple[float, ...] | None = None
    unfamiliar_below: float | None = None

    # Targets

    @staticmethod
    def is_unlabelled(cell: str | tuple[str, ...]) -> bool:
        return not any(cell)

    @classmethod
    def narrowed(cls, column: str, *, has_lists: bool, ordered: bool | None, look_ordered: bool) -> type["Labels"]:
        """The kind, now that the column has been read. `ordered` is what the user said."""
        if has_lists:
            raise TextClfError(f"Column {column!r} holds lists of labels, which need a --multi-label model.")
        return Grades if (look_ordered if ordered is None else ordered) else Labels

    def targets(self, ids: Sequence[Sequence[int]]) -> Targets:
        return np.array([found[0] for found in ids], dtype=np.int64)

    def indicators(self, targets: Targets) -> NDArray[np.bool_]:
        """(rows, labels)."""
        return np.asarray(targets[:, None] == np.arange(len(self.names)))

    def counts(self, targets: Targets) -> NDArray[np.int64]:
        return np.bincount(targets[targets >= 0], minlength=len(self.names))

    def strata(self, targets: Targets) -> NDArray[np.int64]:
        """What a split keeps in proportion."""
        return targets.astype(np.int64)

    def adopt(self, targets: Targets, ids: NDArray[np.int64] | None = None) -> Targets:
        """Another set's targets as ours. `ids` gives our id for each of its labels, or -1; by default, the same."""
        return targets if ids is None else ids[targets]

    def describe(self, target: Any) -> str:
        return self.names[int(target)]

    # Loss and calibration

    def probabilities(self, logits: Floats) -> Floats:
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))

    def loss(self, logits: Floats, truth: Floats) -> float:
        """The mean cross-entropy, against indicators."""
        return float((np.logaddexp.reduce(logits, axis=1) - (truth * logits).sum(axis=1)).mean())

    def balancing_weights(self, counts: NDArray[np.int64]) -> Floats:
        """A rare class is raised to weigh a quarter of an average one. The others stay as they are, and calibrated."""
        return np.asarray(counts.mean() / 4 / counts)

    def starting_logits(self, targets: Targets) -> Floats:
        return np.zeros(len(self.names))

    def row_weights(self, targets: Targets, class_weights: Floats, label: int) -> Floats:
        """For a classifier of `label` against the rest."""
        return class_weights[targets]

    def hits(self, logits: Any, targets: Any) -> Any:
        """Which rows the logits get right. Takes arrays or tensors, and soft targets too."""
        return logits.argmax(1) == (targets if targets.ndim == 1 else targets.argmax(1))

    def check_precision(self, precision: float | None) -> None:
        """Refuse, before training, a target that these labels cannot be held to."""

    def with_thresholds(self, probabilities: Floats, targets: Targets, precision: float | None) -> Self:
        if not precision:
            return replace(self, unsure_below=0.0, unfamiliar_below=None)
        # No validation row is off the topic, so a probability alone promises nothing about texts that are.
        threshold = fit_threshold(*self.outcomes(probabilities, targets), precision)
        return replace(self, unsure_below=threshold, unfamiliar_below=0.0)

    # Decisions

    @cached_property
    def _answer_names(self) -> NDArray[np.object_]:
        unsure = "unsure"
        while unsure in self.names:
            unsure = f"({unsure})"
        return np.array([*self.names, *[unsure] * -UNFAMILIAR], dtype=object)

    @property
    def declines(self) -> bool:
        """Whether a text that can be read may be "unsure" too."""
        return bool(self.unsure_below) or self.unfamiliar_below is not None

    @property
    def answers_with_likeliest(self) -> bool:
        return not self.declines

    def at_least(self, score: float) -> Self:
        return replace(self, unsure_below=max(self.unsure_below, score))

    def named(self, ids: NDArray[np.int64]) -> list[Any]:
        return self._answer_names[ids].tolist()

    def predictions(self, probabilities: Floats) -> Targets:
        """Never unsure."""
        return np.asarray(probabilities.argmax(axis=1))

    def as_given(self, probabilities: Floats, classes: NDArray[Any]) -> NDArray[Any]:
        """Predictions as scikit-learn has them, where `classes` are the caller's own values for the labels."""
        return classes[self.predictions(probabilities)]

    def answers(self, probabilities: Floats, best: NDArray[np.int64]) -> list[Any]:
        return [self._answer_names[best.item()]] if len(best) == 1 else self.named(best)

    def answer_scores(self, probabilities: Floats, best: NDArray[np.int64], decimals: int) -> list[Any]:
        return list(highest(probabilities).astype(np.float64).round(decimals).tolist())

    def as_cells(self, column: list[Any]) -> list[Any]:
        """Answers or their scores, with no list left in a cell."""
        return column

    def log_odds(self, logits: Floats, label: int) -> Floats:
        return np.asarray(logits[:, label] - np.logaddexp.reduce(np.delete(logits, label, axis=1), axis=1))

    def decide_in_torch(self, logits: Any, is_empty: Any, is_strange: Any) -> tuple[Any, Any]:
        """Probabilities and decisions, as tensors, for export."""
        confidence, best = (probabilities := logits.softmax(1)).max(1)
        return probabilities, best.masked_fill(is_empty | is_strange | (confidence < self.unsure_below), UNSURE)

    # Metrics

    def outcomes(self, probabilities: Floats, targets: Targets) -> tuple[Any, Any]:
        """For each answer, its probability and whether it is right."""
        return probabilities.max(axis=1), probabilities.argmax(axis=1) == targets

    def rows_that_test(self, targets: Targets) -> NDArray[np.bool_]:
        """(rows, labels): the rows by which each label is judged."""
        return self.indicators(targets)

    def suspicion(self, probabilities: Floats, targets: Targets) -> Floats:
        """How far the model disputes each row: its own answer's share of that and the label's probability."""
        best = probabilities.max(axis=1)
        return np.asarray(best / (best + probabilities[np.arange(len(targets)), targets]))

    def own_scores(self, predictions: Targets, targets: Targets) -> dict[str, Any]:
        """Beyond accuracy, precision, recall and F1."""
        confusion, known = np.zeros((len(self.names), len(self.names)), dtype=int), predictions >= 0
        np.add.at(confusion, (targets[known], predictions[known]), 1)
        return {"confusion": confusion.tolist()}


@dataclass(frozen=True)
class Grades(Labels):
    """Classes named by numbers, where a far miss is worse than a near one."""

    kind = "ordered"
    promise = "one of these ratings"
    training_note = "The labels are taken as ordered ratings. If they are only codes, pass --no-ordered."

    def own_scores(self, predictions: Targets, targets: Targets) -> dict[str, Any]:
        grades = np.array([float(name) for name in self.names])
        guess, truth = grades[predictions], grades[targets]
        by_chance = guess.var() + truth.var() + (guess.mean() - truth.mean()) ** 2
        kappa = float(1 - np.square(guess - truth).mean() / by_chance) if by_chance else 0.0
        mae = float(np.abs(guess - truth).mean())
        return super().own_scores(predictions, targets) | {"mae": mae, "quadratic_kappa": kappa}


def are_equal(predictions: Targets, targets: Targets) -> NDArray[np.bool_]:
    """Row by row."""
    return np.asarray((predictions == targets).reshape(len(targets), -1).all(axis=1))

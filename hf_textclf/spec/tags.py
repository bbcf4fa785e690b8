"""The kind of label of which a text may have any number."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .errors import TextClfError
from .labels import TAG_JOINER, UNSURE, Labels, Targets
from .thresholds import Floats, fit_cutoffs


@dataclass(frozen=True)
class Tags(Labels):
    """Any number of labels for each text, each with a probability and a cut-off of its own."""

    kind = "multi"
    problem_type = "multi_label_classification"
    activation = "sigmoid"
    several = True
    noun = "tags"
    promise = "any number of these tags"
    blank_advice = " If they have no tag, pass --blank-means-no-tag."
    target_type = np.float32
    teacher_temperature = 1.0
    calibrates_each_label = True

    @staticmethod
    def is_unlabelled(cell: str | tuple[str, ...]) -> bool:
        return cell == ""

    @classmethod
    def narrowed(cls, column: str, *, has_lists: bool, ordered: bool | None, look_ordered: bool) -> type[Labels]:
        if ordered:
            raise TextClfError("--multi-label and --ordered exclude each other.")
        return cls

    def targets(self, ids: Sequence[Sequence[int]]) -> Targets:
        tags = np.zeros((len(ids), len(self.names)), dtype=bool)
        for row, found in enumerate(ids):
            tags[row, list(found)] = True
        return tags

    def indicators(self, targets: Targets) -> NDArray[np.bool_]:
        return targets.astype(bool)

    def counts(self, targets: Targets) -> NDArray[np.int64]:
        return np.count_nonzero(targets, axis=0)

    def strata(self, targets: Targets) -> NDArray[np.int64]:
        """A row counts for its rarest tag. Rows without tags form a class."""
        by_rarity = np.argsort(self.counts(targets), kind="stable")
        return np.where(targets.any(axis=1), by_rarity[targets[:, by_rarity].argmax(axis=1)], len(self.names))

    def adopt(self, targets: Targets, ids: NDArray[np.int64] | None = None) -> Targets:
        ids, tags = (
            np.arange(targets.shape[1]) if ids is None else ids,
            np.zeros((len(targets), len(self.names)), dtype=bool),
        )
        tags[:, ids[ids >= 0]] = targets[:, ids >= 0]
        return tags

    def describe(self, target: Any) -> str:
        return TAG_JOINER.join(name for name, tagged in zip(self.names, target, strict=False) if tagged)

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))

    def loss(self, logits: Floats, truth: Floats) -> float:
        return float((np.logaddexp(0, logits) - truth * logits).sum(axis=1).mean())

    def balancing_weights(self, counts: NDArray[np.int64]) -> Floats:
        """Most tags can be raised, because calibration gives each its bias back."""
        return np.asarray(2 * np.sqrt(counts.mean() / counts))

    def starting_logits(self, targets: Targets) -> Floats:
        """Each tag's log-odds. From 0, the first steps would spend the filters on learning that tags are rare."""
        counts = self.counts(targets)
        return np.asarray(np.log((counts + 1) / (len(targets) - counts + 1)))

    def row_weights(self, targets: Targets, class_weights: Floats, label: int) -> Floats:
        return np.where(targets[:, label], class_weights[label], 1)

    def hits(self, logits: Any, targets: Any) -> Any:
        return ((logits > 0) == (targets > 0.5)).all(1)

    def check_precision(self, precision: float | None) -> None:
        if precision:
            raise TextClfError("--target-precision is for one label a row. Tags get cut-offs of their own.")

    def with_thresholds(self, probabilities: Floats, targets: Targets, precision: float | None) -> Self:
        return replace(self, cutoffs=tuple(fit_cutoffs(probabilities, targets)))

    @property
    def answers_with_likeliest(self) -> bool:
        return False

    def at_least(self, score: float) -> Self:
        return replace(self, cutoffs=tuple(max(cutoff, score) for cutoff in self.cutoffs or [0.5] * len(self.names)))

    @cached_property
    def _cutoffs(self) -> NDArray[np.float32]:
        return np.array(self.cutoffs or 0.5, dtype=np.float32)

    def predictions(self, probabilities: Floats) -> Targets:
        return np.asarray(probabilities >= self._cutoffs)

    def as_given(self, probabilities: Floats, classes: NDArray[Any]) -> NDArray[Any]:
        return self.predictions(probabilities).astype(np.int64)

    def answers(self, probabilities: Floats, best: NDArray[np.int64]) -> list[Any]:
        if len(best) == 1 and best.item() >= UNSURE:  # NumPy's set-up would take longer than the prediction
            return [list(compress(self.names, (probabilities >= self._cutoffs).tolist()[0]))]
        rows, tags = np.divmod((probabilities >= self._cutoffs).ravel().nonzero()[0], len(self.names))
        names, ends = self.named(tags), np.bincount(rows, minlength=len(best)).cumsum().tolist()
        with _without_collecting():
            answers = [names[start:end] for start, end in pairwise([0, *ends])]
        for row in (best < UNSURE).nonzero()[0].tolist():  # an empty list would say that no tag applies
            answers[row] = self.named(best[[row]])
        return answers

    def answer_scores(self, probabilities: Floats, best: NDArray[np.int64], decimals: int) -> list[Any]:
        rounded = probabilities.astype(np.float64).round(decimals)
        return [row[tags].tolist() for row, tags in zip(rounded, self._given(probabilities, best), strict=True)]

    def _given(self, probabilities: Floats, best: NDArray[np.int64]) -> NDArray[np.bool_]:
        return self.predictions(probabilities) & (best >= UNSURE)[:, None]

    def as_cells(self, column: list[Any]) -> list[Any]:
        return [TAG_JOINER.join(map(str, cell)) for cell in column]

    def log_odds(self, logits: Floats, label: int) -> Floats:
        return logits[:, label]

    def decide_in_torch(self, logits: Any, is_empty: Any, is_strange: Any) -> tuple[Any, Any]:
        given = (logits.sigmoid() >= logits.new_tensor(self.cutoffs or 0.5)).long()
        return logits.sigmoid(), given.masked_fill((is_strange & ~is_empty)[:, None], UNSURE)

    def outcomes(self, probabilities: Floats, targets: Targets) -> tuple[Any, Any]:
        """Every row and tag is an answer."""
        return probabilities.ravel(), targets[:, : probabilities.shape[1]].ravel()

    def rows_that_test(self, targets: Targets) -> NDArray[np.bool_]:
        return np.ones_like(targets, dtype=bool)

    def suspicion(self, probabilities: Floats, targets: Targets) -> Floats:
        return np.asarray(np.abs(probabilities - targets).max(axis=1))

    def own_scores(self, predictions: Targets, targets: Targets) -> dict[str, Any]:
        hits = np.count_nonzero(predictions & targets)
        return {"micro_f1": float(2 * hits / max(1, targets.sum() + predictions.sum()))}


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Making many lists sets off Python's cycle collector, which then walks the whole program's objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

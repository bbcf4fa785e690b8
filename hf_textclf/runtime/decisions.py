"""From logits to probabilities, and from those to answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..models.specification import EMPTY_TAG_LOGIT
from .compiling import kernel

UNSURE = -1


class Decisions:
    """A model's rules for answering. The label ids that it gives are UNSURE where it declines."""

    def __init__(self, config: Mapping[str, Any], labels: Sequence[str]) -> None:
        self.multi_label = config["label_kind"] == "multi"
        self.cutoffs = np.array(config.get("cutoffs") or [0.5] * len(labels), dtype=np.float32)
        self.unsure_below = float(config["unsure_below"])
        self.unsure_label = "unsure"
        while self.unsure_label in labels:
            self.unsure_label = f"({self.unsure_label})"
        self._names = np.array([*labels, self.unsure_label], dtype=object)

    def decide(self, logits: NDArray[np.float32], offsets: NDArray[np.int64]) -> tuple[NDArray[np.float32], Any]:
        """Turn logits into probabilities in place. Also gives each row's best label id."""
        return logits, _decide(logits, offsets, self.multi_label, self.unsure_below)

    def tags(self, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        return probabilities >= self.cutoffs

    def names(self, best: NDArray[np.int64]) -> list[str]:
        return self._names[best].tolist()  # type: ignore[no-any-return]

    def answers(self, probabilities: NDArray[np.float32], best: NDArray[np.int64]) -> list[Any]:
        """A name for each row; or, for a multi-label model, a list of names."""
        if not self.multi_label:
            return self.names(best)
        answers: list[list[str]] = [[] for _ in best]
        rows, tags = self.tags(probabilities).nonzero()
        for row, name in zip(rows.tolist(), self.names(tags), strict=True):
            answers[row].append(name)
        return answers


@kernel
def _decide(scores: Any, offsets: Any, multi_label: bool, unsure_below: float) -> Any:
    best = np.empty(len(scores), dtype=np.int64)
    for text, row in enumerate(scores):
        empty = offsets[text] == offsets[text + 1]
        top = 0
        for label in range(len(row)):
            if empty:
                row[label] = EMPTY_TAG_LOGIT if multi_label else 0
            if row[label] > row[top]:
                top = label
        highest, total = row[top], np.float32(0)
        for label in range(len(row)):
            row[label] = 1 / (1 + np.exp(-row[label])) if multi_label else np.exp(row[label] - highest)
            total += row[label]
        if not multi_label:
            for label in range(len(row)):
                row[label] /= total
        best[text] = UNSURE if empty or row[top] < unsure_below else top
    return best

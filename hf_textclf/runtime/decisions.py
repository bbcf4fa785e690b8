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
        return self._names[best].tolist()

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
    texts, labels = scores.shape
    best = np.empty(texts, dtype=np.int64)
    for text in range(texts):
        if offsets[text] == offsets[text + 1]:
            for label in range(labels):
                scores[text, label] = EMPTY_TAG_LOGIT if multi_label else 0
        top, highest = 0, scores[text, 0]
        for label in range(labels):
            if scores[text, label] > highest:
                top, highest = label, scores[text, label]
        if multi_label:
            for label in range(labels):
                scores[text, label] = 1 / (1 + np.exp(-scores[text, label]))
        else:
            total = np.float32(0)
            for label in range(labels):
                scores[text, label] = _exp(scores[text, label] - highest)
                total += scores[text, label]
            for label in range(labels):
                scores[text, label] /= total
        best[text] = UNSURE if offsets[text] == offsets[text + 1] or scores[text, top] < unsure_below else top
    return best


@kernel
def _exp(x: Any) -> Any:
    """For x <= 0: the [3/3] Padé approximant of exp(x / 16), to the 16th power. Unlike libm's, it vectorises."""
    x = (x if x > -40 else np.float32(-40)) * np.float32(1 / 16)
    even, odd = np.float32(120) + np.float32(12) * x * x, x * (np.float32(60) + x * x)
    return ((even + odd) / (even - odd)) ** 16

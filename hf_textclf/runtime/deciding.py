"""From logits to probabilities, in place, and to each text's likeliest label or its reason to be "unsure"."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..models.specification import EMPTY_TAG_LOGIT
from ..spec.labels import ILLEGIBLE, UNFAMILIAR, UNSURE
from ..storage.checkpoint import Checkpoint
from .compiling import kernel
from .text_rules import UNKNOWN_ID


class Rules(NamedTuple):
    evidence: NDArray[np.float32]  # (2, vocabulary): familiarity, then legibility
    are_tags: int  # Numba cannot read a bool through a pointer
    unsure_below: float
    unfamiliar_below: float

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Rules":
        labels = checkpoint.labels
        unfamiliar_below = -np.inf if labels.unfamiliar_below is None else float(labels.unfamiliar_below)
        return cls(
            token_evidence(checkpoint),
            int(labels.activation == "sigmoid"),
            float(labels.unsure_below),
            unfamiliar_below,
        )


@kernel
def decide(rules: Any, ids: Any, offsets: Any, scores: Any, best: Any) -> None:
    evidence, are_tags, unsure_below, unfamiliar_below = rules
    for text in range(len(scores)):
        start, end = offsets[text], offsets[text + 1]
        top = _highest(scores, text, start == end, EMPTY_TAG_LOGIT if are_tags else 0.0)
        if are_tags:
            for label in range(scores.shape[1]):
                odds = _exp(-abs(scores[text, label]))
                scores[text, label] = (odds if scores[text, label] < 0 else np.float32(1)) / (np.float32(1) + odds)
        else:
            highest, total = scores[text, top], np.float32(0)
            for label in range(scores.shape[1]):
                scores[text, label] = _exp(scores[text, label] - highest)
                total += scores[text, label]
            for label in range(scores.shape[1]):
                scores[text, label] /= total
        if _total(evidence, 1, ids, start, end) < 0:
            best[text] = ILLEGIBLE
        elif unfamiliar_below > -np.inf and _total(evidence, 0, ids, start, end) < unfamiliar_below * (end - start):
            best[text] = UNFAMILIAR
        else:
            best[text] = UNSURE if start == end or scores[text, top] < unsure_below else top


def token_evidence(checkpoint: Checkpoint) -> NDArray[np.float32]:
    """To a model saved without any, each known token is familiar."""
    if checkpoint.network.token_evidence:
        return np.stack([checkpoint.weights("evidence.familiarity"), checkpoint.weights("evidence.legibility")])
    evidence = np.ones((2, checkpoint.network.vocab_size), dtype=np.float32)
    evidence[0, UNKNOWN_ID] = -1
    return evidence


@kernel
def mean_familiarity(ids: Any, offsets: Any, evidence: Any) -> Any:
    """A text without tokens counts as one unknown token."""
    means = np.full(len(offsets) - 1, evidence[0, UNKNOWN_ID], dtype=np.float32)
    for text in range(len(means)):
        start, end = offsets[text], offsets[text + 1]
        if end > start:
            means[text] = _total(evidence, 0, ids, start, end) / (end - start)
    return means


@kernel
def _total(evidence: Any, kind: int, ids: Any, start: int, end: int) -> Any:
    total = np.float32(0)
    for at in range(np.uint64(start), np.uint64(end)):
        total += evidence[kind, np.uint32(ids[at])]
    return total


@kernel
def _highest(scores: Any, text: int, is_empty: bool, empty_logit: float) -> int:
    if is_empty:
        for label in range(scores.shape[1]):
            scores[text, label] = empty_logit
    top, highest = 0, scores[text, 0]
    for label in range(scores.shape[1]):
        if scores[text, label] > highest:
            top, highest = label, scores[text, label]
    return top


@kernel
def _exp(x: Any) -> Any:
    """For x <= 0: the [3/3] Padé approximant of exp(x / 16), to the 16th power. Unlike libm's, it vectorises."""
    x = (x if x > -40 else np.float32(-40)) * np.float32(1 / 16)
    even, odd = np.float32(120) + np.float32(12) * x * x, x * (np.float32(60) + x * x)
    return ((even + odd) / (even - odd)) ** 16

"""From logits to probabilities, in place, and to each text's likeliest label."""

from typing import Any

import numpy as np

from ..models.specification import EMPTY_TAG_LOGIT
from ..spec.labels import UNSURE
from .compiling import kernel


@kernel
def _by_softmax(scores: Any, offsets: Any, unsure_below: float) -> Any:
    best = np.empty(len(scores), dtype=np.int64)
    for text in range(len(scores)):
        is_empty = offsets[text] == offsets[text + 1]
        top = _highest(scores, text, is_empty, 0.0)
        highest, total = scores[text, top], np.float32(0)
        for label in range(scores.shape[1]):
            scores[text, label] = _exp(scores[text, label] - highest)
            total += scores[text, label]
        for label in range(scores.shape[1]):
            scores[text, label] /= total
        best[text] = UNSURE if is_empty or scores[text, top] < unsure_below else top
    return best


@kernel
def _by_sigmoid(scores: Any, offsets: Any, unsure_below: float) -> Any:
    best = np.empty(len(scores), dtype=np.int64)
    for text in range(len(scores)):
        is_empty = offsets[text] == offsets[text + 1]
        top = _highest(scores, text, is_empty, EMPTY_TAG_LOGIT)
        for label in range(scores.shape[1]):
            scores[text, label] = 1 / (1 + np.exp(-scores[text, label]))
        best[text] = UNSURE if is_empty or scores[text, top] < unsure_below else top
    return best


DECIDERS = {"softmax": _by_softmax, "sigmoid": _by_sigmoid}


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

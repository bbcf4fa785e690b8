"""Which rows a person should look at first."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..runtime.classifier import TextClassifier
from ..spec.thresholds import Floats

_CANDIDATES, _SPREAD_OUT = 3000, 1000
_DISPUTE_EVERY = 5


def review_order(classifier: TextClassifier, texts: Sequence[str], doubt: Floats) -> NDArray[np.int64]:
    """Positions in `texts`, the most doubtful first; but a text like one before it would teach the same again."""
    order = np.argsort(-doubt, kind="stable")
    if len(candidates := order[:_CANDIDATES]) < 2:
        return order
    features = classifier.encode([texts[row] for row in candidates])
    features -= features.mean(axis=0)
    features /= np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-9)
    likeness, is_left, chosen = np.zeros(len(candidates)), np.ones(len(candidates), dtype=bool), []
    for _ in range(min(_SPREAD_OUT, len(candidates))):
        chosen.append(best := int(np.where(is_left, doubt[candidates] * (1 - likeness), -np.inf).argmax()))
        likeness, is_left[best] = np.maximum(likeness, features @ features[best]), False
    return np.concatenate([candidates[chosen], candidates[is_left], order[_CANDIDATES:]])


def with_disputes(guessed: Sequence[int], disputed: Sequence[int]) -> list[int]:
    """Most disputes are the model's own mistakes, so they get only every fifth place."""
    order = list(guessed)
    for index, row in enumerate(disputed):
        order.insert(_DISPUTE_EVERY * (index + 1) - 1, row)
    return order

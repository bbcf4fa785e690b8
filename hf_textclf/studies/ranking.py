"""Which rows a person should look at first."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..runtime.classifier import TextClassifier
from ..spec.thresholds import Floats

_CANDIDATES, _SPREAD_OUT = 1500, 500
_FEATURES_SHARE = 0.4  # of a likeness; the rest is from shared tokens
_DISPUTE_EVERY = 5


def review_order(classifier: TextClassifier, texts: Sequence[str], doubt: Floats) -> NDArray[np.int64]:
    """Positions in `texts`. Each is the one that would settle the most doubt, its own and that of texts like it.

    So an oddity, which teaches nothing of other rows, comes late, and so does a text like one before it.
    """
    order = np.argsort(-doubt, kind="stable")
    if len(candidates := order[: min(_CANDIDATES, np.count_nonzero(doubt))]) < 2:
        return order
    # (looked at, settled by that): the doubt that one row takes from another
    settles = _likeness(classifier, [texts[row] for row in candidates]).clip(min=0) ** 2 * doubt[candidates]
    gains, chosen = settles.sum(axis=1), []
    for _ in range(min(_SPREAD_OUT, len(candidates))):
        chosen.append(best := int(gains.argmax()))
        settled = np.flatnonzero(settles[best])
        taken = np.minimum(settles[:, settled], settles[best, settled])
        settles[:, settled] -= taken
        gains -= taken.sum(axis=1)
        gains[best] = -np.inf
    return np.concatenate([candidates[chosen], np.delete(candidates, chosen), order[len(candidates) :]])


def _likeness(classifier: TextClassifier, texts: list[str]) -> Floats:
    """(texts, texts), at most 1."""
    features = classifier.encode(texts)
    features -= features.mean(axis=0)
    ids, offsets = classifier.tokenizer.encode(texts, classifier.max_length)
    tokens = csr_array((np.ones(len(ids), np.float32), ids, offsets))
    tokens.sum_duplicates()
    tokens.data = 1 + np.log(len(texts) / np.bincount(tokens.indices)[tokens.indices])
    by_features, by_tokens = _cosines(features @ features.T), _cosines((tokens @ tokens.T).toarray())
    return _FEATURES_SHARE * by_features + (1 - _FEATURES_SHARE) * by_tokens


def _cosines(products: Floats) -> Floats:
    lengths = np.sqrt(products.diagonal()).clip(min=1e-9)
    return np.asarray(products / lengths / lengths[:, None])


def with_disputes(guessed: Sequence[int], disputed: Sequence[int]) -> list[int]:
    """Most disputes are the model's own mistakes, so they get only every fifth place."""
    order = list(guessed)
    for index, row in enumerate(disputed):
        order.insert(_DISPUTE_EVERY * (index + 1) - 1, row)
    return order

"""Where a probability becomes a decision. Fitted on validation rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def fit_cutoffs(probabilities: Floats, tags: NDArray[Any]) -> list[float]:
    """For each tag, the cut-off with the best F1.

    For calibrated probabilities that is half the best F1 (Lipton et al., 2014), which varies far less than the
    best cut-off seen. So a tag with few rows leans on that, and one with none keeps 0.5.
    """
    cutoffs = []
    for scores, truth in zip(probabilities.T, tags.T, strict=True):
        order, positives = np.argsort(-scores), int(truth.sum())
        f1 = 2 * truth[order].cumsum() / (np.arange(1, len(order) + 1) + positives)
        seen = scores[order][f1.argmax() : f1.argmax() + 2].mean()
        trust = positives / (positives + 50)
        cutoffs.append(float(np.clip(trust * seen + (1 - trust) * f1.max() / 2, 0.05, 0.95)) if positives else 0.5)
    return cutoffs


def fit_threshold(confidence: Floats, correct: NDArray[np.bool_], precision: float) -> float:
    """The lowest confidence at which the rows answered are that precise, with one standard error to spare."""
    order = np.argsort(-confidence, kind="stable")
    ranked, answered = confidence[order], np.arange(1, len(order) + 1)
    margin = np.sqrt(precision * (1 - precision) / answered)
    enough = (correct[order].cumsum() / answered >= precision + margin) & (np.diff(ranked, append=-1) < 0)
    if enough.any():
        return 0.0 if enough[-1] else float(ranked[enough][-1])
    # Too few rows to show it: go by the calibration, and above every mistake seen.
    return max(precision, float(confidence[~correct].max(initial=0)) + 1e-6)


def cross_check_threshold(confidence: Floats, correct: NDArray[np.bool_], precision: float) -> NDArray[np.bool_]:
    """Which rows are answered when each is judged by a threshold fitted without its tenth of the rows."""
    folds, answered = np.arange(len(confidence)) % 10, np.zeros(len(confidence), dtype=bool)
    for fold in range(10):
        seen = folds != fold
        if seen.any():
            answered[~seen] = confidence[~seen] >= fit_threshold(confidence[seen], correct[seen], precision)
    return answered


def highest(probabilities: Floats) -> Floats:
    """Of each row. NumPy's `max` is slow over short rows."""
    return probabilities[np.arange(len(probabilities)), probabilities.argmax(axis=1)]

"""What is fitted on validation rows: the blend that calibrates, tags' cut-offs, and the "unsure" threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from .rows import as_probabilities

Floats = NDArray[np.floating]

# Where the scales start, and are drawn back to when there are few validation rows to go by.
_USUAL_SCALES = {1: [0.8], 2: [0.6, 1.2]}
_SCALE_SPREAD, _BIAS_SPREAD = 0.6, 1.0


@dataclass(frozen=True)
class Blend:
    """logits = sum(scale * part) + bias, where the parts are the network's logits and the n-gram margins."""

    scales: Floats
    bias: Floats
    loss: float  # on the rows that it was fitted to
    probabilities: Floats


def fit_blend(parts: list[Floats], targets: NDArray[Any], *, largest_scale: float = 50.0) -> Blend:
    """Temperature scaling, with one temperature for each part. Tags also get a bias each."""
    stacked = np.stack(parts).astype(np.float64)  # (parts, rows, labels)
    is_multi, truth = targets.ndim == 2, as_probabilities(targets, stacked.shape[2])
    usual = np.log(_USUAL_SCALES[len(parts)])

    def outcome(values: Floats) -> Blend:
        scales, bias = np.exp(values[: len(parts)]), values[len(parts) :] * is_multi
        logits = np.einsum("p,prl->rl", scales, stacked) + bias
        if is_multi:
            return Blend(scales, bias, float((np.logaddexp(0, logits) - truth * logits).sum(1).mean()), expit(logits))
        return Blend(scales, bias, float(-(truth * log_softmax(logits, 1)).sum(1).mean()), softmax(logits, 1))

    def objective(values: Floats) -> tuple[float, Floats]:
        blend = outcome(values)
        errors = blend.probabilities - truth
        strays = np.concatenate([values[: len(parts)] - usual, values[len(parts) :]])
        pull = strays / np.repeat([_SCALE_SPREAD, _BIAS_SPREAD], [len(parts), truth.shape[1]]) ** 2
        slope = np.concatenate([blend.scales * np.einsum("prl,rl->p", stacked, errors), errors.sum(0) * is_multi])
        return blend.loss * len(truth) + float(strays @ pull) / 2, slope + pull

    bounds = [(-7, np.log(largest_scale))] * len(parts) + [(None, None)] * truth.shape[1]
    return outcome(minimize(objective, np.concatenate([usual, np.zeros(truth.shape[1])]), jac=True, bounds=bounds).x)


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

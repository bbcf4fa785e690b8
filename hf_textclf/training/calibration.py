"""The blend of the network and the n-gram path that calibrates a model. Fitted on validation rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ..spec.labels import Labels, Targets
from ..spec.thresholds import Floats

# Where the scales start, and are drawn back to when there are few validation rows to go by.
_USUAL_SCALES = {1: [0.8], 2: [0.6, 1.2]}
_SCALE_SPREAD, _BIAS_SPREAD = 0.6, 1.0


@dataclass(frozen=True)
class Blend:
    """logits = sum(scale * part) + bias, where the parts are the network's logits and the n-gram margins."""

    scales: Floats
    bias: Floats
    loss: float  # this and the next two are of the rows that it was fitted to
    logits: Floats
    probabilities: Floats


def usual_logits(parts: list[Floats]) -> Floats:
    """A blend for when no rows may be looked at."""
    return np.asarray(np.tensordot(np.array(_USUAL_SCALES[len(parts)], np.float32), parts, 1))


def fit_blend(parts: list[Floats], targets: Targets, labels: Labels, largest_scale: float = 50.0) -> Blend:
    """Temperature scaling, with one temperature for each part. Tags also get a bias each."""
    stacked = np.stack(parts).astype(np.float64)  # (parts, rows, labels)
    has_bias, truth = labels.calibrates_each_label, labels.indicators(targets).astype(np.float64)
    usual = np.log(_USUAL_SCALES[len(parts)])

    def outcome(values: Floats) -> Blend:
        scales, bias = np.exp(values[: len(parts)]), values[len(parts) :] * has_bias
        logits = np.einsum("p,prl->rl", scales, stacked) + bias
        return Blend(scales, bias, labels.loss(logits, truth), logits, labels.probabilities(logits))

    def objective(values: Floats) -> tuple[float, Floats]:
        blend = outcome(values)
        errors = blend.probabilities - truth
        strays = np.concatenate([values[: len(parts)] - usual, values[len(parts) :]])
        pull = strays / np.repeat([_SCALE_SPREAD, _BIAS_SPREAD], [len(parts), truth.shape[1]]) ** 2
        slope = np.concatenate([blend.scales * np.einsum("prl,rl->p", stacked, errors), errors.sum(0) * has_bias])
        return blend.loss * len(truth) + float(strays @ pull) / 2, slope + pull

    bounds = [(-7, np.log(largest_scale))] * len(parts) + [(None, None)] * truth.shape[1]
    return outcome(minimize(objective, np.concatenate([usual, np.zeros(truth.shape[1])]), jac=True, bounds=bounds).x)

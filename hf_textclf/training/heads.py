"""From a frozen encoder's vectors and a few labels to logits for the other texts. Vectors have unit length."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ..spec.labels import Labels, Targets
from ..spec.thresholds import Floats
from .calibration import fit_blend

_NEIGHBOURS = 10
_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3)
_LOGITS_PER_UNIT = 10  # about what calibration makes of a regression's output
_CLUSTER_ROUNDS, _CLUSTER_WEIGHT, _SHARPENING = 3, 0.4, 3


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))


def smoothed(vectors: Floats) -> Floats:
    """Each is drawn halfway to its nearest others, so that the few labels carry further."""
    neighbours = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(vectors).kneighbors_graph(vectors)
    return unit(vectors + (neighbours @ vectors / _NEIGHBOURS).astype(np.float32))


def ridge_logits(known: Floats, targets: Targets, labels: Labels, wanted: Floats) -> Floats:
    """Calibrated logits for the unit vectors `wanted`. The penalty and the scale are chosen by leaving each row out."""
    truth = labels.indicators(targets).astype(np.float64)
    values, basis = np.linalg.eigh(np.exp(known @ known.T - 1).astype(np.float64))
    projected, fits = basis.T @ (truth - truth.mean(axis=0)), []
    for penalty in _PENALTIES:
        weights = basis @ (projected / (values + penalty)[:, None])  # (known, labels)
        left_out = truth - weights / (basis**2 @ (1 / (values + penalty)))[:, None]
        fits.append((fit_blend([_LOGITS_PER_UNIT * (left_out - 0.5)], targets, labels), weights))
    blend, weights = min(fits, key=lambda fit: fit[0].loss)
    found = np.concatenate(
        [np.exp(part @ known.T - 1) @ weights for part in np.array_split(wanted, len(wanted) // 2048 + 1)]
    )
    return np.asarray(blend.scales[0] * _LOGITS_PER_UNIT * (found + truth.mean(axis=0) - 0.5) + blend.bias)


def with_clusters(known: Floats, targets: Targets, labels: Labels, wanted: Floats, logits: Floats) -> Floats:
    """`logits` for `wanted`, blended with each text's nearness to the middle of each class.

    With the guessed texts counted, there are enough to place those middles, and to discount the directions in which
    texts of one class differ.
    """
    if labels.calibrates_each_label:  # tags overlap, and form no clusters
        return logits
    vectors, first = np.concatenate([known, wanted]), logits - logits.mean(axis=1, keepdims=True)
    for _ in range(_CLUSTER_ROUNDS):
        shares = np.concatenate(
            [labels.indicators(targets), labels.probabilities(_SHARPENING * logits)], dtype=np.float32
        )
        strays = vectors - shares @ (shares.T @ vectors / (shares.sum(axis=0)[:, None] + 1e-6))
        spreads, directions = np.linalg.eigh(strays.T @ strays)
        evened = unit(vectors @ (directions / np.sqrt(spreads + spreads.mean() / 2 + 1e-9)))
        nearness = evened[len(known) :] @ unit(shares.T @ evened).T
        nearness -= nearness.mean(axis=1, keepdims=True)
        logits = (1 - _CLUSTER_WEIGHT) * first + _CLUSTER_WEIGHT * nearness * first.std() / (nearness.std() + 1e-9)
    return logits

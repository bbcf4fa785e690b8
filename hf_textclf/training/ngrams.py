"""Fitting the n-gram path: a linear SVM over TF-IDF-like features, folded into one row for each gram."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sparse
import torch
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from ..models.layers import NgramScores
from ..runtime import kernels
from ..runtime.compiling import run
from ..runtime.tokenizing import Tokens
from ..spec.labels import Labels

MOST_TOKENS = 5_000_000  # the solver holds every feature of every row in memory
_CHARACTER_NGRAM_WEIGHT = 0.5


@dataclass(frozen=True)
class NgramModel:
    weight: NDArray[np.float32]  # (vocabulary + buckets, labels)
    squared_norm: NDArray[np.float32]
    bias: NDArray[np.float32]
    buckets: int

    def margins(self, tokens: Tokens) -> NDArray[np.float32]:
        margins = np.tile(self.bias, (len(tokens.offsets) - 1, 1))
        run(kernels.add_ngram_scores, *tokens, kernels.Ngrams.of(self.weight, self.squared_norm, self.buckets), margins)
        return margins


class NgramFitter:
    """Holds what depends on the vocabulary alone: which features each gram stands for."""

    def __init__(self, pieces: list[str], tokens: int, labels: Labels) -> None:
        self._labels = labels
        # Room for the pairs of the data, within about 3 MB.
        self.buckets = int(np.clip(4 * tokens, 1024, np.clip(1_500_000 // (len(labels.names) + 1), 16_384, 1 << 19)))
        self._grams = NgramScores(len(pieces), self.buckets, 0)
        inside = CountVectorizer(analyzer=_character_ngrams, binary=True, dtype=np.float32).fit_transform(pieces)
        inside.resize(len(pieces) + self.buckets, inside.shape[1])
        inside *= _CHARACTER_NGRAM_WEIGHT
        self._features = sparse.hstack(
            [sparse.identity(inside.shape[0], np.float32), inside], "csr"
        )  # (grams, features)

    def fit(self, tokens: Tokens, targets: NDArray[Any], class_weights: NDArray[np.float64]) -> NgramModel:
        truth = self._labels.indicators(targets).astype(np.float32)
        grams = self._presence(tokens)  # (rows, grams)
        rows = grams @ self._features
        seen = np.flatnonzero(rows.getnnz(axis=0))
        rows = rows[:, seen]
        scale = _feature_scale(rows, truth)
        features = self._features[:, seen] @ sparse.diags(scale)
        squared_norm = np.asarray(features.multiply(features).sum(axis=1), dtype=np.float32).ravel()
        rows = sparse.diags((grams @ squared_norm + 1e-6) ** -0.5).astype(np.float64) @ rows @ sparse.diags(scale)

        weight = np.zeros((len(squared_norm), truth.shape[1]), dtype=np.float32)
        bias = np.full(truth.shape[1], -1, dtype=np.float32)
        mirrored = truth.shape[1] == 2 and (truth.sum(axis=1) == 1).all()
        for label, wanted in enumerate(truth.T > 0):
            if mirrored and label:
                weight[:, 1], bias[1] = -weight[:, 0], -bias[0]
            elif wanted.any() and not wanted.all() and len(seen):
                weights = self._labels.row_weights(targets, class_weights, label)
                svm = LinearSVC(tol=0.1, dual=True, random_state=0).fit(rows, wanted, sample_weight=weights)
                weight[:, label], bias[label] = features @ svm.coef_[0], svm.intercept_[0]
        return NgramModel(weight, squared_norm, bias, self.buckets)

    def _presence(self, tokens: Tokens) -> sparse.csr_matrix:
        rows, columns = [], []
        for batch, ids in tokens.padded_batches(1 << 16):
            grams = self._grams.grams(torch.from_numpy(ids)).numpy()
            rows.append(np.repeat(batch.astype(np.int32), np.count_nonzero(grams, axis=1)))
            columns.append(grams[grams != 0].astype(np.int32))
        places = np.concatenate(rows), np.concatenate(columns)
        shape = len(tokens.offsets) - 1, self._features.shape[0]
        return sparse.csr_matrix((np.ones(len(places[0]), np.float32), places), shape)


def _character_ngrams(piece: str) -> list[str]:
    """One ideograph or kana says as much as two or three letters."""
    spaced = max(piece[1:] or piece, default="") < "\u2e80"
    text, sizes = (piece and piece + " ", (2, 3, 4, 5)) if spaced else (piece, (1, 2, 3))
    return [text[start : start + size] for size in sizes for start in range(len(text) - size + 1)]


def _feature_scale(rows: sparse.csr_matrix, truth: NDArray[np.float32]) -> NDArray[np.float32]:
    """Inverse document frequency, times how far the feature's labels stray from the labels overall."""
    present = sparse.csr_matrix((np.ones_like(rows.data), rows.indices, rows.indptr), rows.shape)
    counts = (present.T @ sparse.csr_matrix(truth)).tocsr()  # (features, labels)
    prior = np.asarray(counts.sum(axis=0)).ravel() + 1e-6
    prior /= prior.sum()
    # The KL divergence from the prior of (counts + 2 * prior), normalised; only labels with a count need a term.
    totals = np.asarray(counts.sum(axis=1)).ravel() + 2
    smoothed = counts.data + 2 * prior[counts.indices]
    counts.data = smoothed * np.log(smoothed / (2 * prior[counts.indices]))
    divergence = np.asarray(counts.sum(axis=1)).ravel() / totals + np.log(2 / totals)
    idf = np.log((1 + rows.shape[0]) / (1 + rows.getnnz(axis=0))) + 1
    return (idf * divergence.clip(min=0) ** 0.25).astype(np.float32)

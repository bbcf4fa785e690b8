"""What a model has to beat: the majority class, and TF-IDF with a linear SVM."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

from ..tables.examples import Examples
from ..third_party import quiet
from ..vocabulary.scripts import is_japanese

_MOST_ROWS, _MOST_CHARACTERS = 50_000, 10_000_000


def tfidf_svm(texts: Sequence[str], *, cost: float = 0.5, multi_label: bool = False) -> Pipeline:
    """An unfitted pipeline, with the n-grams that suit the texts' script."""
    common = {"sublinear_tf": True, "dtype": np.float32}
    if is_japanese(texts):
        features = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), **common)
    else:
        features = make_union(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **common),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **common),
        )
    svm = LinearSVC(C=cost, tol=0.01, dual=True, random_state=0, class_weight="balanced" if multi_label else None)
    return make_pipeline(features, OneVsRestClassifier(svm) if multi_label else svm)


def tfidf_predictions(training: Examples, held_out: Examples) -> tuple[str, Any]:
    """The baseline's name, which says if it saw only a sample, and its predictions."""
    mean_length = np.mean([len(text) for text in training.sample(1000).texts()])
    # The SVM holds a dense weight for every class and feature.
    most = min(_MOST_ROWS, _MOST_CHARACTERS / mean_length, 2_000_000 / len(training.labels.names))
    sample = training.sample(int(most))
    texts, is_multi = sample.texts(), training.labels.kind == "multi"
    name = "TF-IDF + SVM" if len(sample) == len(training) else f"TF-IDF + SVM on {len(sample):,} rows"
    if not is_multi and len(np.unique(sample.targets)) < 2:
        return name, majority_predictions(sample, held_out)
    with quiet():
        pipeline = tfidf_svm(texts, multi_label=is_multi).fit(texts, sample.targets)
    return name, _widened(np.concatenate([pipeline.predict(batch) for batch in held_out.batches()]), held_out)


def majority_predictions(training: Examples, held_out: Examples) -> Any:
    commonest = np.full(len(held_out), training.counts().argmax())
    if training.labels.kind == "multi":
        return commonest[:, None] == np.arange(len(held_out.labels.names))
    return commonest


def _widened(predictions: Any, held_out: Examples) -> Any:
    """Held-out rows may have tags that training lacked."""
    if predictions.ndim == 1:
        return predictions
    return np.pad(predictions.astype(bool), [(0, 0), (0, len(held_out.labels.names) - predictions.shape[1])])

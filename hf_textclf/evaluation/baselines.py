"""What a model has to beat: the majority class, and TF-IDF with a linear SVM."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

from ..support.third_party import quiet
from ..tables.examples import Examples
from ..vocabulary.scripts import is_japanese

_MOST_ROWS, _MOST_CHARACTERS = 50_000, 10_000_000


def tfidf_svm(texts: Sequence[str], *, cost: float = 0.5, each_alone: bool = False) -> Pipeline:
    """An unfitted pipeline, with the n-grams that suit the texts' script. `each_alone` fits the labels as tags."""
    common = {"sublinear_tf": True, "dtype": np.float32}
    if is_japanese(texts):
        features = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), **common)
    else:
        features = make_union(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **common),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **common),
        )
    svm = LinearSVC(C=cost, tol=0.01, dual=True, random_state=0, class_weight="balanced" if each_alone else None)
    return make_pipeline(features, OneVsRestClassifier(svm) if each_alone else svm)


def tfidf_predictions(training: Examples, held_out: Examples) -> tuple[str, Any]:
    """The baseline's name, which says if it saw only a sample, and its predictions."""
    mean_length = np.mean([len(text) for text in training.sample(1000).texts()])
    # The SVM holds a dense weight for every class and feature.
    most = min(_MOST_ROWS, _MOST_CHARACTERS / mean_length, 2_000_000 / len(training.labels.names))
    sample = training.sample(int(most))
    texts = sample.texts()
    name = "TF-IDF + SVM" if len(sample) == len(training) else f"TF-IDF + SVM on {len(sample):,} rows"
    if len(np.unique(sample.targets, axis=0)) < 2:
        return name, majority_predictions(sample, held_out)
    with quiet():
        pipeline = tfidf_svm(texts, each_alone=training.labels.several).fit(texts, sample.targets)
    return name, held_out.labels.adopt(np.concatenate([pipeline.predict(batch) for batch in held_out.batches()]))


def majority_predictions(training: Examples, held_out: Examples) -> Any:
    return held_out.labels.targets([[int(training.counts().argmax())]] * len(held_out))

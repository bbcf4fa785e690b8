"""Scores, through an `evaluate` metric that needs no download."""

import tempfile
from typing import Any

import datasets
import evaluate
import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from ..runtime.classifier import CutTexts, TextClassifier
from ..runtime.decisions import Decisions
from ..tables.examples import Examples
from ..tables.labels import LabelSet
from ..third_party import quiet

Scores = dict[str, Any]
_BINS = 10


class ClassificationReport(evaluate.Metric):
    """Accuracy, F1 and per-class scores. Rows are label ids, or lists of 0 and 1 with `config_name="multi"`."""

    def _info(self) -> evaluate.MetricInfo:
        row = datasets.List(datasets.Value("int8")) if self.config_name == "multi" else datasets.Value("int32")
        features = datasets.Features({"predictions": row, "references": row})
        return evaluate.MetricInfo(description=self.__doc__ or "", citation="", features=features)

    def _compute(self, *, predictions: Any, references: Any, names: list[str], kind: str = "single") -> Scores:
        predictions, references, labels = np.array(predictions), np.array(references), np.arange(len(names))
        precision, recall, f1, support = precision_recall_fscore_support(
            references, predictions, labels=labels, zero_division=0
        )
        if kind == "multi":
            right, predicted = (predictions == references).all(axis=1), predictions.sum(axis=0)
        else:
            right, predicted = (
                predictions == references,
                np.bincount(predictions[predictions >= 0], minlength=len(names)),
            )
        hits, in_play = np.rint(recall * support).astype(int), (support + predicted) > 0
        scores: Scores = {"rows": len(right), "accuracy": float(right.mean())}
        scores["accuracy_interval"] = interval(int(right.sum()), len(right))
        for name, values in (("precision", precision), ("recall", recall), ("f1", f1)):
            scores[f"macro_{name}"] = float(values[in_play].sum() / max(1, in_play.sum()))
            scores[f"weighted_{name}"] = float(values @ support / max(1, support.sum()))
        if kind == "multi":
            scores["micro_f1"] = float(2 * hits.sum() / max(1, support.sum() + predicted.sum()))
        else:
            scores["confusion"] = confusion_matrix(references, predictions, labels=labels).tolist()
        if kind == "ordered":
            grades = np.array([float(name) for name in names])
            guess, truth = grades[predictions], grades[references]
            by_chance = guess.var() + truth.var() + (guess.mean() - truth.mean()) ** 2
            scores["mae"] = float(np.abs(guess - truth).mean())
            scores["quadratic_kappa"] = float(1 - np.square(guess - truth).mean() / by_chance) if by_chance else 0.0
        scores["classes"] = [
            {
                "label": name,
                "precision": float(precision[label]),
                "recall": float(recall[label]),
                "f1": float(f1[label]),
                "support": int(support[label]),
                "precision_interval": interval(hits[label], predicted[label]),
                "recall_interval": interval(hits[label], support[label]),
            }
            for label, name in enumerate(names)
        ]
        return scores


def interval(successes: int, trials: int) -> list[float]:
    """Wilson's 95% interval."""
    if not trials:
        return [0.0, 1.0]
    return [float(end) for end in binomtest(int(successes), int(trials)).proportion_ci(method="wilson")]


def score_predictions(predictions: NDArray[Any], examples: Examples, *, details: bool = True) -> Scores:
    labels, whole = examples.labels, np.int8 if examples.labels.kind == "multi" else np.int32
    # The metric makes a folder even when it keeps its rows in memory, and HF_HOME may be read-only.
    with quiet(), tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder:
        metric = ClassificationReport(config_name=labels.kind, keep_in_memory=True, seed=0, cache_dir=folder)
        scores = metric.compute(
            predictions=predictions.astype(whole),
            references=examples.targets.astype(whole),
            names=labels.names,
            kind=labels.kind,
        )
    return {name: value for name, value in scores.items() if details or not isinstance(value, list)}


def probabilities_of(classifier: TextClassifier, examples: Examples) -> NDArray[np.float32]:
    cuts = CutTexts(classifier.max_length)
    probabilities = np.concatenate([classifier.score(batch, cuts)[0] for batch in examples.batches()])
    cuts.say()
    return probabilities


def labels_of(classifier: TextClassifier) -> LabelSet:
    return LabelSet(tuple(classifier.labels), classifier.checkpoint.config["label_kind"])


def predictions_from(probabilities: NDArray[np.float32], examples: Examples, decisions: Decisions) -> NDArray[Any]:
    """Label ids, or tags. The rows may hold labels that the model lacks; those are never predicted."""
    if not decisions.multi_label:
        return probabilities.argmax(axis=1)
    return np.pad(decisions.tags(probabilities), [(0, 0), (0, len(examples.labels.names) - probabilities.shape[1])])


def confidence_and_outcome(probabilities: NDArray[np.float32], examples: Examples) -> tuple[Any, Any]:
    """For each answer, its probability and whether it is right. With tags, every row and tag is an answer."""
    if examples.labels.kind == "multi":
        return probabilities.ravel(), examples.targets[:, : probabilities.shape[1]].ravel()
    return probabilities.max(axis=1), probabilities.argmax(axis=1) == examples.targets


def reliability(confidence: Any, right: Any) -> tuple[Any, Any, Any]:
    """Mean confidence, share right and count, for each tenth of confidence that holds any rows."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidence)[used] / counts[used],
        np.bincount(bins, right)[used] / counts[used],
        counts[used],
    )


def score_probabilities(
    probabilities: NDArray[np.float32], examples: Examples, decisions: Decisions, answered: Any = None
) -> Scores:
    """Accuracy and F1 count every row's likeliest label; `answered` and its precision show what "unsure" does."""
    scores = score_predictions(predictions_from(probabilities, examples, decisions), examples)
    confidence, right = confidence_and_outcome(probabilities, examples)
    said, found, counts = reliability(confidence, right)
    scores["calibration_error"] = float(np.abs(said - found) @ counts / counts.sum())
    if decisions.unsure_below or answered is not None:
        answered = confidence >= decisions.unsure_below if answered is None else answered
        scores["answered"] = float(answered.mean())
        scores["answered_precision"] = float(right[answered].mean()) if answered.any() else None
    return scores

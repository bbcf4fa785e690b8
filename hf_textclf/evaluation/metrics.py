"""Scores, through an `evaluate` metric that needs no download."""

import tempfile
from typing import Any, cast

import datasets
import evaluate
import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier
from ..runtime.watching import watching
from ..spec.label_kinds import KINDS
from ..spec.labels import Labels, Targets, are_equal
from ..spec.report import Scores
from ..support.third_party import quiet
from ..tables.examples import Examples

_BINS = 10


class ClassificationReport(evaluate.Metric):
    """Accuracy, F1 and per-class scores. Rows are label ids, or lists of 0 and 1 for tags."""

    def _info(self) -> evaluate.MetricInfo:
        rows = (datasets.Value("int32"), datasets.List(datasets.Value("int32")))
        features = [datasets.Features({"predictions": row, "references": row}) for row in rows]
        return evaluate.MetricInfo(description=self.__doc__ or "", citation="", features=features)

    def _compute(self, *, predictions: Any, references: Any, names: list[str], kind: str = Labels.kind) -> Any:
        predictions, references, labels = np.array(predictions), np.array(references), KINDS[kind](tuple(names))
        precision, recall, f1, support = precision_recall_fscore_support(
            references, predictions, labels=np.arange(len(names)), zero_division=0
        )
        right, predicted = are_equal(predictions, references), labels.counts(predictions)
        hits, in_play = np.rint(recall * support).astype(int), (support + predicted) > 0
        scores: dict[str, Any] = {"rows": len(right), "accuracy": float(right.mean())}
        scores["accuracy_interval"] = interval(int(right.sum()), len(right))
        for name, values in (("precision", precision), ("recall", recall), ("f1", f1)):
            scores[f"macro_{name}"] = float(values[in_play].sum() / max(1, in_play.sum()))
            scores[f"weighted_{name}"] = float(values @ support / max(1, support.sum()))
        scores |= labels.own_scores(predictions, references)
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


def score_predictions(predictions: Targets, examples: Examples, *, details: bool = True) -> Scores:
    labels = examples.labels
    # The metric makes a folder even when it keeps its rows in memory, and HF_HOME may be read-only.
    with quiet(), tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder:
        metric = ClassificationReport(keep_in_memory=True, seed=0, cache_dir=folder)
        scores = metric.compute(
            predictions=predictions.astype(np.int32),
            references=examples.targets.astype(np.int32),
            names=labels.names,
            kind=labels.kind,
        )
    return cast(Scores, {name: value for name, value in scores.items() if details or not isinstance(value, list)})


def answers_of(classifier: TextClassifier, examples: Examples) -> Answers:
    with watching(classifier) as watcher:
        parts = list(map(watcher.answer, examples.batches()))
    return Answers(
        parts[0].label_set,
        np.concatenate([part.probabilities for part in parts]),
        np.concatenate([part.best for part in parts]),
    )


def predictions_from(probabilities: NDArray[np.float32], examples: Examples, labels: Labels) -> Targets:
    """`labels` are the model's. The rows may have more, which are never predicted."""
    return examples.labels.adopt(labels.predictions(probabilities))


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


def score_answers(answers: Answers, examples: Examples) -> Scores:
    """Accuracy and F1 count every row's likeliest label; `answered` and its precision show what "unsure" does."""
    labels, answered = answers.label_set, answers.best >= 0
    predictions = predictions_from(answers.probabilities, examples, labels)
    scores = score_predictions(predictions, examples)
    said, found, counts = reliability(*labels.outcomes(answers.probabilities, examples.targets))
    scores["calibration_error"] = float(np.abs(said - found) @ counts / counts.sum())
    if labels.declines or not answered.all():
        right = are_equal(predictions, examples.targets)
        scores["answered"] = float(answered.mean())
        scores["answered_precision"] = float(right[answered].mean()) if answered.any() else None
    return scores

"""`evaluate`: a model's scores on labelled rows, and what changed from an older model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from ..runtime.classifier import TextClassifier, as_classifier
from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions
from ..spec.report import Scores
from ..support.files import StrPath
from ..support.log import listed, logger
from ..tables.examples import Examples, load_examples
from ..tables.label_cells import label_key
from ..tables.sources import Source
from .metrics import answers_of, predictions_from, score_answers, score_predictions
from .seen_rows import are_seen, unseen_part

_SIGNIFICANCE = 0.05


def evaluate(
    model: TextClassifier | StrPath,
    data: Source,
    *,
    report: StrPath | None = None,
    against: TextClassifier | StrPath | None = None,
    keep_seen: bool = False,
    **read_options: Any,
) -> Scores:
    """Scores from 0 to 1, overall and by class.

    Rows that the model was trained on are left out, unless `keep_seen`; "seen_rows" is their number.
    `report` is a folder for a self-contained report.html. With `against`, an older model, the result has an
    "against" entry, whose "regression" says if the model got worse by more than chance explains.
    """
    classifier, older = as_classifier(model), None if against is None else as_classifier(against)
    known, reading = (
        classifier.checkpoint.labels,
        ReadOptions(earlier=classifier.checkpoint.report.layout, **read_options),
    )
    rows = load_examples(data, reading, known=known, default_split="test")
    seen = are_seen(rows, classifier.checkpoint.seen | (older or classifier).checkpoint.seen)
    if not keep_seen:
        rows = unseen_part(rows, seen, ", or pass --keep-seen")
    elif seen.any():
        logger.warning(f"{seen.sum():,} of {len(rows):,} rows are training rows, so the score is too high.")
    if unknown := list(rows.labels.names[len(known.names) :]):
        if not rows.counts()[: len(known.names)].any():
            raise TextClfError(
                f"The data's labels ({listed(unknown)}) are not the model's ({listed(classifier.labels)}). "
                "Check --label-column."
            )
        logger.warning(f"The model has no label {listed(unknown)}, so those rows count as mistakes.")
    answers = answers_of(classifier, rows)
    probabilities, scores = answers.probabilities, score_answers(answers, rows)
    scores["seen_rows"] = int(seen.sum())
    if older is not None:
        scores["against"] = _changes(older, rows, predictions_from(probabilities, rows, known), scores)
    if report is not None:
        from .report import write_report

        write_report(report, classifier, rows, probabilities, scores)
    return scores


def _changes(older: TextClassifier, rows: Examples, new: NDArray[Any], scores: Scores) -> dict[str, Any]:
    """McNemar's exact test on the rows that one model gets right and the other wrong: overall, and class by class."""
    labels, old_labels = rows.labels, older.checkpoint.labels
    if old_labels.problem_type != labels.problem_type:
        raise TextClfError("A multi-label model cannot be compared with one that gives a single label.")
    ids = {label_key(name): index for index, name in enumerate(rows.labels.names)}
    columns = np.array([ids.get(label_key(name), -1) for name in older.labels])  # -1: a label that has since gone
    old = labels.adopt(old_labels.predictions(answers_of(older, rows).probabilities), columns)
    was_right, is_right = (labels.indicators(found) == labels.indicators(rows.targets) for found in (old, new))
    tested = labels.rows_that_test(rows.targets).T
    outcomes = [(was_right[mask, label], is_right[mask, label]) for label, mask in enumerate(tested)]
    before = score_predictions(old, rows)

    def change(was_right: NDArray[np.bool_], is_right: NDArray[np.bool_], tests: int) -> dict[str, Any]:
        fixed, broken = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
        chance = binomtest(broken, fixed + broken, alternative="greater").pvalue if broken else 1.0
        return {"fixed": fixed, "broken": broken, "regression": bool(chance < _SIGNIFICANCE / tests)}

    classes = [
        {"label": now["label"], "f1_before": then["f1"], "f1": now["f1"], **change(*outcome, tests=len(outcomes))}
        for then, now, outcome in zip(before["classes"], scores["classes"], outcomes, strict=True)
    ]
    overall = change(np.concatenate([was for was, _ in outcomes]), np.concatenate([now for _, now in outcomes]), 1)
    overall["regression"] |= any(entry["regression"] for entry in classes)
    return {"accuracy_before": before["accuracy"], **overall, "classes": classes}

"""`evaluate`: a model's scores on labelled rows, and what changed from an older model."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from ..errors import TextClfError
from ..files import StrPath, write_text
from ..labelling import reading_for
from ..log import listed, logger
from ..runtime.classifier import TextClassifier, as_classifier
from ..tables.examples import Examples, load_examples
from ..tables.label_cells import label_key
from ..tables.options import ReadOptions
from ..tables.sources import Source
from .metrics import Scores, labels_of, predictions_from, probabilities_of, score_predictions, score_probabilities
from .seen_rows import SeenRows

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
    known, reading = labels_of(classifier), reading_for(classifier, ReadOptions(**read_options))
    rows = load_examples(data, reading, known=known, default_split="test")
    seen = SeenRows.of(classifier) | SeenRows.of(older)
    seen.say_if_partial()
    seen_rows = int(seen.among(rows).sum())
    if not keep_seen:
        rows = seen.left_out_of(rows, ", or pass --keep-seen")
    elif seen_rows:
        logger.warning(f"{seen_rows:,} of {len(rows):,} rows are training rows, so the score is too high.")
    if unknown := list(rows.labels.names[len(known.names) :]):
        if not rows.counts()[: len(known.names)].any():
            raise TextClfError(
                f"The data's labels ({listed(unknown)}) are not the model's ({listed(classifier.labels)}). "
                "Check --label-column."
            )
        logger.warning(f"The model has no label {listed(unknown)}, so those rows count as mistakes.")
    probabilities = probabilities_of(classifier, rows)
    scores = score_probabilities(probabilities, rows, classifier.decisions) | {"seen_rows": seen_rows}
    if older is not None:
        scores["against"] = _changes(older, rows, predictions_from(probabilities, rows, classifier.decisions), scores)
    if report is not None:
        from .report import report_html

        write_text(
            path := Path(report).expanduser() / "report.html", report_html(classifier, rows, probabilities, scores)
        )
        logger.info(f"Wrote {path}.")
    return scores


def _changes(older: TextClassifier, rows: Examples, new: NDArray[Any], scores: Scores) -> Scores:
    """McNemar's exact test on the rows that one model gets right and the other wrong: overall, and class by class."""
    if older.decisions.multi_label != (rows.labels.kind == "multi"):
        raise TextClfError("A multi-label model cannot be compared with one that gives a single label.")
    ids = {label_key(name): index for index, name in enumerate(rows.labels.names)}
    columns = np.array([ids.get(label_key(name), -1) for name in older.labels])  # -1: a label that has since gone
    probabilities = probabilities_of(older, rows)
    if older.decisions.multi_label:
        old = np.zeros_like(new)
        old[:, columns[columns >= 0]] = older.decisions.tags(probabilities)[:, columns >= 0]
        outcomes = [(old[:, tag] == truth, new[:, tag] == truth) for tag, truth in enumerate(rows.targets.T)]
    else:
        old = columns[probabilities.argmax(axis=1)]
        outcomes = [
            (old[rows.targets == label] == label, new[rows.targets == label] == label) for label in ids.values()
        ]
    before = score_predictions(old, rows)

    def change(was_right: NDArray[np.bool_], is_right: NDArray[np.bool_], tests: int) -> Scores:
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

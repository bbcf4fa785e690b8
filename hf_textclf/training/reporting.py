"""The record that a training run saves with its model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..evaluation import baselines
from ..evaluation.metrics import probabilities_of, score_predictions, score_probabilities
from ..runtime.classifier import TextClassifier
from ..tables.examples import Examples
from ..vocabulary.scripts import JAPANESE, LATIN, script_shares
from .calibration import cross_check_threshold
from .fitting import Fitted
from .options import SOURCE_OPTIONS, TrainingOptions


def training_report(
    fitted: Fitted, rows: Examples, held_out: Any, unseen: Any, test_rows: Examples | None, options: TrainingOptions
) -> dict[str, Any]:
    """What the closing summary, the card and the demo show. It holds no text of the data's and no path."""
    classifier = TextClassifier(fitted.checkpoint)
    if test_rows is None:
        seen, scored = rows.select(~held_out), rows.select(held_out & unseen)
        probabilities = fitted.validation_probabilities[unseen[held_out]]
    else:
        seen, scored, probabilities = rows, test_rows, probabilities_of(classifier, test_rows)
    answered = None
    if options.target_precision and test_rows is None:
        right = probabilities.argmax(1) == scored.targets
        answered = cross_check_threshold(probabilities.max(1), right, options.target_precision)
    rivals = [
        ("majority class", baselines.majority_predictions(seen, scored)),
        baselines.tfidf_predictions(seen, scored),
    ]
    public_options = asdict(options)
    for name in SOURCE_OPTIONS:
        if public_options[name] not in (None, "auto", "none") and Path(public_options[name]).exists():
            public_options[name] = "a local file or folder"
    scripts = script_shares(rows.sample(2000).texts())
    return {
        "rows": len(rows),
        **asdict(rows.layout),
        "languages": [
            code for code, script, least in (("ja", JAPANESE, 0), ("en", LATIN, 0.3)) if scripts.get(script, 0) > least
        ],
        "options": public_options,
        "table": fitted.table,
        "history": fitted.history,
        "split": "validation" if test_rows is None else "test",
        "scores": score_probabilities(probabilities, scored, classifier.decisions, answered),
        "baselines": {name: score_predictions(found, scored, details=False) for name, found in rivals},
    }

"""The scores that a training run saves with its model."""

from dataclasses import replace

from ..evaluation import baselines
from ..evaluation.metrics import probabilities_of, score_predictions, score_probabilities
from ..runtime.classifier import TextClassifier
from ..spec.report import Report
from ..spec.thresholds import cross_check_threshold
from ..tables.examples import Examples
from ..training.fitting import Fitted, Job
from ..vocabulary.scripts import JAPANESE, LATIN, script_shares


def training_report(job: Job, fitted: Fitted, test_rows: Examples | None) -> Report:
    rows, labels, precision, answered = job.examples, fitted.checkpoint.labels, job.options.target_precision, None
    if test_rows is None:
        seen, scored = rows.select(~job.held_out), rows.select(job.held_out).select(job.scored)
        probabilities = fitted.validation_probabilities[job.scored]
        if precision:
            answered = cross_check_threshold(*labels.outcomes(probabilities, scored.targets), precision)
    else:
        seen, scored = rows, test_rows
        probabilities = probabilities_of(TextClassifier(fitted.checkpoint), test_rows)
    rivals = [
        ("majority class", baselines.majority_predictions(seen, scored)),
        baselines.tfidf_predictions(seen, scored),
    ]
    scripts = script_shares(rows.sample(2000).texts())
    return replace(
        fitted.checkpoint.report,
        rows=len(rows),
        layout=rows.layout,
        languages=[
            code for code, script, least in (("ja", JAPANESE, 0), ("en", LATIN, 0.3)) if scripts.get(script, 0) > least
        ],
        split="validation" if test_rows is None else "test",
        scores=score_probabilities(probabilities, scored, labels, answered),
        baselines={name: score_predictions(found, scored, details=False) for name, found in rivals},
    )

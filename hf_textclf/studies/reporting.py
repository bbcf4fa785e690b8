"""The scores that a training run saves with its model."""

from dataclasses import replace

import numpy as np

from ..evaluation import baselines
from ..evaluation.metrics import answers_of, interval, score_answers, score_predictions
from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier
from ..spec.labels import UNSURE
from ..spec.report import Report, Scores
from ..spec.thresholds import cross_check_threshold
from ..tables.examples import Examples
from ..training.job import Fitted, Job
from ..vocabulary.scripts import JAPANESE, LATIN, script_shares

# Folds share their training rows, so their mistakes go together: over repeated samples, a cross-validated accuracy
# varies 1.5 times as much as a count of independent rows would.
_WORTH_OF_A_ROW = 1 / 1.5


def scored_answers(job: Job, fitted: Fitted, test_rows: Examples | None) -> tuple[Examples, Answers]:
    """The rows that a run is judged on, answered by a model that had not seen them."""
    if test_rows is not None:
        return test_rows, answers_of(TextClassifier(fitted.checkpoint), test_rows)
    rows, labels = job.validation.select(job.scored), fitted.checkpoint.labels
    probabilities = fitted.validation_probabilities[job.scored]
    best = probabilities.argmax(axis=1)
    if precision := job.options.target_precision:
        answered = cross_check_threshold(*labels.outcomes(probabilities, rows.targets), precision)
        best[~answered | (fitted.validation_familiarity[job.scored] < (labels.unfamiliar_below or 0))] = UNSURE
    return rows, Answers(labels, probabilities, best)


def _cross_validated_interval(scores: Scores, job: Job) -> list[float]:
    rows = round(scores["rows"] * _WORTH_OF_A_ROW)
    low, high = interval(round(scores["accuracy"] * rows), rows)
    # The saved model has learned more rows than any fold. At best, errors fall with the root of their number.
    return [low, 1 - (1 - high) * (1 - 1 / len(job.folds)) ** 0.5 if job.options.refit else high]


def training_report(job: Job, fitted: Fitted, scored: Examples, answers: Answers, *, on_test: bool) -> Report:
    rows, scores = job.examples, score_answers(answers, scored)
    if not on_test:
        if job.cross_validates:
            scores["accuracy_interval"] = _cross_validated_interval(scores, job)
        unseen = True if job.unseen is None else job.unseen
        splits = [(rows.select(~fold), rows.select(fold & unseen)) for fold in job.folds if (fold & unseen).any()]
    else:
        splits = [(rows, scored)]
    names, tfidf = zip(*(baselines.tfidf_predictions(*split) for split in splits), strict=True)
    rivals = {"majority class": [baselines.majority_predictions(*split) for split in splits], names[0]: tfidf}
    scripts = script_shares(rows.sample(2000).texts())
    return replace(
        fitted.checkpoint.report,
        rows=len(rows),
        layout=rows.layout,
        languages=[
            code for code, script, least in (("ja", JAPANESE, 0), ("en", LATIN, 0.3)) if scripts.get(script, 0) > least
        ],
        split="test" if on_test else "validation",
        scores=scores,
        baselines={
            name: score_predictions(np.concatenate(found), scored, details=False) for name, found in rivals.items()
        },
    )

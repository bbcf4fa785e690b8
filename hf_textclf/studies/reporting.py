"""The scores that a training run saves with its model."""

from dataclasses import replace

import numpy as np

from ..evaluation import baselines
from ..evaluation.metrics import answers_of, score_answers, score_predictions
from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier
from ..spec.labels import UNSURE
from ..spec.report import Report, Scores
from ..spec.thresholds import cross_check_threshold
from ..tables.examples import Examples
from ..training.job import Fitted, Job
from ..vocabulary.scripts import JAPANESE, LATIN, script_shares


def training_report(job: Job, fitted: Fitted, test_rows: Examples | None) -> Report:
    rows = job.examples
    if test_rows is None:
        scored, scores = job.validation.select(job.scored), _validation_scores(job, fitted)
        unseen = True if job.unseen is None else job.unseen
        splits = [(rows.select(~fold), rows.select(fold & unseen)) for fold in job.folds if (fold & unseen).any()]
    else:
        scored, splits = test_rows, [(rows, test_rows)]
        scores = score_answers(answers_of(TextClassifier(fitted.checkpoint), test_rows), test_rows)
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
        split="validation" if test_rows is None else "test",
        scores=scores,
        baselines={
            name: score_predictions(np.concatenate(found), scored, details=False) for name, found in rivals.items()
        },
    )


def _validation_scores(job: Job, fitted: Fitted) -> Scores:
    rows, labels = job.validation.select(job.scored), fitted.checkpoint.labels
    probabilities = fitted.validation_probabilities[job.scored]
    best = probabilities.argmax(axis=1)
    if precision := job.options.target_precision:
        answered = cross_check_threshold(*labels.outcomes(probabilities, rows.targets), precision)
        best[~answered | (fitted.validation_familiarity[job.scored] < (labels.unfamiliar_below or 0))] = UNSURE
    return score_answers(Answers(labels, probabilities, best), rows)

"""Presets and option sets side by side, on the same splits."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from ..evaluation import charts
from ..evaluation.baselines import tfidf_predictions
from ..evaluation.metrics import answers_of, predictions_from, score_predictions
from ..runtime.classifier import TextClassifier
from ..spec.errors import TextClfError
from ..spec.options import TrainingOptions, resolve_options
from ..spec.read_options import ReadOptions
from ..storage.saving import CODE_FILES
from ..support.files import StrPath
from ..support.keywords import take
from ..support.log import logger, silenced
from ..tables.examples import Examples
from ..tables.sources import Source
from ..tables.splits import fold_numbers, hold_out
from ..training.fitting import fit
from ..training.job import Fitted, Job
from .loading import load_training_examples, load_unseen_test_examples

Result = dict[str, Any]

_STUDIED_WIDTHS = ((2,), (3,), (4,), (5,), (6,), (3, 4), (3, 4, 5))
_STUDIED_SHARES = (0.05, 0.1, 0.25, 0.5, 1.0)
_CARD_BYTES = 30_000  # with its picture, the report and the configs
_METRICS = ("accuracy", "macro_f1", "weighted_f1")


def compare(
    data: Source,
    *,
    presets: Sequence[str] = (),
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    study: str | None = None,
    test: Source = None,
    folds: int | None = None,
    test_share: float = 0.2,
    seeds: int = 1,
    chart: StrPath | None = None,
    **options: Any,
) -> list[Result]:
    """Train each preset ("default" is one too) and each named set of options, beside TF-IDF. One result for each.

    They are scored on `test`, else by `folds`-fold cross-validation, else on a random `test_share` of the rows for
    each seed. `options` apply to all. `study="widths"` runs seven CNNs of different widths, and `study="sizes"`
    repeats the comparison on growing shares of the training rows.
    """
    if study not in (None, "widths", "sizes") or seeds < 1 or not 0 < test_share < 1:
        raise TextClfError("Expected the study widths or sizes, at least 1 seed, and a test share between 0 and 1.")
    if test is not None and folds:
        raise TextClfError("Give either --test or --folds.")
    if chart is not None:
        charts.check_chart_path(chart)
    reading = take(ReadOptions, options)
    named = {name: {"preset": None if name == "default" else name} for name in presets} | dict(variants or {})
    if study == "widths":
        base = next(iter(named.values()), {"preset": "rating-cnn"})
        named = {"widths " + "+".join(map(str, widths)): {**base, "kernel_sizes": widths} for widths in _STUDIED_WIDTHS}
    named = named or {"default": {}}
    first_seed = options.pop("seed", None) or 0
    for own in named.values():
        resolve_options({**options, **own})  # a bad option should not wait for its turn
    examples = load_training_examples(data, reading)
    test_rows = None if test is None else load_unseen_test_examples(data, test, reading, examples)

    runs: dict[tuple[str, float], list[Result]] = {}
    for seed in range(first_seed, first_seed + seeds):
        for whole, scored in _splits(examples, test_rows, folds, test_share, seed):
            for share in _STUDIED_SHARES if study == "sizes" else (1.0,):
                if share < 1 and share * len(whole) < 4 * len(whole.labels.names):
                    continue
                training = whole if share == 1 else whole.select(hold_out(whole, share, seed))
                for name, own in named.items():
                    run = _run(training, scored, resolve_options({**options, "seed": seed, **own}))
                    runs.setdefault((name, share), []).append(run)
                    logger.info(
                        f"{name}: accuracy {run['accuracy']:.3f} from {len(training):,} rows in {run['seconds']:.0f} s"
                    )
                runs.setdefault(("TF-IDF + SVM", share), []).append(_baseline_run(training, scored))
    results = [_summary(name, found) for (name, _), found in runs.items()]
    if chart is not None:
        charts.save(charts.accuracy_by_size(results) if study == "sizes" else charts.accuracy_by_epoch(results), chart)
    return results


def trial(job: Job) -> tuple[Fitted, Result]:
    """One quiet run that saves nothing: the model, with its training time and the size it would have."""
    start = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder, silenced():
        fitted = fit(job, Path(folder))
    checkpoint = fitted.checkpoint
    size = sum(tensor.nbytes for tensor in checkpoint.tensors.values()) + len(checkpoint.tokenizer_json.encode())
    size += sum(path.stat().st_size for path in CODE_FILES.values()) + _CARD_BYTES + job.examples.groups.nbytes
    return fitted, {
        "seconds": time.perf_counter() - start,
        "megabytes": size / 1e6,
        "history": checkpoint.report.history,
    }


def _splits(
    examples: Examples, test_rows: Examples | None, folds: int | None, share: float, seed: int
) -> Iterator[tuple[Examples, Examples]]:
    if test_rows is not None:
        yield examples, test_rows
        return
    masks = (
        [hold_out(examples, share, seed)]
        if folds is None
        else fold_numbers(examples, folds, seed) == np.arange(folds)[:, None]
    )
    for mask in masks:
        yield examples.select(~mask), examples.select(mask)


def _run(training: Examples, scored: Examples, options: TrainingOptions) -> Result:
    fitted, cost = trial(Job.of(training, options.for_rows(len(training))))
    classifier = TextClassifier(fitted.checkpoint)
    probabilities = answers_of(classifier, scored).probabilities
    scores = score_predictions(predictions_from(probabilities, scored, fitted.checkpoint.labels), scored)
    return dict(scores) | cost | {"training_rows": len(training)}


def _baseline_run(training: Examples, scored: Examples) -> Result:
    start = time.perf_counter()
    _, predictions = tfidf_predictions(training, scored)
    cost: Result = {
        "seconds": time.perf_counter() - start,
        "megabytes": None,
        "history": [],
        "training_rows": len(training),
    }
    return dict(score_predictions(predictions, scored)) | cost


def _summary(name: str, runs: list[Result]) -> Result:
    """Means, with a 95% interval: Student's over the runs, or Wilson's over the rows of a single run."""
    result: Result = {
        "name": name,
        "runs": len(runs),
        "training_rows": round(np.mean([run["training_rows"] for run in runs])),
    }
    result |= {key: float(np.mean([run[key] for run in runs])) for key in (*_METRICS, "seconds")}
    result["megabytes"], result["accuracy_interval"] = runs[0]["megabytes"], runs[0]["accuracy_interval"]
    if len(set(accuracies := [run["accuracy"] for run in runs])) > 1:
        error = stats.sem(accuracies)
        result["accuracy_interval"] = np.clip(
            stats.t.interval(0.95, len(runs) - 1, result["accuracy"], error), 0, 1
        ).tolist()
    epochs = [[entry for entry in epoch if entry] for epoch in zip_longest(*(run["history"] for run in runs))]
    result["history"] = [{key: float(np.mean([entry[key] for entry in epoch])) for key in epoch[0]} for epoch in epochs]
    return result

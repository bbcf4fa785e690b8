"""`train`: from the user's data to a saved, scored model."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..evaluation.seen_rows import are_seen
from ..hub.card import card_files
from ..hub.destination import Destination
from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier, as_classifier
from ..spec import score_tables
from ..spec.errors import TextClfError
from ..spec.options import ARCHITECTURES, TrainingOptions, flag, resolve_options
from ..spec.read_options import ReadOptions
from ..storage import output_folder
from ..storage.seen_rows import SeenRows
from ..support.files import StrPath
from ..support.keywords import called_like, take
from ..support.log import logger, results, silenced
from ..tables.examples import Examples
from ..tables.sources import Source, is_hub_id
from ..training.continuing import continued_job
from ..training.fitting import fit
from ..training.job import Job
from ..training.trainer import Watchers, is_writer, wait_for_writer
from .loading import load_training_examples, load_unlabelled_texts, load_unseen_test_examples, load_validation_examples
from .reporting import scored_answers, training_report

# What a saved model has settled, when training goes on from it.
_SETTLED = {field.name for field in fields(TrainingOptions) if field.metadata["group"] in ("input", "network")}
_SETTLED = _SETTLED - {"min_rows", "max_length"} | {"architecture", "preset", "embeddings", "dropout", "token_dropout"}


@dataclass(frozen=True, kw_only=True)
class _RunOptions:
    """What `train` takes beyond the options of reading and of the recipe."""

    validation: Source = None
    test: Source = None
    unlabelled: Source = None
    from_model: TextClassifier | StrPath | None = None
    resume: bool = False
    report: StrPath | None = None
    examples: Sequence[str] = ()
    push_to_hub: str | None = None
    public: bool = False
    callbacks: Sequence[Any] = ()
    report_to: str | Sequence[str] = ()
    options: TrainingOptions | None = None


@dataclass(frozen=True)
class _TrainCall(ReadOptions, TrainingOptions, _RunOptions):
    data: Source
    output_dir: StrPath


@dataclass(frozen=True)
class Trained:
    classifier: TextClassifier
    scored: Examples
    answers: Answers  # to those rows, from a model that had not seen them


@called_like(_TrainCall)
def train(data: Source, output_dir: StrPath, **keywords: Any) -> TextClassifier:
    """Train a classifier, save it in `output_dir` and return it. The scores and the history are in its `report`.

    `data`, `validation`, `test` and `unlabelled` are each a path, a Hub dataset id, a `Dataset` or a DataFrame.
    `report` is a folder for a report.html.
    `examples` are texts for the model card and the demo. `callbacks` and `report_to` are as for `Trainer`. The other
    keywords are the command's options, with underscores; they override those in `options`.
    """
    return run_training(data, output_dir, keywords).classifier


def run_training(data: Source, output_dir: StrPath, keywords: dict[str, Any], *, is_kept: bool = True) -> Trained:
    keywords = dict(keywords)
    run, reading = take(_RunOptions, keywords), take(ReadOptions, keywords)
    given = (run.options.changed() if run.options else {}) | keywords
    start = None if run.from_model is None else as_classifier(run.from_model)
    options = resolve_options(given) if start is None else _continued_options(start, given)
    if run.unlabelled is not None and not options.teacher and options.embeddings == "none":
        raise TextClfError("--unlabelled needs a --teacher to label the texts, or an encoder as --embeddings.")
    if run.push_to_hub:
        Destination(run.push_to_hub, public=run.public)  # refuses before the training, not after
    folder = Path(output_dir).expanduser()
    with output_folder.claim(folder) if is_writer() else silenced():
        job, test_rows = _prepare(data, run, reading, options, start)
        job = replace(job, watchers=Watchers(None, run.callbacks, run.report_to, folder / "runs"))
        trained = train_and_save(job, test_rows, folder, data, resume=run.resume, examples=list(run.examples))
    if is_writer():
        if is_kept:
            logger.info(f"Saved to {folder}.\n")
        results.info(score_tables.closing_summary(trained.classifier.checkpoint.report))
        if run.report is not None:
            from ..evaluation.report import write_report

            scores = trained.classifier.checkpoint.report.scores or {}
            write_report(run.report, trained.classifier, trained.scored, trained.answers.probabilities, scores)
        if run.push_to_hub:
            logger.info(f"Pushed to {trained.classifier.push_to_hub(run.push_to_hub, public=run.public)}")
    return trained


def _prepare(
    data: Source, run: _RunOptions, reading: ReadOptions, options: TrainingOptions, start: TextClassifier | None
) -> tuple[Job, Examples | None]:
    """The job, and the test rows if there are any."""
    seen = start.checkpoint.seen if start else SeenRows()
    reading = replace(reading, earlier=start.checkpoint.report.layout) if start else reading
    rows = given = load_training_examples(data, reading, start.checkpoint.labels if start else None)
    unseen = ~are_seen(rows, seen)
    if run.validation is not None:  # rows that the user set aside are learned only if the user says so
        if (options.validation_folds or 1) > 1:
            raise TextClfError("Give either validation rows or --validation-folds.")
        rows = rows.followed_by(load_validation_examples(run.validation, reading, rows, seen))
        options = replace(options, refit=bool(options.refit), validation_folds=1)
    test_rows, options = load_unseen_test_examples(data, run.test, reading, rows, seen), options.for_rows(len(given))
    if run.validation is not None:
        job = Job(rows, [np.arange(len(rows)) >= len(given)], options, start, keeps_validation_apart=not options.refit)
    elif start is None or unseen.all():
        job = Job.of(rows, options, start=start)
    else:
        job = continued_job(rows, unseen, options, start, has_test=test_rows is not None)
    return replace(
        job, unlabelled=load_unlabelled_texts(run.unlabelled, reading, given, options, rows, test_rows)
    ), test_rows


def train_and_save(
    job: Job, test_rows: Examples | None, folder: Path, data: Source, *, resume: bool = False, **recorded: Any
) -> Trained:
    """The caller has claimed `folder`. `recorded` are further fields of the report."""
    job.examples.labels.check_precision(job.options.target_precision)
    work, earlier = folder / output_folder.WORK, job.start.checkpoint if job.start else None
    identity = fingerprint(job.examples, job.options, job.unlabelled, earlier and earlier.report.card_sha256)
    with output_folder.workspace(folder, identity, resume=resume) if is_writer() else nullcontext():
        wait_for_writer(job.options, work)  # no process may look into the workspace before it has been cleared
        fitted = fit(job, work)
        scored, answers = scored_answers(job, fitted, test_rows)
        if not is_writer():
            return Trained(TextClassifier(fitted.checkpoint), scored, answers)
        report = training_report(job, fitted, scored, answers, on_test=test_rows is not None)
        report = replace(report, dataset=data if is_hub_id(data) else None, **recorded)
        learned = job.examples.select(~job.folds[0]) if job.keeps_validation_apart else job.examples
        seen = SeenRows(learned.groups) | (earlier.seen if earlier else SeenRows())
        checkpoint = replace(fitted.checkpoint, report=report, seen=seen)
        output_folder.install(checkpoint, card_files(checkpoint), folder)
    return Trained(TextClassifier.from_pretrained(folder), scored, answers)


def fingerprint(rows: Examples, *settings: Any) -> str:
    """Equal for two runs only if one may carry on from the other."""
    return hashlib.sha256(
        rows.groups.tobytes() + rows.targets.tobytes() + repr((rows.labels, settings)).encode()
    ).hexdigest()


def _continued_options(start: TextClassifier, given: dict[str, Any]) -> TrainingOptions:
    earlier = start.checkpoint.report.options or TrainingOptions()
    saved = {name: getattr(earlier, name) for name in _SETTLED}
    saved["kernel_sizes"] = tuple(getattr(start.checkpoint.network, "kernel_sizes", ())) or saved["kernel_sizes"]
    saved["architecture"] = next(key for key, kind in ARCHITECTURES.items() if type(start.checkpoint.network) is kind)
    if changed := [name for name in given if name in _SETTLED and given[name] not in (None, saved.get(name))]:
        raise TextClfError(f"{flag(changed[0])} cannot change with --from: the saved model has settled it.")
    free = {name: value for name, value in given.items() if name not in _SETTLED and value is not None}
    kept = {name: getattr(earlier, name) for name in ("target_precision", "max_length")}
    return replace(resolve_options(kept | free), **saved)

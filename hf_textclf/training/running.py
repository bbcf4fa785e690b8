"""`train`: from the user's data to a saved, scored model."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..errors import TextClfError
from ..evaluation import tables
from ..evaluation.metrics import labels_of
from ..evaluation.seen_rows import SeenRows
from ..files import StrPath
from ..hub.pushing import check_destination
from ..labelling import reading_for
from ..log import logger, results, silenced
from ..runtime.classifier import TextClassifier, as_classifier
from ..tables.examples import Examples
from ..tables.sources import Source, is_hub_id
from ..tables.splits import hold_out
from . import output_folder
from .continuing import hold_out_unseen
from .fitting import fit
from .loading import load_training_examples, load_unlabelled_texts, load_unseen_test_examples, split_options
from .options import TrainingOptions, flag, resolve_options
from .reporting import training_report
from .trainer import is_writer, wait_for_writer

# What a saved model has settled, when training goes on from it.
_SETTLED = {field.name for field in fields(TrainingOptions) if field.metadata["group"] in ("input", "network")}
_SETTLED = _SETTLED - {"min_rows", "max_length"} | {"architecture", "preset", "embeddings", "dropout", "token_dropout"}


def train(
    data: Source,
    output_dir: StrPath,
    *,
    test: Source = None,
    unlabelled: Source = None,
    from_model: TextClassifier | StrPath | None = None,
    resume: bool = False,
    examples: Sequence[str] = (),
    push_to_hub: str | None = None,
    public: bool = False,
    **options: Any,
) -> TextClassifier:
    """Train a classifier, save it in `output_dir` and return it.

    `data`, `test` and `unlabelled` are each a path, a Hub dataset id, a `Dataset` or a DataFrame. `options` are the
    fields of `TrainingOptions` and `ReadOptions`: the command's options, with underscores. `examples` are texts for
    the model card and the demo. The scores and the history are in the returned classifier's `report`.
    """
    reading, given = split_options(options)
    start = None if from_model is None else as_classifier(from_model)
    chosen = resolve_options(given) if start is None else _continued_options(start, given)
    if unlabelled is not None and not chosen.teacher:
        raise TextClfError("--unlabelled needs a --teacher to label the texts.")
    if push_to_hub:
        check_destination(push_to_hub, public=public)
    folder = Path(output_dir).expanduser()
    with output_folder.claim(folder) if is_writer() else silenced():
        reading = reading_for(start, reading) if start else reading
        rows = load_training_examples(data, reading, labels_of(start) if start else None)
        test_rows = load_unseen_test_examples(data, test, reading, rows, SeenRows.of(start))
        classifier = train_and_save(
            rows,
            test_rows,
            chosen.for_rows(len(rows)),
            folder,
            start=start,
            unlabelled=[] if unlabelled is None else load_unlabelled_texts(unlabelled, reading, rows, test_rows),
            resume=resume,
            extras={"dataset": data, "examples": list(examples)},
        )
    if push_to_hub and is_writer():
        logger.info(f"Pushed to {classifier.push_to_hub(push_to_hub, public=public)}")
    return classifier


def train_and_save(
    rows: Examples,
    test_rows: Examples | None,
    options: TrainingOptions,
    folder: Path,
    *,
    extras: Mapping[str, Any],
    start: TextClassifier | None = None,
    unlabelled: Sequence[str] = (),
    resume: bool = False,
) -> TextClassifier:
    """The caller has claimed `folder`. `extras` go into the report; a `dataset` only if it is a Hub id."""
    if options.target_precision and rows.labels.kind == "multi":
        raise TextClfError("--target-precision is for one label a row. Tags get cut-offs of their own.")
    seen, work = SeenRows.of(start), folder / output_folder.WORK
    seen.say_if_partial()
    unseen = ~seen.among(rows)
    if unseen.all():
        held_out = hold_out(rows, options.validation_share or 0, options.seed)
    else:
        held_out = hold_out_unseen(rows, unseen, options, has_test=test_rows is not None)
    identity = fingerprint(rows, options, len(unlabelled), start and start.report.get("card_sha256"))
    with output_folder.workspace(folder, identity, resume=resume) if is_writer() else nullcontext():
        wait_for_writer(options, work)  # no process may look into the workspace before it has been cleared
        fitted = fit(rows, held_out, options, work, start=start, unseen=unseen, unlabelled=unlabelled)
        if not is_writer():
            return TextClassifier(fitted.checkpoint)
        report = training_report(fitted, rows, held_out, unseen, test_rows, options) | dict(extras)
        report["dataset"] = report["dataset"] if is_hub_id(report["dataset"]) else None
        output_folder.install(replace(fitted.checkpoint, report=report), seen | SeenRows(rows.groups), folder)
    logger.info(f"Saved to {folder}.\n")
    results.info(tables.closing_summary(report))
    return TextClassifier.from_pretrained(folder)


def fingerprint(rows: Examples, *settings: Any) -> str:
    """Equal for two runs only if one may carry on from the other."""
    return hashlib.sha256(
        rows.groups.tobytes() + rows.targets.tobytes() + repr((rows.labels, settings)).encode()
    ).hexdigest()


def _continued_options(start: TextClassifier, given: dict[str, Any]) -> TrainingOptions:
    earlier = start.report.get("options", {})
    saved: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in earlier.items() if name in _SETTLED
    }
    saved["architecture"] = start.checkpoint.config["model_type"].removeprefix("text-")
    if changed := [name for name in given if name in _SETTLED and given[name] not in (None, saved.get(name))]:
        raise TextClfError(f"{flag(changed[0])} cannot change with --from: the saved model has settled it.")
    free = {name: value for name, value in given.items() if name not in _SETTLED and value is not None}
    kept = {name: earlier.get(name) for name in ("target_precision", "max_length")}
    return replace(resolve_options(kept | free), **saved)

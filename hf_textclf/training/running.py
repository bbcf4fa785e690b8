"""`train`: from the user's data to a saved, scored model."""

import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data.examples import Examples, NoLabelledRowsError, load_examples, load_texts, text_group
from ..data.labels import LabelSet
from ..data.scripts import JAPANESE, LATIN, script_shares
from ..data.sources import ReadOptions, Source, is_hub_id, splits_of
from ..data.splits import hold_out
from ..errors import TextClfError
from ..evaluation import baselines, tables
from ..evaluation.metrics import score_predictions, score_probabilities
from ..files import StrPath
from ..hub.pushing import check_destination
from ..log import listed, logger, silenced
from ..runtime.classifier import TextClassifier, as_classifier
from . import output_folder
from .calibration import cross_check_threshold
from .fitting import Fitted, fit
from .options import TrainingOptions, flag, resolve_options
from .trainer import is_writer

_MOST_UNLABELLED = 500_000
_SOURCE_OPTIONS = ("embeddings", "char_embeddings", "teacher")


def split_options(options: dict[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """Keywords for reading the data, and the rest."""
    names = {field.name for field in fields(ReadOptions)}
    return ReadOptions(**{k: v for k, v in options.items() if k in names}), {k: v for k, v in options.items() if k not in names}


def load_training_examples(data: Source, reading: ReadOptions, **how: Any) -> Examples:
    examples = load_examples(data, reading, **how)
    names, counts = examples.labels.names, examples.counts()
    if len(names) < 2:
        found = f"only one class, {names[0]!r}" if names else "no labels"
        raise TextClfError(f"The data has {found}. Training needs at least two classes.")
    if rare := [f"{name!r} ({count})" for name, count in zip(names, counts, strict=True) if 0 < count < 4]:
        logger.warning(f"Too few rows to learn and check these classes well: {listed(rare)}.")
    if examples.labels.kind == "ordered":
        logger.info("The labels are taken as ordered ratings. If they are only codes, pass --no-ordered.")
    return examples


def load_test_examples(data: Source, test: Source, reading: ReadOptions, examples: Examples) -> Examples | None:
    """The rows of `test`, or else the data's own test split if it has one with labels."""
    source = test if test is not None else None if reading.split == "test" else splits_of(data, reading).get("test")
    if source is None:
        return None
    try:
        how = {"known": examples.labels, "trained_on": examples.text_columns, "default_split": "test"}
        return load_examples(source, replace(reading, split=None, sheet=None, encoding=None), **how)
    except NoLabelledRowsError:
        if test is not None:
            raise
        return None


def train(
    data: Source,
    output_dir: StrPath,
    *,
    test: Source = None,
    multi_label: bool | None = None,
    ordered: bool | None = None,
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

    with ExitStack() as stack:
        stack.enter_context(output_folder.claim(folder) if is_writer() else silenced())
        known = start and LabelSet(tuple(start.labels), start.checkpoint.config["label_kind"])
        rows = load_training_examples(data, reading, multi_label=multi_label, ordered=ordered, known=known)
        test_rows = load_test_examples(data, test, reading, rows)
        if chosen.target_precision and rows.labels.kind == "multi":
            raise TextClfError("--target-precision is for one label a row. Tags get cut-offs of their own.")
        chosen = chosen.for_rows(len(rows))
        held_out = hold_out(rows, chosen.validation_share or 0, chosen.seed)
        extra = [] if unlabelled is None else _unlabelled_texts(unlabelled, rows, test_rows)

        work = folder / output_folder.WORK
        if is_writer():
            stack.enter_context(output_folder.workspace(folder, _fingerprint(rows, chosen, extra), resume=resume))
        _meet_other_processes(chosen)
        fitted = fit(rows, held_out, chosen, work, start=start, unlabelled=extra)
        if not is_writer():
            return TextClassifier(fitted.checkpoint)
        report = _report(fitted, rows, held_out, test_rows, chosen)
        report |= {"dataset": data if is_hub_id(data) else None, "examples": list(examples)}
        output_folder.install(replace(fitted.checkpoint, report=report), folder)
        classifier = TextClassifier.from_pretrained(folder)
    logger.info(f"\n{tables.closing_summary(report)}\nSaved to {output_dir}.")
    if push_to_hub:
        logger.info(f"Pushed to {classifier.push_to_hub(push_to_hub, public=public)}")
    return classifier


def _meet_other_processes(options: TrainingOptions) -> None:
    """Under torchrun, no process may look into the workspace before the writer has cleared it."""
    from .trainer import training_arguments, world_size

    if world_size() > 1:
        with tempfile.TemporaryDirectory() as folder:
            training_arguments(Path(folder), options, batch_size=1).distributed_state.wait_for_everyone()


def _continued_options(start: TextClassifier, given: dict[str, Any]) -> TrainingOptions:
    """The network and its inputs are the saved model's."""
    fixed = [
        field.name
        for field in fields(TrainingOptions)
        if field.metadata["group"] in ("input", "network") or field.name in ("architecture", "preset", "embeddings", "dropout", "token_dropout")
        if field.name not in ("min_rows", "max_length")
    ]
    saved = {name: value for name, value in start.report.get("options", {}).items() if name in fixed}
    saved["architecture"] = start.checkpoint.config["model_type"].removeprefix("text-")
    if changed := [name for name in fixed if given.get(name) not in (None, saved.get(name))]:
        raise TextClfError(f"{flag(changed[0])} cannot change with --from: the saved model has settled it.")
    inherited = {"target_precision": start.report.get("options", {}).get("target_precision")}
    free = resolve_options(inherited | {k: v for k, v in given.items() if k not in fixed and v is not None})
    return replace(free, **saved)


def _unlabelled_texts(source: Source, rows: Examples, test_rows: Examples | None) -> list[str]:
    hidden, texts = set() if test_rows is None else set(test_rows.groups.tolist()), []
    for batch in load_texts(source, ReadOptions(), rows.text_columns):
        texts += [text for text in batch if text_group(text) not in hidden]
        if len(texts) > _MOST_UNLABELLED:
            logger.info(f"Using the first {_MOST_UNLABELLED:,} unlabelled texts.")
            break
    return texts[:_MOST_UNLABELLED]


def _fingerprint(rows: Examples, options: TrainingOptions, unlabelled: list[str]) -> str:
    described = repr((rows.labels, options, len(unlabelled))).encode()
    return hashlib.sha256(rows.groups.tobytes() + rows.targets.tobytes() + described).hexdigest()


def _report(
    fitted: Fitted, rows: Examples, held_out: Any, test_rows: Examples | None, options: TrainingOptions
) -> dict[str, Any]:
    """What the closing summary, the card and the demo show. It holds no text of the data's and no path."""
    classifier = TextClassifier(fitted.checkpoint)
    if test_rows is None:
        seen, scored, probabilities = rows.select(~held_out), rows.select(held_out), fitted.validation_probabilities
    else:
        seen, scored = rows, test_rows
        probabilities = np.concatenate([classifier.predict_proba(batch) for batch in scored.batches()])
    answered = None
    if options.target_precision and test_rows is None:
        right = probabilities.argmax(1) == scored.targets
        answered = cross_check_threshold(probabilities.max(1), right, options.target_precision)
    rivals = [("majority class", baselines.majority_predictions(seen, scored)), baselines.tfidf_predictions(seen, scored)]
    public_options = asdict(options) | {
        name: "a local file or folder" for name in _SOURCE_OPTIONS if Path(getattr(options, name) or "\0").exists() and getattr(options, name) not in ("auto", "none")
    }
    scripts = script_shares(rows.sample(2000).texts())
    return {
        "rows": len(rows),
        "text_columns": rows.text_columns,
        "languages": [code for code, script, least in (("ja", JAPANESE, 0), ("en", LATIN, 0.3)) if scripts.get(script, 0) > least],
        "options": public_options,
        "table": fitted.table,
        "history": fitted.history,
        "split": "validation" if test_rows is None else "test",
        "scores": score_probabilities(probabilities, scored, classifier.decisions, answered),
        "baselines": {name: score_predictions(found, scored, details=False) for name, found in rivals},
    }

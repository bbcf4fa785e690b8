"""The rows that a training run reads."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from ..evaluation.seen_rows import AllSeenError, unseen_part
from ..spec.errors import TextClfError
from ..spec.labels import Labels
from ..spec.options import TrainingOptions
from ..spec.read_options import ReadOptions
from ..storage.seen_rows import SeenRows
from ..support.log import listed, logger
from ..tables.cells import text_group
from ..tables.examples import Examples, NoLabelledRowsError, load_examples, load_texts
from ..tables.sources import Source, splits_of

_MOST_UNLABELLED, _MOST_BLANK = 500_000, 20_000


def load_training_examples(data: Source, reading: ReadOptions, known: Labels | None = None) -> Examples:
    examples = load_examples(data, reading, known=known)
    names, counts = examples.labels.names, examples.counts()
    if len(names) < 2:
        found = f"only one class, {names[0]!r}" if names else "no labels"
        raise TextClfError(f"The data has {found}. Training needs at least two classes.")
    if rare := [f"{name!r} ({count})" for name, count in zip(names, counts, strict=True) if 0 < count < 4]:
        logger.warning(f"These {examples.labels.noun} are too rare to learn and check well: {listed(rare)}.")
    if examples.labels.training_note:
        logger.info(examples.labels.training_note)
    return examples


def load_test_examples(data: Source, test: Source, reading: ReadOptions, examples: Examples) -> Examples | None:
    """The rows of `test`, or else the data's own test split if it has one with labels."""
    source = test if test is not None else None if reading.split == "test" else splits_of(data, reading).get("test")
    if source is None:
        return None
    try:
        return load_examples(source, _beside(examples, reading), known=examples.labels, default_split="test")
    except NoLabelledRowsError:
        if test is not None:
            raise
        return None


def load_unseen_test_examples(
    data: Source, test: Source, reading: ReadOptions, examples: Examples, earlier: SeenRows | None = None
) -> Examples | None:
    """The same, without the rows that training shows the model or that it has seen `earlier`."""
    rows = load_test_examples(data, test, reading, examples)
    try:
        return None if rows is None else _not_learned(rows, examples, earlier or SeenRows())
    except AllSeenError:
        if test is not None:
            raise
        logger.warning("The test split only repeats training rows, so validation rows are scored instead.")
        return None


def load_validation_examples(source: Source, reading: ReadOptions, examples: Examples, earlier: SeenRows) -> Examples:
    rows = load_examples(source, _beside(examples, reading), known=examples.labels, default_split="validation")
    return _not_learned(rows, examples, earlier)


def _not_learned(rows: Examples, training: Examples, earlier: SeenRows) -> Examples:
    return unseen_part(rows, np.isin(rows.groups, training.groups) | np.isin(rows.groups, earlier.groups))


def _beside(examples: Examples, reading: ReadOptions) -> ReadOptions:
    """For a run's other files. Their sheet need not have the training sheet's name, but wins if it does."""
    return replace(reading, split=None, sheet=None, earlier=examples.layout)


def load_unlabelled_texts(
    source: Source, reading: ReadOptions, rows: Examples, options: TrainingOptions, *labelled: Examples | None
) -> list[str]:
    """The blank rows among `rows`, and the texts of `source`: each once, and none that has a label anywhere."""
    most = _MOST_UNLABELLED if options.teacher or source is not None else _MOST_BLANK
    batches: Iterable[list[str]] = [rows.blank_texts(most, options.seed)] * options.use_blank_rows
    if source is not None:
        reading = replace(_beside(rows, reading), text_column=None, label_column=None, subset=None)
        batches = chain(batches, load_texts(source, reading))
    texts: dict[int, str] = {}
    for batch in batches:
        texts |= {text_group(text): text for text in batch}
        if len(texts) > most:
            logger.info(f"Using the first {most:,} unlabelled texts.")
            break
    hidden = np.concatenate([found.groups for found in (rows, *labelled) if found is not None])
    return list(compress(texts.values(), ~np.isin(np.array(list(texts), dtype=np.uint64), hidden)))[:most]

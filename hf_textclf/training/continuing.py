"""Training on from a saved model: its new classes and words, and the rows that it can be scored on."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..models.specification import EVIDENCE, FORMAT_VERSION, Network
from ..runtime.classifier import TextClassifier
from ..runtime.text_rules import UNKNOWN_ID
from ..runtime.torch_network import torch_model
from ..spec.description import Description
from ..spec.errors import TextClfError
from ..spec.options import TrainingOptions
from ..support.log import logger
from ..tables.examples import Examples
from ..tables.splits import hold_out
from ..vocabulary import tokenizer_building as building
from ..vocabulary.vocabulary import Vocabulary, build_vocabulary, learnable, spell
from .building import length_limit, saved_class_weights
from .job import Job

_LEAST_UNSEEN = 10


def continued_job(
    rows: Examples, unseen: NDArray[np.bool_], options: TrainingOptions, start: TextClassifier, *, has_test: bool
) -> Job:
    """For rows of which `start` has learned some. Only the others are scored."""
    job = Job.of(rows, options, start=start)
    if unseen.sum() < _LEAST_UNSEEN:
        if has_test and not options.target_precision:
            return job
        raise TextClfError(
            f"The model was already trained on {(~unseen).sum():,} of these {len(rows):,} rows, which leaves too few "
            "to score it on. Add new rows, give --test, or train without --from."
        )
    logger.info(f"The model has seen {(~unseen).sum():,} of these rows before, so only the others are scored.")
    folds = job.folds if job.cross_validates else [_unseen_first(rows, unseen, job.folds[0], options)]
    return replace(job, folds=folds, unseen=unseen)


def _unseen_first(
    rows: Examples, unseen: NDArray[np.bool_], usual: NDArray[np.bool_], options: TrainingOptions
) -> NDArray[np.bool_]:
    """Validation rows that the first model has not learned.

    A class with none gets old rows: without them, training would stop when the class is most forgotten.
    """
    share, held_out = options.validation_share or 0, np.zeros(len(rows), dtype=bool)
    held_out[unseen] = hold_out(rows.select(unseen), min(0.3, share * len(rows) / unseen.sum()), options.seed)
    uncovered = rows.select(held_out).counts() == 0
    needed = rows.labels.indicators(rows.targets)[:, uncovered].any(axis=1)
    return held_out | (usual & needed & ~unseen)


def extend_model(
    start: TextClassifier, examples: Examples, options: TrainingOptions
) -> tuple[Any, Network, Vocabulary]:
    """The model with rows added for new tokens and labels. All old ids stay."""
    old, rng = start.checkpoint, np.random.default_rng(options.seed)
    vocabulary = _extend_vocabulary(start, examples, options)
    network = replace(
        old.network,
        format_version=FORMAT_VERSION,
        vocab_size=len(vocabulary.pieces),
        class_weights=saved_class_weights(examples, options),
        max_length=length_limit(options, one_hot=not old.network.embedding_size),
    )
    tensors, size = dict(old.tensors), old.network.vocab_size
    new_pieces, new_labels = vocabulary.pieces[size:], len(examples.labels.names) - len(start.labels)

    def grow(name: str, rows: NDArray[Any]) -> None:
        tensors[name] = np.concatenate([old.weights(name), rows.astype(np.float32)])

    def random_rows(name: str, count: int) -> NDArray[Any]:
        return rng.normal(0, old.weights(name).std(), (count, *old.tensors[name].shape[1:]))

    if network.embedding_size:
        name = "tokens.embedding.weight"
        table, rows = old.weights(name), random_rows(name, len(new_pieces))
        for row, ids in zip(rows, start.tokenizer.encode(new_pieces, 64).rows(), strict=True):
            if UNKNOWN_ID not in ids and len(ids):  # a new piece starts as the old pieces that it replaces
                row[:] = table[ids].mean(axis=0)
        grow(name, rows)
    else:  # the first layer reads a one-hot vector, which has grown
        for name, shape in network.shapes(len(start.labels)).items():
            if name.startswith("tokens.") and shape != tensors[name].shape:
                tensors[name] = np.insert(tensors[name], [size] * len(new_pieces), 0, axis=1)
    if network.char_vocab_size:
        characters, tensors["token_chars"] = spell(vocabulary.pieces, network.max_token_chars)
        grow("chars.embedding.weight", random_rows("chars.embedding.weight", len(characters) - network.char_vocab_size))
        network.char_vocab_size = len(characters)
    for name in EVIDENCE if network.token_evidence else ():
        grow(f"evidence.{name}", np.zeros(len(new_pieces)))
    grow("classifier.weight", random_rows("classifier.weight", new_labels) / 10)
    grow("classifier.bias", np.full(new_labels, old.weights("classifier.bias").mean()))
    if network.ngram_buckets:
        for name in ("ngrams.weight", "ngrams.squared_norm"):
            tensors[name] = np.insert(tensors[name], [size] * len(new_pieces), 0, axis=0)
        tensors["ngrams.weight"] = np.pad(tensors["ngrams.weight"], [(0, 0), (0, new_labels)])
    return (
        torch_model(replace(old, description=Description(network, examples.labels), tensors=tensors)).train(),
        network,
        vocabulary,
    )


def _extend_vocabulary(start: TextClassifier, examples: Examples, options: TrainingOptions) -> Vocabulary:
    texts = examples.distinct_texts()
    definition = json.loads(start.checkpoint.tokenizer_json)
    entries, known = definition["model"]["vocab"], set(building.pieces_of(start.checkpoint.tokenizer_json))
    network, sources = start.checkpoint.network, start.checkpoint.report.sources
    if len(known) != network.vocab_size:
        raise TextClfError(f"{start.checkpoint.name} has tokens that other code added. Train it on with Trainer.")
    if not network.embedding_size and not network.stage_shapes(1)[0]:
        pass  # one-hot vectors pooled as they are: the head is as wide as the vocabulary
    elif isinstance(entries, dict):
        kind = "mecab" if start.checkpoint.mecab else options.tokens
        for word in building.common_words(
            texts if examples.are_word_indexes else learnable(texts), kind, options.min_rows
        ):
            entries.setdefault(word, len(entries))
    else:
        # A pretrained vocabulary spells new words already, and lacks at most a few characters.
        fresh = build_vocabulary(texts, "characters" if sources else options.tokens, min_rows=options.min_rows)
        lowest = min(score for _, score in entries)
        pieces = [piece for piece in fresh.pieces if piece not in known]
        normal = start.tokenizer.reference.normalizer.normalize_str
        entries += [[piece, lowest] for piece in pieces if normal(piece).replace(" ", piece[0]) == piece]
    return Vocabulary(
        json.dumps(definition, ensure_ascii=False),
        "mecab" if start.checkpoint.mecab else options.tokens,
        origins=sources,
        encoder=next((source.source for source in sources if "/" in source.source), None),
    )

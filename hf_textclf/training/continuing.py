"""Training on from a saved model: new classes, new words, and no forgetting of the old."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..models.specification import Network
from ..runtime.classifier import TextClassifier
from ..runtime.text_rules import UNKNOWN_ID
from ..runtime.tokenizing import Tokens
from ..runtime.torch_network import torch_model
from ..spec.description import Description
from ..spec.errors import TextClfError
from ..spec.options import TrainingOptions
from ..support.log import listed, logger
from ..tables.examples import Examples
from ..tables.splits import hold_out
from ..vocabulary import tokenizer_building as building
from ..vocabulary.vocabulary import Vocabulary, build_vocabulary, learnable, spell
from .building import length_limit, saved_class_weights
from .rows import Chunk

_TYPICAL_TOKENS = 80  # for each class
_LEAST_UNSEEN = 10


def hold_out_unseen(
    rows: Examples, unseen: NDArray[np.bool_], options: TrainingOptions, *, has_test: bool
) -> NDArray[np.bool_]:
    """Validation rows that the first model has not learned.

    A class with none gets old rows, which are never scored: without them, training would stop when the class is
    most forgotten.
    """
    share = options.validation_share or 0
    held_out, usual = np.zeros(len(rows), dtype=bool), hold_out(rows, share, options.seed)
    if unseen.sum() < _LEAST_UNSEEN:
        if has_test and not options.target_precision:
            return usual
        raise TextClfError(
            f"The model was already trained on {(~unseen).sum():,} of these {len(rows):,} rows, which leaves too few "
            "to score it on. Add new rows, give --test, or train without --from."
        )
    held_out[unseen] = hold_out(rows.select(unseen), min(0.3, share * len(rows) / unseen.sum()), options.seed)
    logger.info(f"The model has seen {(~unseen).sum():,} of these rows before, so only the others are scored.")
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
    )


def rehearsal_rows(start: TextClassifier, training: Examples, seed: int) -> list[Chunk]:
    """Made-up rows, labelled by the old model, for the old classes that the new data is short of.

    No training text is saved with a model. So each row is a new text with some of its tokens swapped for those that
    speak most for an old class: it still reads like real text, which must not become the mark of the new classes.
    """
    counts, old_labels = training.counts(), len(start.labels)
    usual = counts[counts > 0].mean()
    wanted = int(np.clip(usual, 100, 2000)) * (counts[:old_labels] < usual / 2)
    if not wanted.any():
        return []
    short = listed([name for name, count in zip(start.labels, wanted, strict=True) if count])
    logger.info(f"The data has few or no rows of {short}, so they are rehearsed. Real rows would keep them better.")
    tokens = np.arange(UNKNOWN_ID + 1, start.checkpoint.network.vocab_size, dtype=np.int32)
    affinity = start.score_tokens(Tokens(tokens, np.arange(len(tokens) + 1)))[0]  # (tokens, labels)
    if start.checkpoint.network.ngram_buckets:  # its weights single out the tokens that training really saw
        affinity = affinity * start.checkpoint.weights("ngrams.weight")[tokens].clip(min=0)
    typical = tokens[np.argsort(-affinity, axis=0)[:_TYPICAL_TOKENS]].T  # (labels, typical tokens)
    texts = start.tokenizer.encode(training.sample(2000, seed).texts(), start.max_length).rows()
    rng, rows = np.random.default_rng(seed), []
    for label in np.repeat(np.arange(old_labels), wanted):
        ids = texts[rng.integers(len(texts))]
        swapped = rng.random(len(ids)) < rng.uniform(0.25, 0.7)
        rows.append(np.where(swapped, typical[label, rng.integers(typical.shape[1], size=len(ids))], ids))
    made_up = Tokens.from_rows(rows)
    return [(made_up, np.pad(start.score_tokens(made_up)[0], [(0, 0), (0, len(counts) - old_labels)]))]

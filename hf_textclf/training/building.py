"""From options and data to an untrained model."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..models.specification import Network
from ..runtime.torch_network import new_model
from ..spec.description import Description
from ..spec.errors import TextClfError
from ..spec.limits import WHOLE_TEXT
from ..spec.options import ARCHITECTURES, TrainingOptions
from ..tables.examples import Examples
from ..vocabulary.embedding_table import starting_table
from ..vocabulary.scripts import is_japanese
from ..vocabulary.vocabulary import Vocabulary, build_vocabulary, pretrained_vectors, spell

_LEARNED_EMBEDDING_SIZE, _PRETRAINED_CHARACTER_SIZE = 128, 128
_ONE_HOT_TOKENS, _MANY_ROWS = 2048, 2000


def class_weights(examples: Examples, options: TrainingOptions) -> NDArray[np.float64]:
    weights = examples.labels.balancing_weights(examples.counts().clip(min=1)).clip(1, 50)
    return weights if options.balance else np.ones_like(weights)


def saved_class_weights(examples: Examples, options: TrainingOptions) -> list[float] | None:
    weights = class_weights(examples, options)
    return weights.round(3).tolist() if (weights > 1).any() else None


def build_model(examples: Examples, options: TrainingOptions) -> tuple[Any, Network, Vocabulary]:
    texts = examples.distinct_texts()
    sources = pretrained_vectors(options.embeddings, texts)
    vocabulary = build_vocabulary(
        texts,
        options.tokens,
        sources,
        size=options.vocab_size,
        embedding_size=options.embedding_size,
        min_rows=options.min_rows,
        are_word_indexes=examples.are_word_indexes,
    )
    tensors: dict[str, NDArray[Any]] = {}
    settings = {
        "class_weights": saved_class_weights(examples, options),
        "kernel_sizes": _widths(options, examples, texts),
        "vocab_size": len(vocabulary.pieces),
        "max_length": length_limit(options, one_hot=options.one_hot),
        "embedding_size": 0 if options.one_hot else options.embedding_size or _LEARNED_EMBEDDING_SIZE,
        "freeze_embeddings": bool(sources) and options.freeze_embeddings is not False,
    }
    if vocabulary.table is not None:
        tensors["tokens.embedding.weight"], settings["embedding_size"] = vocabulary.table, vocabulary.table.shape[1]
    if options.with_characters:
        characters, tensors["token_chars"] = spell(vocabulary.pieces, Network.max_token_chars)
        settings["char_vocab_size"] = len(characters)
        if options.char_embeddings:
            sources = pretrained_vectors(options.char_embeddings, texts)
        if sources:
            table, _ = starting_table(characters, sources, _PRETRAINED_CHARACTER_SIZE, as_pieces=True, keys={})
            tensors["chars.embedding.weight"], settings["char_embedding_size"] = table, table.shape[1]

    try:  # options and fields that share a name mean the same
        network = ARCHITECTURES[options.architecture].from_settings(asdict(options) | settings)
    except ValueError as error:
        raise TextClfError(f"These options describe no network: {error}.") from error
    torch.manual_seed(options.seed)
    model = new_model(Description(network, examples.labels))
    model.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in tensors.items()}, strict=False)
    with torch.no_grad():
        model.classifier.bias.add_(torch.from_numpy(examples.labels.starting_logits(examples.targets)))
    return model, network, vocabulary


def _widths(options: TrainingOptions, examples: Examples, texts: list[str]) -> list[int]:
    """A third width doubles what prediction reads for each token. With many rows in a spaced script it adds nothing."""
    if options.kernel_sizes is not None:
        return list(options.kernel_sizes)
    is_usual = options.architecture == "cnn" and options.ngrams and options.tokens != "characters"
    return [1, 2] if is_usual and len(examples) >= _MANY_ROWS and not is_japanese(texts) else [1, 2, 3]


def length_limit(options: TrainingOptions, *, one_hot: bool) -> int:
    """A one-hot token takes as much memory as the vocabulary is large, so only there is a text cut by default."""
    return options.max_length or (_ONE_HOT_TOKENS if one_hot else WHOLE_TEXT)

"""From options and data to an untrained model."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import TextClfError
from ..limits import WHOLE_TEXT
from ..models import modeling_textclf as modeling
from ..tables.examples import Examples
from ..vocabulary.vocabulary import Vocabulary, build_vocabulary, pretrained_vectors, spell, starting_table
from .options import TrainingOptions

_MODEL_CLASSES: dict[str, Any] = {
    "cnn": modeling.TextCnnForSequenceClassification,
    "lstm": modeling.TextLstmForSequenceClassification,
    "cnn-lstm": modeling.TextCnnLstmForSequenceClassification,
}
_LEARNED_EMBEDDING_SIZE, _PRETRAINED_CHARACTER_SIZE = 128, 128
_ONE_HOT_TOKENS = 2048


def class_weights(examples: Examples, options: TrainingOptions) -> NDArray[np.float64]:
    """A rare class is raised to weigh a quarter of an average one. The others stay as they are, and calibrated."""
    counts = examples.counts().clip(min=1)
    weights = (counts.mean() / 4 / counts).clip(1, 50)
    return weights if options.balance else np.ones_like(weights)


def label_settings(examples: Examples, options: TrainingOptions) -> dict[str, Any]:
    weights = class_weights(examples, options)
    return {
        "id2label": dict(enumerate(examples.labels.names)),
        "label_kind": examples.labels.kind,
        "class_weights": weights.round(3).tolist() if (weights > 1).any() else None,
    }


def build_model(examples: Examples, options: TrainingOptions) -> tuple[Any, Vocabulary]:
    texts = examples.distinct_texts()
    vectors = pretrained_vectors(options.embeddings, texts)
    vocabulary = build_vocabulary(
        texts,
        options.tokens,
        vectors,
        size=options.vocab_size,
        embedding_size=options.embedding_size,
        min_rows=options.min_rows,
        are_word_indexes=examples.are_word_indexes,
    )
    tensors: dict[str, NDArray[Any]] = {}
    settings = {
        **label_settings(examples, options),
        "kernel_sizes": list(options.kernel_sizes),
        "vocab_size": len(vocabulary.pieces),
        "max_length": length_limit(options, one_hot=options.one_hot),
        "embedding_size": 0 if options.one_hot else options.embedding_size or _LEARNED_EMBEDDING_SIZE,
        "freeze_embeddings": vectors is not None and options.freeze_embeddings is not False,
    }
    if vocabulary.table is not None:
        tensors["tokens.embedding.weight"], settings["embedding_size"] = vocabulary.table, vocabulary.table.shape[1]
    model_class = _MODEL_CLASSES[options.architecture]
    if options.with_characters:
        characters, tensors["token_chars"] = spell(vocabulary.pieces, model_class.config_class.max_token_chars)
        settings["char_vocab_size"] = len(characters)
        if options.char_embeddings:
            vectors = pretrained_vectors(options.char_embeddings, texts)
        if vectors is not None:
            table, _ = starting_table(characters, vectors, _PRETRAINED_CHARACTER_SIZE, as_pieces=True)
            tensors["chars.embedding.weight"], settings["char_embedding_size"] = table, table.shape[1]

    # Options and config fields that share a name mean the same.
    own = {field.name for field in fields(model_class.config_class)}
    try:
        config = model_class.config_class(**{k: v for k, v in (asdict(options) | settings).items() if k in own})
    except ValueError as error:
        raise TextClfError(f"These options describe no network: {error}.") from error
    torch.manual_seed(options.seed)
    model = model_class(config)
    model.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in tensors.items()}, strict=False)
    return model, vocabulary


def length_limit(options: TrainingOptions, *, one_hot: bool) -> int:
    """A one-hot token takes as much memory as the vocabulary is large, so only there is a text cut by default."""
    return options.max_length or (_ONE_HOT_TOKENS if one_hot else WHOLE_TEXT)

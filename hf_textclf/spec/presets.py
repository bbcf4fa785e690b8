"""The published systems, as named sets of ordinary options. docs/published.md says where we had to choose."""

from typing import Any

# None of them has the additions of the default recipe.
_PLAIN: dict[str, Any] = {
    "ngrams": False,
    "refit": False,
    "use_blank_rows": False,
    "balance": False,
    "token_dropout": 0.0,
    "dropout": 0.0,
    "optimizer": "adam",
    "learning_rate": 0.001,
    "schedule": "constant",
}
_QUESTIONS = _PLAIN | {"tokens": "clean-words", "embeddings": "none", "batch_size": 5, "epochs": 10, "patience": 10}
_ONE_WAY_LSTM = {"architecture": "lstm", "bidirectional": False, "pooling": "last"}
_BILSTM = _PLAIN | {
    "architecture": "lstm",
    "lstm_size": 356,
    "pooling": "last",
    "freeze_embeddings": False,
    "dropout": 0.5,
    "token_dropout": 0.2,
    "optimizer": "nadam",
    "learning_rate": 0.002,
    "batch_size": 256,
    "epochs": 50,
    "patience": 3,
    "monitor": "accuracy",
}
_WORD2VEC = _PLAIN | {
    "tokens": "mecab",
    "embedding_size": 200,
    "dropout": 0.3,
    "token_dropout": 0.1,
    "learning_rate": 0.003,
    "epochs": 20,
    "patience": 8,
    "monitor": "accuracy",
}

PRESETS: dict[str, dict[str, Any]] = {
    "word-lstm": _QUESTIONS | _ONE_WAY_LSTM | {"embedding_size": 200, "lstm_size": 100},
    "onehot-cnn": _QUESTIONS
    | {"one_hot": True, "num_filters": 32, "dense_size": 96, "dense_activation": "tanh", "dropout": 0.5},
    "subword-bilstm": _BILSTM,
    "char-bilstm": _BILSTM | {"tokens": "characters"},
    "subword-char-bilstm": _BILSTM | {"with_characters": True},
    "word2vec-lstm": _WORD2VEC | _ONE_WAY_LSTM | {"lstm_size": 256, "batch_size": 16, "max_length": 48},
    "bag-of-vectors": _WORD2VEC | {"kernel_sizes": (), "pooling": "mean", "dense_size": 256},
    "stacked-cnn": _PLAIN
    | {"tokens": "words", "embeddings": "none", "vocab_size": 10_000, "embedding_size": 20}
    | {"kernel_sizes": (20,), "num_filters": 10, "conv_layers": 2}
    | {"learning_rate": 0.01, "max_steps": 200, "batch_size": 256, "validation_share": 0.2},
    "rating-cnn": _PLAIN
    | {"tokens": "mecab", "embeddings": "none", "kernel_sizes": (3, 4, 5), "dense_size": 128, "dropout": 0.5}
    | {"epochs": 5, "patience": 5, "monitor": "accuracy", "ordinal_loss": False},
}

"""Configs of the three architectures. docs/format.md describes every field."""

from dataclasses import field
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from .specification import FORMAT_VERSION, check_config


class TextClassifierConfig(PreTrainedConfig):
    """What the architectures share: inputs, pooling, the head and how labels are decided."""

    format_version: int = FORMAT_VERSION
    vocab_size: int = 2
    pad_token_id: int = 0
    max_length: int = 512
    embedding_size: int = 128  # 0: one-hot
    freeze_embeddings: bool = False
    char_vocab_size: int = 0  # 0: no character stream
    char_embedding_size: int = 64
    max_token_chars: int = 16
    ngram_buckets: int = 0  # 0: no n-gram path

    pooling: str = "max"
    dense_size: int = 0
    dense_activation: str = "relu"
    dropout: float = 0.3
    token_dropout: float = 0.0

    label_kind: str = "single"
    ordinal_loss: bool = True
    class_weights: list[float] | None = None
    cutoffs: list[float] | None = None
    unsure_below: float = 0.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.problem_type == "multi_label_classification":
            self.label_kind = "multi"
        kind = "multi" if self.label_kind == "multi" else "single"
        self.problem_type = f"{kind}_label_classification"  # type: ignore[assignment]
        self.label2id = {name: int(index) for index, name in (self.id2label or {}).items()}
        check_config({**vars(self), "model_type": self.model_type})


class TextCnnConfig(TextClassifierConfig):
    """Parallel convolutions, pooled over time. With no `kernel_sizes`, the token vectors are pooled as they are."""

    model_type = "text-cnn"

    kernel_sizes: list[int] = field(default_factory=lambda: [1, 2, 3])
    num_filters: int = 128
    conv_layers: int = 1


class TextLstmConfig(TextClassifierConfig):
    """A one-way or two-way LSTM, pooled over time."""

    model_type = "text-lstm"

    lstm_size: int = 128
    bidirectional: bool = True


class TextCnnLstmConfig(TextClassifierConfig):
    """Convolutions, then an LSTM over their output."""

    model_type = "text-cnn-lstm"

    kernel_sizes: list[int] = field(default_factory=lambda: [1, 2, 3])
    num_filters: int = 64
    conv_layers: int = 1
    lstm_size: int = 128
    bidirectional: bool = True


for _config_class in (TextCnnConfig, TextLstmConfig, TextCnnLstmConfig):
    AutoConfig.register(_config_class.model_type, _config_class, exist_ok=True)
    _config_class.register_for_auto_class()

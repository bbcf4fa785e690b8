"""Each network, described once: its fields, its rules and its tensors. No torch or transformers here.

The configs inherit from these classes, and the rest of hf-textclf reads a config.json into them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

FORMAT_VERSION = 2
EVIDENCE = ("familiarity", "legibility", "row_share")  # of each token
POOLINGS = ("max", "mean", "sum", "attention", "last")
ACTIVATIONS = ("relu", "tanh")
SINGLE_LABEL, MULTI_LABEL, REGRESSION = "single_label_classification", "multi_label_classification", "regression"
# The logit of every tag for a text without tokens. Other label kinds give such a text logits of 0.
EMPTY_TAG_LOGIT = -20.0

Shapes = dict[str, tuple[int, ...]]


def pair_bucket(first: Any, second: Any, buckets: int) -> Any:
    """Hash two neighbouring token ids. Works on 64-bit integers, arrays and tensors alike."""
    return (first * 2_654_435_761 + second * 2_246_822_519) % 4_294_967_296 * buckets // 4_294_967_296


def label_kind_of(problem_type: str | None, label_kind: str) -> str:
    """Stock code sets only `problem_type`, so that has the last word."""
    _require(
        label_kind in ("single", "multi", "ordered"), f"label_kind is {label_kind!r}, not single, multi or ordered"
    )
    if problem_type == MULTI_LABEL:
        return "multi"
    return "single" if problem_type and label_kind == "multi" else label_kind


@dataclass(kw_only=True, eq=False, repr=False)
class Network:
    """What all networks share: the input streams, pooling and the head. docs/format.md describes every field."""

    model_type: ClassVar[str]
    title: ClassVar[str]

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
    token_evidence: bool = False  # whether each token has its EVIDENCE

    pooling: str = "max"
    dense_size: int = 0
    dense_activation: str = "relu"
    dropout: float = 0.3
    token_dropout: float = 0.0
    ordinal_loss: bool = True
    class_weights: list[float] | None = None

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Any:
        """From the settings that are its fields. Raises ValueError, with the reason, if they describe no network."""
        network = cls(**{part.name: settings[part.name] for part in fields(cls) if part.name in settings})
        network.check()
        return network

    @classmethod
    def own_fields(cls) -> list[str]:
        """Those that not every network has."""
        return [part.name for part in fields(cls) if part.name not in Network.__dataclass_fields__]

    @classmethod
    def class_name(cls, role: str) -> str:
        """Such as "TextCnnConfig"."""
        return cls.model_type.title().replace("-", "") + role

    @classmethod
    def auto_classes(cls) -> dict[str, str]:
        return {
            "AutoConfig": f"configuration_textclf.{cls.class_name('Config')}",
            "AutoModel": f"modeling_textclf.{cls.class_name('Model')}",
            "AutoModelForSequenceClassification": f"modeling_textclf.{cls.class_name('ForSequenceClassification')}",
        }

    @property
    def kernel(self) -> str | None:
        """Which of the runtime's kernels computes this network. Without one, it runs through torch."""
        return None

    @property
    def streams(self) -> dict[str, tuple[int, int]]:
        """The vocabulary and embedding size of each input stream."""
        chars = {"chars": (self.char_vocab_size, self.char_embedding_size)} if self.char_vocab_size else {}
        return {"tokens": (self.vocab_size, self.embedding_size), **chars}

    def check(self) -> None:
        for name, allowed in (("pooling", POOLINGS), ("dense_activation", ACTIVATIONS)):
            _require(
                getattr(self, name) in allowed, f"{name} is {getattr(self, name)!r}; expected {' or '.join(allowed)}"
            )
        self._require_whole(0, "embedding_size", "char_vocab_size", "ngram_buckets", "dense_size")
        self._require_whole(1, "vocab_size", "max_length", "max_token_chars")
        _require(0 <= self.dropout < 1 and 0 <= self.token_dropout < 1, "a dropout must be at least 0 and less than 1")
        _require(self.pad_token_id == 0, f"pad_token_id is {self.pad_token_id}; these models keep id 0 for padding")
        _require(bool(self.embedding_size) or not self.freeze_embeddings, "one-hot input has no embeddings to freeze")

    def stage_shapes(self, size: int) -> tuple[Shapes, list[int]]:
        """For token vectors of `size`: the tensors between them and pooling, and the size of each branch."""
        return {}, [size]

    def shapes(self, labels: int) -> Shapes:
        """Every tensor of the saved format."""
        shapes: Shapes = {}
        features = 0
        for stream, (vocabulary, embedding) in self.streams.items():
            own, sizes = self.stage_shapes(embedding or vocabulary)
            own |= {"embedding.weight": (vocabulary, embedding)} if embedding else {}
            for branch, size in enumerate(sizes if self.pooling == "attention" else ()):
                own |= _layer(f"poolings.{branch}.score.0", size, size) | {
                    f"poolings.{branch}.score.2.weight": (1, size)
                }
            shapes |= {f"{stream}.{name}": shape for name, shape in own.items()}
            features += sum(sizes)
        if self.char_vocab_size:
            shapes["token_chars"] = (self.vocab_size, self.max_token_chars)
        if self.dense_size:
            shapes |= _layer("dense", self.dense_size, features)
        if self.ngram_buckets:
            grams = self.vocab_size + self.ngram_buckets
            shapes |= {"ngrams.weight": (grams, labels), "ngrams.squared_norm": (grams,)}
        if self.token_evidence:
            shapes |= {f"evidence.{name}": (self.vocab_size,) for name in EVIDENCE}
        return shapes | _layer("classifier", labels, self.dense_size or features)

    def _require_whole(self, least: int, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            _require(
                type(value) is int and value >= least, f"{name} is {value!r}; expected a whole number from {least}"
            )


@dataclass(kw_only=True, eq=False, repr=False)
class Convolutions(Network):
    kernel_sizes: list[int] = field(default_factory=lambda: [1, 2, 3])
    num_filters: int = 128
    conv_layers: int = 1

    def check(self) -> None:
        super().check()
        self._require_whole(1, "num_filters", "conv_layers")
        are_widths = all(type(width) is int and width > 0 for width in self.kernel_sizes)
        _require(are_widths, f"kernel_sizes is {self.kernel_sizes}; expected whole numbers from 1")
        _require(bool(self.kernel_sizes) or self.conv_layers == 1, "stacked convolutions need a kernel size")

    def stage_shapes(self, size: int) -> tuple[Shapes, list[int]]:
        shapes: Shapes = {}
        for branch, width in enumerate(self.kernel_sizes):
            for layer in range(min(self.conv_layers, 100)):
                inputs = self.num_filters if layer else size
                shapes |= _layer(f"convolutions.{branch}.layers.{layer}", self.num_filters, inputs, width)
        return shapes, [self.num_filters] * len(self.kernel_sizes) or [size]


@dataclass(kw_only=True, eq=False, repr=False)
class Recurrence(Network):
    """LSTMs, over whatever the classes after this one among the bases give."""

    lstm_size: int = 128
    bidirectional: bool = True

    def check(self) -> None:
        super().check()
        self._require_whole(1, "lstm_size")

    def stage_shapes(self, size: int) -> tuple[Shapes, list[int]]:
        (shapes, sizes), directions = super().stage_shapes(size), 1 + bool(self.bidirectional)
        for direction in range(directions):
            for part, inputs in (("ih", sum(sizes)), ("hh", self.lstm_size)):
                shapes[f"lstms.{direction}.weight_{part}_l0"] = (4 * self.lstm_size, inputs)
                shapes[f"lstms.{direction}.bias_{part}_l0"] = (4 * self.lstm_size,)
        return shapes, [self.lstm_size] * directions


@dataclass(kw_only=True, eq=False, repr=False)
class Cnn(Convolutions):
    """Parallel convolutions, pooled over time. With no `kernel_sizes`, the token vectors are pooled as they are."""

    model_type, title = "text-cnn", "CNN"

    @property
    def kernel(self) -> str | None:
        return "cnn" if self.kernel_sizes and (self.conv_layers, self.pooling) == (1, "max") else None

    def check(self) -> None:
        super().check()
        _require(self.pooling != "last", "last-state pooling needs an LSTM: a CNN has no state")


@dataclass(kw_only=True, eq=False, repr=False)
class Lstm(Recurrence):
    """A one-way or two-way LSTM, pooled over time."""

    model_type, title = "text-lstm", "LSTM"

    @property
    def kernel(self) -> str | None:
        return None if self.pooling == "attention" else "lstm"


@dataclass(kw_only=True, eq=False, repr=False)
class CnnLstm(Recurrence, Convolutions):
    """Convolutions, then an LSTM over their output."""

    model_type, title = "text-cnn-lstm", "CNN-LSTM"

    num_filters: int = 64

    def check(self) -> None:
        super().check()
        _require(bool(self.kernel_sizes), "cnn-lstm needs at least one kernel size")


NETWORKS: dict[str, type[Network]] = {network.model_type: network for network in (Cnn, Lstm, CnnLstm)}


def _layer(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)

"""Constants and rules of the saved format, shared by the torch classes and the runtime. No torch here."""

from collections.abc import Mapping
from typing import Any

FORMAT_VERSION = 1
MODEL_TYPES = ("text-cnn", "text-lstm", "text-cnn-lstm")
POOLINGS = ("max", "mean", "sum", "attention", "last")
ACTIVATIONS = ("relu", "tanh")
LABEL_KINDS = ("single", "multi", "ordered")
# The logit of every tag for a text without tokens. Other label kinds give such a text logits of 0.
EMPTY_TAG_LOGIT = -20.0


def pair_bucket(first: Any, second: Any, buckets: int) -> Any:
    """Hash two neighbouring token ids. Works on 64-bit integers, arrays and tensors alike."""
    return (first * 2_654_435_761 + second * 2_246_822_519) % 4_294_967_296 * buckets // 4_294_967_296


def check_config(config: Mapping[str, Any]) -> None:
    """Raise ValueError, with the reason, for a config that describes no network."""
    if config["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"the model has format version {config['format_version']}, and this hf-textclf reads up to "
            f"{FORMAT_VERSION}. Upgrade hf-textclf"
        )
    choices = {"pooling": POOLINGS, "dense_activation": ACTIVATIONS, "label_kind": LABEL_KINDS}
    for name, allowed in choices.items():
        if config[name] not in allowed:
            raise ValueError(f"{name} is {config[name]!r}; expected one of {', '.join(allowed)}")
    least = {"vocab_size": 2, "embedding_size": 0, "char_vocab_size": 0, "ngram_buckets": 0, "dense_size": 0}
    for name in (*least, "max_length", "max_token_chars", "num_filters", "conv_layers", "lstm_size"):
        if name in config and (type(config[name]) is not int or config[name] < least.get(name, 1)):
            raise ValueError(f"{name} is {config[name]!r}; expected a whole number of at least {least.get(name, 1)}")
    for name in ("dropout", "token_dropout"):
        if not 0 <= config[name] < 1:
            raise ValueError(f"{name} is {config[name]}; expected at least 0 and less than 1")
    widths = config.get("kernel_sizes")
    if any(type(width) is not int or width < 1 for width in widths or ()):
        raise ValueError(f"kernel_sizes is {widths}; expected whole numbers of at least 1")
    if config["pad_token_id"] != 0:
        raise ValueError(f"pad_token_id is {config['pad_token_id']}; these models keep id 0 for padding")
    if config["pooling"] == "last" and config["model_type"] == "text-cnn":
        raise ValueError("last-state pooling needs an LSTM: a convolution's last window has seen only the text's end")
    if widths is not None and not widths and (config["model_type"] != "text-cnn" or config["conv_layers"] > 1):
        raise ValueError("stacked convolutions and cnn-lstm need at least one kernel size")
    if config["freeze_embeddings"] and not config["embedding_size"]:
        raise ValueError("one-hot input has no embeddings to freeze")

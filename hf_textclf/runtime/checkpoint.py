"""A saved model, read and checked. Whatever passes here is safe to hand to kernels that do not check bounds."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ..errors import TextClfError
from ..files import HUB_ID, StrPath
from ..log import listed, logger
from ..models.specification import MODEL_TYPES, check_config

CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
REPORT = "training_report.json"
# A finished model waits in this subfolder while its files move into place, one by one.
INCOMING = ".incoming"
READ_FILES = (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, REPORT)


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    tensors: dict[str, NDArray[Any]]
    tokenizer_json: str
    mecab: bool = False
    report: dict[str, Any] | None = None
    name: str = "the model"

    @property
    def labels(self) -> list[str]:
        # transformers leaves id2label out of config.json when it holds the default.
        names = self.config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        by_id = {int(index): str(name) for index, name in names.items()}
        return [by_id[index] for index in range(len(by_id))]

    def weights(self, name: str) -> NDArray[np.float32]:
        return np.array(self.tensors[name], dtype=np.float32, order="C")

    def check(self) -> None:
        config = self.config
        check_config(config)
        expected = _expected_shapes(config, len(self.labels))
        found = {name: tensor.shape for name, tensor in self.tensors.items()}
        if wrong := [name for name in sorted({*expected, *found}) if expected.get(name) != found.get(name)]:
            raise ValueError(
                f"{CONFIG} and {WEIGHTS} disagree on {listed(wrong, 3)}: "
                f"expected shape {expected.get(wrong[0])}, found {found.get(wrong[0])}"
            )
        if broken := [name for name, tensor in self.tensors.items() if not np.isfinite(tensor).all()]:
            raise ValueError(f"{listed(broken)} holds values that are not finite")
        spellings = self.tensors.get("token_chars")
        if spellings is not None and not 0 <= spellings.min() <= spellings.max() < config["char_vocab_size"]:
            raise ValueError("token_chars holds ids outside the character vocabulary")
        if config.get("cutoffs") is not None and len(config["cutoffs"]) != len(self.labels):
            raise ValueError(f"there are {len(config['cutoffs'])} cutoffs for {len(self.labels)} labels")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a damaged file raises into one message."""
    try:
        yield
    except TextClfError:
        raise
    except Exception as error:  # `tokenizers` and `safetensors` raise plain Exceptions
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        advice = "" if "Upgrade" in reason else " The folder is damaged: copy or download it again, or retrain."
        raise TextClfError(f"Cannot load {name}: {reason}.{advice}") from error


def model_file(folder: Path, name: str) -> Path:
    waiting = folder / INCOMING / name
    return waiting if waiting.is_file() else folder / name


def locate(name_or_path: StrPath, **hub_options: Any) -> Path:
    """The model's folder, downloaded first if it is a Hub id."""
    path, name = Path(name_or_path).expanduser(), os.fspath(name_or_path)
    if path.is_dir():
        return path
    if path.exists() or not HUB_ID.fullmatch(name):
        raise TextClfError(f"{name} is neither a model folder nor a Hub id (owner/name).")
    from huggingface_hub import snapshot_download

    from ..hub_errors import explaining_hub_errors

    with explaining_hub_errors(f"{name} is not a local folder, and could not be downloaded"):
        return Path(snapshot_download(name, allow_patterns=[*READ_FILES, "README.md", "*.svg"], **hub_options))


def read_checkpoint(folder: Path, name: str) -> Checkpoint:
    def identities() -> list[Any]:
        paths = (model_file(folder, file) for file in READ_FILES)
        return [path.exists() and (path, path.stat().st_mtime_ns) for path in paths]

    while True:  # again, if a retraining replaced the files while they were being read
        before = identities()
        contents = {file: path.read_bytes() for file in READ_FILES if (path := model_file(folder, file)).is_file()}
        if before == identities():
            break
    if missing := [file for file in (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG) if file not in contents]:
        raise TextClfError(f"{name} is not a whole model: it lacks {listed(missing)}.")

    def parsed(file: str, parse: Any = json.loads) -> Any:
        with reading(f"{file} in {name}"):
            return parse(contents[file]) if file in contents else None

    with reading(name):
        config = parsed(CONFIG)
        if config.get("model_type") not in MODEL_TYPES and "format_version" not in config:
            raise TextClfError(f"{name} is a {config.get('model_type')!r} model, not one made by hf-textclf.")
        mecab = parsed(TOKENIZER_CONFIG).get("tokenizer_class") == "MecabWordTokenizer"
        tensors = parsed(WEIGHTS, safetensors.numpy.load)
        return Checkpoint(config, tensors, parsed(TOKENIZER, bytes.decode), mecab, _report(contents, name), name)


def _report(contents: Mapping[str, bytes], name: str) -> dict[str, Any] | None:
    """Prediction can do without it."""
    with suppress(ValueError, RecursionError):
        if isinstance(report := json.loads(contents.get(REPORT, b"null")), dict | None):
            return report
    logger.warning(f"{REPORT} in {name} is damaged. The model predicts as before, but has lost its scores and columns.")
    return None


def streams_of(config: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    """The vocabulary and embedding size of each input stream."""
    streams = {"tokens": (config["vocab_size"], config["embedding_size"])}
    if config["char_vocab_size"]:
        streams["chars"] = (config["char_vocab_size"], config["char_embedding_size"])
    return streams


def _expected_shapes(config: Mapping[str, Any], labels: int) -> dict[str, tuple[int, ...]]:
    """Every tensor of the saved format."""
    shapes: dict[str, tuple[int, ...]] = {}

    def add_layer(name: str, *shape: int) -> None:
        shapes[f"{name}.weight"], shapes[f"{name}.bias"] = shape, shape[:1]

    features = 0
    for stream, (vocabulary, embedding) in streams_of(config).items():
        if embedding:
            shapes[f"{stream}.embedding.weight"] = (vocabulary, embedding)
        sizes = [embedding or vocabulary]
        if config["model_type"] != "text-lstm" and (widths := config["kernel_sizes"]):
            filters = config["num_filters"]
            for branch, width in enumerate(widths):
                for layer in range(min(config["conv_layers"], 100)):
                    inputs = filters if layer else sizes[0]
                    add_layer(f"{stream}.convolutions.{branch}.layers.{layer}", filters, inputs, width)
            sizes = [filters] * len(widths)
        if config["model_type"] != "text-cnn":
            hidden, directions = config["lstm_size"], 1 + bool(config["bidirectional"])
            for direction in range(directions):
                for part, inputs in (("ih", sum(sizes)), ("hh", hidden)):
                    shapes[f"{stream}.lstms.{direction}.weight_{part}_l0"] = (4 * hidden, inputs)
                    shapes[f"{stream}.lstms.{direction}.bias_{part}_l0"] = (4 * hidden,)
            sizes = [hidden] * directions
        for branch, size in enumerate(sizes if config["pooling"] == "attention" else ()):
            add_layer(f"{stream}.poolings.{branch}.score.0", size, size)
            shapes[f"{stream}.poolings.{branch}.score.2.weight"] = (1, size)
        features += sum(sizes)
    if config["char_vocab_size"]:
        shapes["token_chars"] = (config["vocab_size"], config["max_token_chars"])
    if config["dense_size"]:
        add_layer("dense", config["dense_size"], features)
    add_layer("classifier", labels, config["dense_size"] or features)
    if config["ngram_buckets"]:
        grams = config["vocab_size"] + config["ngram_buckets"]
        shapes["ngrams.weight"], shapes["ngrams.squared_norm"] = (grams, labels), (grams,)
    return shapes

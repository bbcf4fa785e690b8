"""A saved model, read and checked. Whatever passes here is safe to hand to kernels that do not check bounds."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray

from ..models.specification import Network
from ..spec.description import Description
from ..spec.errors import TextClfError
from ..spec.labels import Labels
from ..spec.report import Report
from ..support.files import HUB_ID, StrPath
from ..support.log import listed, logger
from .seen_rows import SEEN_ROWS, SeenRows

CONFIG, WEIGHTS, REPORT = "config.json", "model.safetensors", "training_report.json"
TOKENIZER, TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
CARD, CONFUSION = "README.md", "confusion.svg"
READ_FILES = (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, REPORT, SEEN_ROWS)
# A finished model waits in this subfolder while its files move into place, one by one.
INCOMING = ".incoming"
MECAB_TOKENIZER = "MecabWordTokenizer"
_NUMBER_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4"}


@dataclass(frozen=True)
class Checkpoint:
    description: Description
    tensors: dict[str, NDArray[Any]]
    tokenizer_json: str
    tokenizer_config: Mapping[str, Any]
    report: Report = field(default_factory=Report)
    seen: SeenRows = field(default_factory=SeenRows.unknown)
    name: str = "the model"
    folder: Path | None = None

    @property
    def network(self) -> Network:
        return self.description.network

    @property
    def labels(self) -> Labels:
        return self.description.labels

    @property
    def mecab(self) -> bool:
        return self.tokenizer_config.get("tokenizer_class") == MECAB_TOKENIZER

    @property
    def paths(self) -> list[Path]:
        """That it was read from."""
        return [self.folder / name for name in READ_FILES] if self.folder else []

    def weights(self, name: str) -> NDArray[np.float32]:
        return np.array(self.tensors[name], dtype=np.float32, order="C")

    def check(self) -> None:
        expected = self.network.shapes(len(self.labels.names))
        found = {name: tensor.shape for name, tensor in self.tensors.items()}
        if "classifier.weight" not in found:
            raise TextClfError(f"{self.name} has no classifier layer. Save it from AutoModelForSequenceClassification.")
        if wrong := [name for name in sorted({*expected, *found}) if expected.get(name) != found.get(name)]:
            raise ValueError(
                f"{CONFIG} and {WEIGHTS} disagree on {listed(wrong, 3)}: "
                f"expected shape {expected.get(wrong[0])}, found {found.get(wrong[0])}"
            )
        if broken := [name for name, tensor in self.tensors.items() if not np.isfinite(tensor).all()]:
            raise ValueError(f"{listed(broken)} holds values that are not finite")
        spellings = self.tensors.get("token_chars")
        if spellings is not None and not 0 <= spellings.min() <= spellings.max() < self.network.char_vocab_size:
            raise ValueError("token_chars holds ids outside the character vocabulary")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a damaged file raises into one message."""
    try:
        yield
    except TextClfError:
        raise
    except Exception as error:  # `tokenizers` and `safetensors` raise plain Exceptions
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise TextClfError(
            f"Cannot load {name}: {reason}. The folder is damaged: copy or download it again, or retrain."
        ) from error


def model_file(folder: Path, name: str) -> Path:
    waiting = folder / INCOMING / name
    return waiting if waiting.is_file() else folder / name


def load_checkpoint(name_or_path: StrPath, **hub_options: Any) -> Checkpoint:
    """From a folder, or from the Hub."""
    name = os.fspath(name_or_path)
    contents = _read_files(folder := _locate(name, hub_options))
    if missing := [file for file in (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG) if file not in contents]:
        raise TextClfError(f"{name} is not a whole model: it lacks {listed(missing)}.")

    def parsed(file: str, parse: Any = json.loads) -> Any:
        with reading(f"{file} in {name}"):
            return parse(contents[file])

    description = parsed(CONFIG, lambda content: Description.from_config(json.loads(content), name))
    tensors, tokenizer = parsed(WEIGHTS, _tensors), (parsed(TOKENIZER, bytes.decode), dict(parsed(TOKENIZER_CONFIG)))
    seen = SeenRows.from_bytes(contents.get(SEEN_ROWS, b""), tensors)
    return Checkpoint(description, tensors, *tokenizer, _report(contents, name), seen, name, folder.resolve())


def _locate(name: str, hub_options: Mapping[str, Any]) -> Path:
    if (path := Path(name).expanduser()).is_dir():
        return path
    if path.exists() or not HUB_ID.fullmatch(name):
        raise TextClfError(f"{name} is neither a model folder nor a Hub id (owner/name).")
    from huggingface_hub import snapshot_download

    from ..support.hub_errors import explaining_hub_errors

    with explaining_hub_errors(f"{name} is not a local folder, and could not be downloaded"):
        return Path(snapshot_download(name, allow_patterns=[*READ_FILES, CARD], **hub_options))


def _read_files(folder: Path) -> dict[str, bytes]:
    def identities() -> list[Any]:
        paths = (model_file(folder, file) for file in READ_FILES)
        return [path.exists() and (path, path.stat().st_mtime_ns) for path in paths]

    while True:  # again, if a retraining replaced the files while they were being read
        before = identities()
        contents = {file: path.read_bytes() for file in READ_FILES if (path := model_file(folder, file)).is_file()}
        if before == identities():
            return contents


def _tensors(content: bytes) -> dict[str, NDArray[Any]]:
    tensors = {}
    for name, stored in safetensors.deserialize(content):
        values = np.frombuffer(stored["data"], _NUMBER_TYPES[stored["dtype"]]).reshape(stored["shape"])
        # NumPy has no bfloat16, which is the upper half of a float32.
        tensors[name] = (values.astype(np.uint32) << 16).view(np.float32) if stored["dtype"] == "BF16" else values
    return tensors


def _report(contents: Mapping[str, bytes], name: str) -> Report:
    """Prediction can do without it."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        return Report.from_json(json.loads(contents.get(REPORT, b"{}")))
    logger.warning(f"{REPORT} in {name} is damaged. The model predicts as before, but has lost its scores and columns.")
    return Report()

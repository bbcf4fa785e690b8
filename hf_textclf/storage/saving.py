"""The files of a saved model: an ordinary transformers folder, with the code that loads it."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .. import models
from ..support.strings import to_json
from .checkpoint import (
    CARD,
    CONFIG,
    CONFUSION,
    MECAB_TOKENIZER,
    REPORT,
    TOKENIZER,
    TOKENIZER_CONFIG,
    WEIGHTS,
    Checkpoint,
)

CODE_FILES = {path.name: path for path in Path(models.__file__).parent.glob("[a-z]*.py")}
# All that we ever upload.
MODEL_FILES = (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, REPORT, CARD, CONFUSION, *sorted(CODE_FILES))
_PLAIN_TOKENIZER = "PreTrainedTokenizerFast"  # the name that transformers 4 and 5 both know
_PADDED_TOKENS = 2048  # what padding="max_length" and truncation=True mean; without them a text is read whole


def tokenizer_config(max_length: int, *, pad: str, unknown: str, mecab: bool) -> dict[str, Any]:
    remote = {"auto_map": {"AutoTokenizer": [None, f"tokenization_mecab.{MECAB_TOKENIZER}"]}} if mecab else {}
    return remote | {
        "tokenizer_class": MECAB_TOKENIZER if mecab else _PLAIN_TOKENIZER,
        "pad_token": pad,
        "unk_token": unknown,
        "split_special_tokens": True,
        "model_max_length": min(max_length, _PADDED_TOKENS),
        "model_input_names": ["input_ids", "attention_mask"],
    }


def model_files(checkpoint: Checkpoint, card_files: dict[str, bytes]) -> dict[str, bytes]:
    """By name. The code always comes from the package, whatever became of a folder's copy."""
    tokenizer = dict(checkpoint.tokenizer_config)
    if tokenizer.get("tokenizer_class") == "TokenizersBackend":
        tokenizer["tokenizer_class"] = _PLAIN_TOKENIZER
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in checkpoint.tensors.items()}
    report = replace(checkpoint.report, card_sha256=hashlib.sha256(card_files[CARD]).hexdigest())
    return {
        CONFIG: json.dumps(checkpoint.description.to_config(), indent=2, sort_keys=True).encode(),
        WEIGHTS: safetensors.numpy.save(tensors, {"format": "pt"}),
        # Ours has no added tokens, so that even bare `tokenizers` reads a literal "[PAD]" as text.
        TOKENIZER: checkpoint.tokenizer_json.encode(),
        TOKENIZER_CONFIG: json.dumps(tokenizer, indent=2, sort_keys=True).encode(),
        REPORT: to_json(report.to_json()).encode(),
        **card_files,
        **{name: path.read_bytes() for name, path in CODE_FILES.items()},
    }

"""Which texts a model has learned from, so that no score counts them.

The record holds a hash of each text. That is enough to test a guess at one, so it stays beside the model and is never
pushed: its name starts with an underscore, which `Trainer` leaves out of its uploads too.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

SEEN_ROWS = "_seen_rows.safetensors"


@dataclass(frozen=True)
class SeenRows:
    groups: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))  # as in `Examples`
    is_whole: bool = True

    @classmethod
    def unknown(cls) -> "SeenRows":
        return cls(is_whole=False)

    @classmethod
    def from_bytes(cls, content: bytes, tensors: Mapping[str, NDArray[Any]]) -> "SeenRows":
        with suppress(SafetensorError, KeyError, ValueError):
            record = load(content)
            if np.array_equal(record["weights"], _identity(tensors)):  # other code may have retrained the model
                return cls(record["groups"], bool(record["is_whole"]))
        return cls.unknown()

    def to_bytes(self, tensors: Mapping[str, NDArray[Any]]) -> bytes:
        groups, is_whole = np.unique(self.groups), np.array([self.is_whole])
        return bytes(save({"groups": groups, "is_whole": is_whole, "weights": _identity(tensors)}))

    def __or__(self, other: "SeenRows") -> "SeenRows":
        return SeenRows(np.union1d(self.groups, other.groups), self.is_whole and other.is_whole)


def _identity(tensors: Mapping[str, NDArray[Any]]) -> NDArray[np.uint8]:
    return np.frombuffer(hashlib.sha256(tensors["classifier.weight"].tobytes()).digest(), np.uint8)

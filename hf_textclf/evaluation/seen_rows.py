"""Which texts a model has learned from, so that no score counts them.

The record holds a hash of each text. That is enough to test a guess at one, so it stays beside the model and is never
pushed: its name starts with an underscore, which `Trainer` leaves out of its uploads too.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import TextClfError
from ..log import logger
from ..runtime.checkpoint import Checkpoint, model_file
from ..runtime.classifier import TextClassifier
from ..tables.examples import Examples

SEEN_ROWS = "_seen_rows.safetensors"


class AllSeenError(TextClfError):
    """No row is left to score on."""


@dataclass(frozen=True)
class SeenRows:
    groups: NDArray[np.uint64]  # as in `Examples`
    is_whole: bool = True

    @classmethod
    def of(cls, classifier: TextClassifier | None) -> "SeenRows":
        nothing = np.empty(0, np.uint64)
        if classifier is not None and classifier.folder is not None:
            path = model_file(classifier.folder, SEEN_ROWS)
            with suppress(OSError, SafetensorError, KeyError, TypeError), safe_open(path, "np") as file:
                if file.metadata()["weights"] == _identity(classifier.checkpoint):  # other code may have retrained it
                    return cls(file.get_tensor("groups"), file.metadata()["is_whole"] == "True")
        return cls(nothing, is_whole=classifier is None)

    def __or__(self, other: "SeenRows") -> "SeenRows":
        return SeenRows(np.union1d(self.groups, other.groups), self.is_whole and other.is_whole)

    def among(self, rows: Examples) -> NDArray[np.bool_]:
        return np.isin(rows.groups, self.groups)

    def left_out_of(self, rows: Examples, advice: str = "") -> Examples:
        seen = self.among(rows)
        if seen.all():
            raise AllSeenError(
                f"All {len(rows):,} rows to score on are also training rows, so the score would say nothing about "
                f"new texts. Give rows that the model has not seen{advice}."
            )
        if seen.any():
            logger.warning(
                f"Left out of the score: {seen.sum():,} of {len(rows):,} rows, which are also training rows."
            )
        return rows.select(~seen)

    def say_if_partial(self) -> None:
        if not self.is_whole:
            logger.warning(
                "The model came without a record of its training rows. If this data holds any, the score is too high."
            )

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        metadata = {"weights": _identity(checkpoint), "is_whole": str(self.is_whole)}
        (folder / SEEN_ROWS).write_bytes(save({"groups": np.unique(self.groups)}, metadata))


def _identity(checkpoint: Checkpoint) -> str:
    return hashlib.sha256(checkpoint.weights("classifier.weight").tobytes()).hexdigest()

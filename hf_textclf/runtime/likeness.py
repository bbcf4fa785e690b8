"""Noticing that a whole file is unlike a model's training texts."""

from collections.abc import Sequence

from ..support.log import logger
from .classifier import CutTexts, TextClassifier

_SAMPLE = 128  # texts of each batch
_LEAST_TEXTS, _LEAST_SHARE = 5, 1 / 3


class Likeness:
    def __init__(self, classifier: TextClassifier) -> None:
        self._classifier, self._texts, self._unfamiliar = classifier, 0, 0

    def look_at(self, batch: Sequence[str]) -> None:
        sample = [text for text in batch[:: len(batch) // _SAMPLE + 1] if text.strip()]
        self._texts += len(sample)
        # Prediction says which texts are cut, so this count is dropped.
        self._unfamiliar += int((self._classifier.familiarity(sample, CutTexts(0)) < 0).sum())

    def say(self) -> None:
        if self._unfamiliar >= _LEAST_TEXTS and (share := self._unfamiliar / self._texts) > _LEAST_SHARE:
            logger.warning(
                f"About {share:.0%} of these texts are unlike those that the model was trained on, where 5% is usual. "
                "Check the file and the model: their labels and scores may mean little."
            )

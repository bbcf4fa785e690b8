"""Answering a job batch by batch, and saying once what was amiss with its texts."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..support.log import logger
from .answers import Answers
from .classifier import TextClassifier
from .engine import CutTexts
from .texts import Column, strings

_SAMPLE = 128  # texts of each batch
_LEAST_TEXTS, _LEAST_SHARE = 5, 1 / 3


class Watcher:
    def __init__(self, classifier: TextClassifier) -> None:
        self._classifier, self._cuts, self._texts, self._unfamiliar = classifier, CutTexts(classifier.max_length), 0, 0

    def answer(self, batch: Column) -> Answers:
        sample = [text for text in strings(batch[:: len(batch) // _SAMPLE + 1]) if text.strip()]
        self._texts += len(sample)
        self._unfamiliar += int((self._classifier.familiarity(sample, CutTexts(0)) < 0).sum())
        return self._classifier.answer(batch, self._cuts)

    def say(self) -> None:
        self._cuts.say()
        if self._unfamiliar >= _LEAST_TEXTS and (share := self._unfamiliar / self._texts) > _LEAST_SHARE:
            logger.warning(
                f"About {share:.0%} of these texts are unlike those that the model was trained on, where 5% is usual. "
                "Check the file and the model: their labels and scores may mean little."
            )


@contextmanager
def watching(classifier: TextClassifier) -> Iterator[Watcher]:
    yield (watcher := Watcher(classifier))
    watcher.say()

"""Pretrained vectors, whatever they were read from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..runtime.text_rules import UNKNOWN_ID, WORD_START, TextRules
from ..runtime.tokenizing import TextTokenizer
from .tokenizer_building import normalize_all, unigram_json


@dataclass(frozen=True, eq=False)
class Vectors:
    """Keys, commonest first and normalised by `rules`, with their rows of `matrix`.

    With `scores`, the keys are subword pieces, and any word has a vector: the mean of its pieces'.
    """

    keys: list[str]
    matrix: NDArray[np.floating]
    source: str  # a Hub id, or a description that gives away no path
    license: str | None = None
    scores: NDArray[np.float64] | None = None
    rules: TextRules = TextRules()  # noqa: RUF009 - frozen
    location: str | None = None  # of the model whose table they are

    @cached_property
    def index(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @cached_property
    def tokenizer(self) -> TextTokenizer:
        assert self.scores is not None
        scores = dict(zip(self.keys, self.scores.tolist(), strict=True))
        return TextTokenizer(unigram_json({**scores, WORD_START: scores.get(WORD_START, -2.0)}, self.rules))

    def lookup(self, words: Sequence[str], *, as_pieces: bool = False) -> NDArray[np.float32]:
        """(words, size), with zeros where there is no vector."""
        found, rows = np.zeros((len(words), self.matrix.shape[1]), dtype=np.float32), np.full(len(words), -1)
        if as_pieces or self.scores is None:
            rows = np.array([self.index.get(word, self.index.get(word.lstrip(WORD_START), -1)) for word in words], int)
            found[rows >= 0] = self.matrix[rows[rows >= 0]]
        missing = [place for place in np.flatnonzero(rows < 0).tolist() if not as_pieces or len(words[place]) > 1]
        if self.scores is None or not missing:
            return found
        bare_start = self.index.get(WORD_START, len(self.keys))
        for word, ids in zip(
            missing, self.tokenizer.encode([words[place] for place in missing], 64).rows(), strict=True
        ):
            rows = ids[ids > UNKNOWN_ID] - (UNKNOWN_ID + 1)
            if len(rows := rows[rows != bare_start]):
                found[word] = self.matrix[rows].mean(axis=0, dtype=np.float32)
        return found


def mark_word_starts(keys: Collection[str]) -> bool:
    """Whether they are SentencePiece's. A list of words may have picked up a few such marks from its corpus."""
    return sum(key.startswith(WORD_START) for key in keys) > max(2, len(keys) / 200)


def distinct_keys(keys: Sequence[str], rules: TextRules) -> dict[str, int]:
    """Each normalised key and the position it comes from. A key already in normal form wins over its variants."""
    starts = [WORD_START * key.startswith(WORD_START) for key in keys]
    bodies = normalize_all([key.removeprefix(WORD_START) for key in keys], rules)
    chosen: dict[str, int] = {}
    for position, (key, start, body) in enumerate(zip(keys, starts, bodies, strict=True)):
        if key == WORD_START or (body and " " not in body):
            normal = start + body
            if normal not in chosen or (key == normal and keys[chosen[normal]] != normal):
                chosen[normal] = position
    return chosen

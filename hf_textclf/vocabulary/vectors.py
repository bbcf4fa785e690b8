"""Pretrained vectors, whatever they were read from."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..errors import TextClfError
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
        found = np.zeros((len(words), self.matrix.shape[1]), dtype=np.float32)
        if as_pieces or self.scores is None:
            rows = np.array([self.index.get(word, self.index.get(word.lstrip(WORD_START), -1)) for word in words], int)
            found[rows >= 0] = self.matrix[rows[rows >= 0]]
            return found
        bare_start = self.index.get(WORD_START, len(self.keys))
        for word, ids in enumerate(self.tokenizer.encode(words, 64).rows()):
            rows = ids[ids > UNKNOWN_ID] - (UNKNOWN_ID + 1)
            if len(rows := rows[rows != bare_start]):
                found[word] = self.matrix[rows].mean(axis=0, dtype=np.float32)
        return found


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


def load_vectors(source: str | os.PathLike[str]) -> Vectors:
    """From a word2vec, fastText or GloVe file; or an encoder or static table, in a folder or on the Hub."""
    from .pretrained_tables import load_table
    from .vector_files import read_vector_file

    name = os.path.expanduser(source)
    if os.path.isfile(name):
        return read_vector_file(name)
    if not os.path.isdir(name) and (
        re.search(r"\.(bin|txt|vec|gz)$", name) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name)
    ):
        raise TextClfError(f"{name} does not exist. Give a vector file, a model folder or a Hub id.")
    return load_table(name)


def similar_words(source: str | os.PathLike[str], word: str, *, count: int = 10) -> list[tuple[str, float]]:
    """The nearest neighbours of a word or character, with their cosine similarities."""
    vectors = load_vectors(source)
    [key] = normalize_all([word.strip()], vectors.rules)
    [query] = vectors.lookup([key], as_pieces=key in vectors.index and not key.isascii())
    if not query.any():
        raise TextClfError(f"{source} has no vector for {word!r}.")
    centre = vectors.matrix.mean(axis=0, dtype=np.float32) if vectors.scores is not None else np.float32(0)
    matrix, query = vectors.matrix.astype(np.float32) - centre, query - centre
    cosines = matrix @ query / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(query) + 1e-12)
    neighbours: dict[str, float] = {}
    for row in np.argsort(-cosines)[: 2 * count + 3]:
        if (neighbour := vectors.keys[row].lstrip(WORD_START)) not in ("", key):
            neighbours.setdefault(neighbour, float(cosines[row]))
    return list(neighbours.items())[:count]

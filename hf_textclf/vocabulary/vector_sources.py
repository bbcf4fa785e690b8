"""Vectors by name, from a file, a folder or the Hub; and a look at their neighbourhoods."""

import os
import re

import numpy as np

from ..runtime.text_rules import WORD_START
from ..spec.errors import TextClfError
from . import pretrained_tables
from .tokenizer_building import normalize_all
from .vector_files import read_vector_file
from .vectors import Vectors


def load_vectors(source: str | os.PathLike[str]) -> Vectors:
    """From a word2vec, fastText or GloVe file; or an encoder or static table, in a folder or on the Hub."""
    name = os.path.expanduser(source)
    if os.path.isfile(name):
        return read_vector_file(name)
    if not os.path.isdir(name) and (
        re.search(r"\.(bin|txt|vec|gz)$", name) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name)
    ):
        raise TextClfError(f"{name} does not exist. Give a vector file, a model folder or a Hub id.")
    return pretrained_tables.load_table(name)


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

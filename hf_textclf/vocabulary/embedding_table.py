"""The vectors that a vocabulary's tokens start with."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..runtime.text_rules import PAD_ID, UNKNOWN_ID
from .vectors import Vectors

_SUBWORD_WEIGHT = 0.5  # beside a word list, whose vectors mean more
_VECTOR_NORM = 4.0


def starting_table(
    pieces: Sequence[str], sources: Sequence[Vectors], size: int | None, *, as_pieces: bool, keys: Mapping[str, str]
) -> tuple[NDArray[np.float32], list[NDArray[np.bool_]]]:
    """Each source's vectors side by side, reduced by PCA and of equal length; and which pieces each source knew.

    `keys` are the word lists' keys for pieces that go by another. A piece that no source knows is random.
    """
    parts, found = [], []
    for source in sources:
        words = [keys.get(piece, piece) for piece in pieces] if source.scores is None else pieces
        part = source.lookup(words, as_pieces=as_pieces)
        part[[PAD_ID, UNKNOWN_ID]] = 0
        found.append(known := np.count_nonzero(part, axis=1) > 0)
        if known.sum() > 50:
            part[known] -= part[known].mean(axis=0)
        parts.append(part if len(sources) == 1 else _of_length(part, 1 if source.scores is None else _SUBWORD_WEIGHT))
    table, known = np.hstack(parts), np.any(found, axis=0)
    del parts, part
    size = size or min(table.shape[1], 256 if len(sources) > 1 or sources[0].scores is not None else 300)
    if size < table.shape[1]:
        table = table @ np.linalg.eigh(table.T @ table)[1][:, ::-1][:, :size]
    table[~known] = np.random.default_rng(0).normal(size=((~known).sum(), table.shape[1]))
    table = _of_length(table, _VECTOR_NORM)
    table[UNKNOWN_ID] = 0  # id 0 keeps a random vector, by which filters can tell the ends of a text
    return table, found


def _of_length(vectors: NDArray[np.float32], length: float) -> NDArray[np.float32]:
    return vectors * (length / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))

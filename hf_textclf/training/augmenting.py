"""Variations of texts for a teacher to label. They need not keep their meaning: the teacher says what they mean."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..runtime.text_rules import UNKNOWN_ID, WORD_START
from ..vocabulary.vocabulary import Vocabulary

_NEIGHBOURS = 15


def vary(texts: Sequence[str], count: int, vocabulary: Vocabulary, max_length: int, seed: int) -> list[str]:
    """Texts with tokens swapped for near or random ones, dropped, cropped, or spliced with another text."""
    rng = np.random.default_rng(seed)
    rows = [ids for ids in vocabulary.tokenizer.encode(texts, max_length).rows() if len(ids)]
    everything = np.concatenate(rows)
    near = _neighbours(vocabulary.table, np.unique(everything), len(vocabulary.pieces))
    joiner = "" if WORD_START in vocabulary.pieces else " "
    varied = []
    for index in range(count):
        ids, kind = rows[index % len(rows)], rng.random()
        if kind < 0.25:
            other = rows[rng.integers(len(rows))]
            ids = np.concatenate([ids[: rng.integers(1, len(ids) + 1)], other[rng.integers(len(other)) :]])
        elif kind < 0.45:
            start = rng.integers(len(ids))
            ids = ids[start : start + rng.integers(2, len(ids) + 2)]
        dice = rng.random(len(ids))
        # Near tokens carry what the teacher knows over to words that the training rows lack.
        ids = np.where(dice < 0.25, near[ids, rng.integers(_NEIGHBOURS, size=len(ids))], ids)
        ids = np.where(dice > 0.95, everything[rng.integers(len(everything), size=len(ids))], ids)
        kept = ids[(ids > UNKNOWN_ID) & (rng.random(len(ids)) > 0.05)]
        varied.append(joiner.join(vocabulary.pieces[token] for token in kept.tolist()).replace(WORD_START, " ").strip())
    return [text for text in varied if text]


def _neighbours(table: NDArray[np.float32] | None, tokens: NDArray[np.int32], size: int) -> NDArray[np.int64]:
    """(vocabulary, neighbours). Without pretrained vectors, a token's only neighbour is itself."""
    near = np.repeat(np.arange(size)[:, None], _NEIGHBOURS, axis=1)
    if table is not None and size > _NEIGHBOURS:
        for block in np.array_split(tokens, len(tokens) // 512 + 1):
            near[block] = np.argpartition(-(table[block] @ table.T), _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    return near

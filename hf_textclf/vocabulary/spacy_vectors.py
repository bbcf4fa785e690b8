"""The word vectors of a spaCy pipeline, read without spaCy."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import msgpack
import numpy as np
from numpy.typing import NDArray

from ..runtime.text_rules import TextRules
from .vectors import Vectors, distinct_keys

FILES = ("vocab/key2row", "vocab/vectors", "vocab/strings.json", "meta.json")
_MOST_KEYS = 200_000  # commonest first


def read_spacy_vectors(paths: Sequence[Path], name: str) -> Vectors:
    """`paths` are those of FILES. Many keys may share a row, and keys are stored only as hashes of the strings."""
    key2row, matrix, strings, meta = paths
    rows = dict(islice(msgpack.unpackb(key2row.read_bytes(), strict_map_key=False).items(), _MOST_KEYS))
    words = json.loads(strings.read_bytes())
    by_hash = dict(zip(string_hashes(words).tolist(), words, strict=True))
    known = [key for key in rows if key in by_hash]
    chosen = distinct_keys([by_hash[key] for key in known], TextRules())
    vectors = np.load(matrix, allow_pickle=False).astype(np.float16)[[rows[known[i]] for i in chosen.values()]]
    license = json.loads(meta.read_bytes()).get("license", "").lower().replace(" ", "-")  # as the Hub spells it
    return Vectors(list(chosen), vectors, name, license or None)


def string_hashes(words: Sequence[str]) -> NDArray[np.uint64]:
    """MurmurHash64A of the UTF-8 bytes, with seed 1. Words of one length are hashed together."""
    encoded, multiplier, shift = [word.encode(errors="replace") for word in words], np.uint64(0xC6A4A7935BD1E995), 47
    lengths, hashes = np.fromiter(map(len, encoded), np.int64, len(encoded)), np.empty(len(words), np.uint64)
    for length in np.unique(lengths).tolist():
        places, (whole, rest) = np.flatnonzero(lengths == length), divmod(length, 8)
        padded = b"".join(encoded[place].ljust(8 * whole + 8, b"\0") for place in places.tolist())
        blocks = np.frombuffer(padded, "<u8").reshape(len(places), -1)
        state = (np.full(len(places), length, np.uint64) * multiplier) ^ np.uint64(1)
        for block in blocks.T[:whole] * multiplier:
            state = (state ^ (block ^ block >> shift) * multiplier) * multiplier
        if rest:
            state = (state ^ blocks[:, whole]) * multiplier
        state = (state ^ state >> shift) * multiplier
        hashes[places] = state ^ state >> shift
    return hashes

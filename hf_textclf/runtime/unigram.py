"""A compiled twin of the Unigram tokenizers that we save.

`tokenizers` stays the definition: the character table comes from running its normaliser, and a text with any character
outside the table goes to it.
"""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import kernel, run
from .lanes import eight_bytes
from .normalizing import MOST_PER_BYTE, character_table, normalize
from .piece_search import SIEVE_BITS, build_trie, cut_words
from .text_rules import SCORE_STEP, UNKNOWN_ID, WORD_START, TextRules

_WORD_BITS, _WORD_BYTES, _WORD_IDS = 17, 16, 4  # of the memory of words: its size, and the longest word that it takes
_UNKNOWN_PENALTY = round(10 / SCORE_STEP)  # below the lowest piece, as in `tokenizers`


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


class Pieces(NamedTuple):
    characters: NDArray[np.int32]
    trie: NDArray[np.uint64]
    sieve: NDArray[np.uint8]  # a bit for each hash in it, where most failing look-ups end without leaving the cache
    # Words that have been cut before, (slots, 2): their ids, and that XOR the word's hash. Threads share it without a
    # lock, because a half-written slot matches no hash.
    words: NDArray[np.uint64]
    seed: int  # of that hash, so that nobody can craft one word to be taken for another
    unknown_score: int
    top_score: int

    @classmethod
    def of(cls, rules: TextRules, vocabulary: Sequence[Sequence[Any]]) -> "Pieces":
        pieces = [piece for piece, _ in vocabulary]
        scores = np.rint(np.array([score for _, score in vocabulary]) / SCORE_STEP).astype(np.int64)
        ends = np.cumsum([len(piece) for piece in pieces])
        trie = run(build_trie, code_points("".join(pieces)), ends, scores, 1 << int(ends[-1]).bit_length())
        sieve = np.zeros(1 << SIEVE_BITS, bool)
        sieve[trie[:, 0] >> np.uint64(64 - SIEVE_BITS)] = True
        tables = character_table(rules), trie, np.packbits(sieve, bitorder="little")
        words, unknown_score = np.full((1 << _WORD_BITS, 2), 0, np.uint64), int(scores.min()) - _UNKNOWN_PENALTY
        return cls(*tables, words, secrets.randbits(63), unknown_score, int(scores[UNKNOWN_ID + 1 :].max()))


def has_twin(model: dict[str, Any]) -> bool:
    if model.get("type") != "Unigram" or model["unk_id"] != UNKNOWN_ID or model.get("byte_fallback"):
        return False
    ordinary = model["vocab"][UNKNOWN_ID + 1 :]
    steps = np.array([score for _, score in ordinary]) / SCORE_STEP
    exact = bool(np.all((steps == np.rint(steps)) & (steps < 0) & (steps > -(2**30))))
    return exact and any(piece == WORD_START for piece, _ in ordinary)


@kernel
def text_bounds(data: Any, starts: Any) -> Any:
    bounds = np.empty(len(starts) + 2, dtype=np.int64)
    bounds[0], bounds[len(starts) + 1] = 0, len(data)
    for text in range(len(starts)):
        bounds[text + 1] = starts[text]
    return bounds


@kernel
def encode_packed(pieces: Any, data: Any, starts: Any, limit: int) -> Any:
    return encode(pieces, data, text_bounds(data, starts), limit)


@kernel
def encode(pieces: Any, data: Any, bounds: Any, limit: int) -> Any:
    """Flat ids, the offsets of each text in them, and the indexes of the texts left empty for `tokenizers`."""
    characters, trie, sieve, words, seed, unknown_score, top_score = pieces
    longest, room = 0, _WORD_IDS
    for row in range(len(bounds) - 1):
        longest = max(longest, bounds[row + 1] - bounds[row])
        room += min(limit, MOST_PER_BYTE * (bounds[row + 1] - bounds[row]) + 1)
    line, spaces = np.empty(longest + _WORD_BYTES, dtype=np.uint8), np.empty(longest + 1, dtype=np.int32)
    text = np.empty(MOST_PER_BYTE * longest + 2, dtype=np.int32)
    paths = np.empty((len(text), 2), dtype=np.int64)  # the best to here: its score; its last piece's start and id
    ids, offsets = np.empty(room, dtype=np.int32), np.empty(len(bounds), dtype=np.int64)
    skipped = np.empty(len(bounds), dtype=np.int64)
    count = skips = offsets[0] = 0
    for row in range(len(bounds) - 1):
        length, found = bounds[row + 1] - bounds[row], np.uint64(0)
        for at in range(length):
            line[at] = byte = data[np.uint64(bounds[row] + at)]
            spaces[found] = at
            found += np.uint64(byte == 32)
        spaces[found], start, full = length, 0, count + limit
        for word in range(found + np.uint64(1)):
            end: Any = np.int64(spaces[word])
            key = _word_hash(line, start, end - start, seed)
            slot = key >> np.uint64(64 - _WORD_BITS)
            known = words[slot, 0]
            if known ^ words[slot, 1] == key and end - start <= _WORD_BYTES:
                for index in range(_WORD_IDS):
                    ids[np.uint64(count + index)] = (known >> np.uint64(16 * index)) & np.uint64(0xFFFF)
                count += 4 - (known >> np.uint64(48) == 0) - (known >> np.uint64(32) == 0)
                count -= (known >> np.uint64(16) == 0) + (known == 0)
            else:
                size = normalize(line, start, end, characters, text)
                if size < 0:
                    skipped[skips], skips, count = row, skips + 1, offsets[row]
                    break
                before = count
                count = cut_words(text, size, trie, sieve, unknown_score, top_score, paths, ids, count, full)
                if count < full and count - before <= _WORD_IDS and end - start <= _WORD_BYTES:
                    _remember(words, slot, key, ids, before, count)
            if count >= full:
                count = full
                break
            start = end + 1
        offsets[row + 1] = count
    return ids[:count], offsets, skipped[:skips]


@kernel
def _word_hash(line: Any, start: int, length: int, seed: int) -> Any:
    """Of the word's first 16 bytes. It is never 0, as an empty slot's is."""
    ones, half = np.uint64(0xFFFFFFFFFFFFFFFF), np.uint64(4 * min(length, 8))
    first = eight_bytes(line, start) & ~(ones << half << half)
    half = np.uint64(4 * min(max(length - 8, 0), 8))
    second = eight_bytes(line, start + 8) & ~(ones << half << half)
    key = (first ^ np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(2 * seed + 1) + second
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return key + np.uint64(key == 0)


@kernel
def _remember(words: Any, slot: Any, key: Any, ids: Any, start: int, end: int) -> None:
    known = np.uint64(0)
    for index in range(end - start):
        if ids[start + index] > 0xFFFF:
            return
        known |= np.uint64(ids[start + index]) << np.uint64(16 * index)
    words[slot, 0], words[slot, 1] = known, known ^ key

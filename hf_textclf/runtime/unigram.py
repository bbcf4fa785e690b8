"""A compiled twin of the Unigram tokenizers that we save.

Tokenising costs more than the folded network, so it decides the speed. `tokenizers` stays the definition: the
character table comes from running its normaliser, and a text with any character outside the table goes to it.
"""

import functools
import secrets
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import kernel, run
from .lanes import eight_bytes
from .text_rules import SCORE_STEP, UNKNOWN_ID, WORD_START, TextRules

_BREAK = ord(WORD_START)
_TABLE_SIZE = 0x20000
_LONGEST_EXPANSION = 8
_MOST_PER_BYTE = _LONGEST_EXPANSION // 2
_WORD_BITS, _WORD_BYTES, _WORD_IDS = 17, 16, 4  # of the memory of words: its size, and the longest word that it takes
_SIEVE_BITS = 20
_UNKNOWN_PENALTY = round(10 / SCORE_STEP)  # below the lowest piece, as in `tokenizers`
_UNCHANGED = ((0x3400, 0x4DB6), (0x4E00, 0x9FA6), (0xAC00, 0xD7A4))  # ideographs and Hangul syllables
_TABULATED = (
    (0, 0x2800),  # alphabets, punctuation, symbols
    (0x2B00, 0x2B60),  # arrows and stars
    (0x3000, 0x3100),  # kana
    (0x3200, 0x3400),  # enclosed and squared forms
    (0xFE00, 0xFFF0),  # variation selectors, full and half width
    (0x1F000, 0x1FB00),  # emoji
)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


class Pieces(NamedTuple):
    characters: NDArray[np.int32]
    trie: NDArray[np.uint64]
    sieve: NDArray[
        np.uint8
    ]  # a bit for the top of each hash in it. Most look-ups that would fail end here, in the cache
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
        trie = run(_build_trie, code_points("".join(pieces)), ends, scores, 1 << int(ends[-1]).bit_length())
        words, unknown_score = np.full((1 << _WORD_BITS, 2), 0, np.uint64), int(scores.min()) - _UNKNOWN_PENALTY
        top_score = int(scores[UNKNOWN_ID + 1 :].max())
        sieve = np.zeros(1 << _SIEVE_BITS, bool)
        sieve[trie[:, 0] >> np.uint64(64 - _SIEVE_BITS)] = True
        return cls(
            _character_table(rules),
            trie,
            np.packbits(sieve, bitorder="little"),
            words,
            secrets.randbits(63),
            unknown_score,
            top_score,
        )


def has_twin(model: dict[str, Any]) -> bool:
    if model.get("type") != "Unigram" or model["unk_id"] != UNKNOWN_ID or model.get("byte_fallback"):
        return False
    ordinary = model["vocab"][UNKNOWN_ID + 1 :]
    steps = np.array([score for _, score in ordinary]) / SCORE_STEP
    exact = bool(np.all((steps == np.rint(steps)) & (steps < 0) & (steps > -(2**30))))
    return exact and any(piece == WORD_START for piece, _ in ordinary)


@functools.cache
def _character_table(rules: TextRules) -> NDArray[np.int32]:
    """By code point: its one replacement; or minus where in this array a 0-ended run of them starts; or 0."""
    plain = [chr(point) for start, end in _TABULATED for point in range(start, end) if _stands_alone(chr(point))]
    # A private-use character passes through the rules unchanged, and keeps the answers apart.
    fence = "\ue000"
    words = rules.pre_tokenizer().pre_tokenize_str(rules.normalizer().normalize_str(fence + fence.join(plain) + fence))
    expansions = "".join(word for word, _ in words).split(fence)[1:-1]
    table = np.zeros(_TABLE_SIZE, dtype=np.int32)
    runs: list[int] = []
    for start, end in _UNCHANGED:
        table[start:end] = np.arange(start, end)
    for character, expansion in zip(plain, expansions, strict=True):
        if len(expansion) == 1:
            table[ord(character)] = ord(expansion)
        elif len(expansion) <= min(_LONGEST_EXPANSION, _MOST_PER_BYTE * len(character.encode())):
            table[ord(character)] = -(_TABLE_SIZE + len(runs))
            runs += [*map(ord, expansion), 0]
    return np.concatenate([table, np.array(runs, dtype=np.int32)])


def _stands_alone(character: str) -> bool:
    """Whether normalising leaves the character's neighbours alone: no combining marks, and no Hangul jamo."""
    first = unicodedata.normalize("NFKD", character)[0]
    is_selector = "\ufe00" <= first <= "\ufe0f"  # as after an emoji: a mark, but it joins nothing
    return (is_selector or unicodedata.category(first)[0] != "M") and not "\u1100" <= first <= "\u11ff"


@kernel
def _extended(prefix: Any, point: Any) -> Any:
    """The 64-bit hash of a string with one more character. Equal hashes are taken for equal strings."""
    return ((prefix ^ np.uint64(point)) * np.uint64(0x9E3779B97F4A7C15) + (prefix >> np.uint64(32))) | np.uint64(1)


@kernel
def _slot(trie: Any, prefix: Any) -> Any:
    """Where a prefix is in the table, or the free slot where it belongs."""
    mask = np.uint64(len(trie) - 1)
    slot = (prefix >> np.uint64(38)) & mask
    while trie[slot, 0] != prefix and trie[slot, 0]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _build_trie(points: Any, ends: Any, scores: Any, slots: int) -> Any:
    """Every prefix of every piece, as an open hash table, (slots, 2): its hash, and 0 or its piece and score."""
    trie = np.zeros((slots, 2), dtype=np.uint64)
    start = 0
    for piece in range(len(ends)):
        prefix = np.uint64(0)
        for index in range(start, ends[piece]):
            prefix = _extended(prefix, points[index])
            trie[_slot(trie, prefix), 0] = prefix
        if piece > UNKNOWN_ID and prefix:
            trie[_slot(trie, prefix), 1] = (-scores[piece] << 32) | piece
        start = ends[piece]
    return trie


@kernel
def _piece_and_score(entry: Any) -> tuple[Any, Any]:
    return np.int64(entry & np.uint64(0xFFFFFFFF)), -np.int64(entry >> np.uint64(32))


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
        room += min(limit, _MOST_PER_BYTE * (bounds[row + 1] - bounds[row]) + 1)
    line, spaces = np.empty(longest + _WORD_BYTES, dtype=np.uint8), np.empty(longest + 1, dtype=np.int32)
    text = np.empty(_MOST_PER_BYTE * longest + 2, dtype=np.int32)
    paths = np.empty(
        (len(text), 2), dtype=np.int64
    )  # of the best path to here: its score; its last piece's start and id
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
                size = _normalize(line, start, end, characters, text)
                if size < 0:
                    skipped[skips], skips, count = row, skips + 1, offsets[row]
                    break
                before, count = count, _cut(text, size, trie, sieve, unknown_score, top_score, paths, ids, count, full)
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


@kernel
def _normalize(line: Any, at: int, end: int, table: Any, out: Any) -> int:
    """Write UTF-8 as words that each start with a break, and one more break. Gives that one's index, or -1."""
    out[0], size = _BREAK, 1
    previous = np.int32(_BREAK)
    while at < end:
        point: Any = np.int64(line[np.uint64(at)])
        at += 1
        if point >= 0x80:
            more = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> more
            for index in range(more):
                point = point << 6 | line[np.uint64(at + index)] & 0x3F
            at += more
        entry = table[np.uint64(point)] if point < _TABLE_SIZE and at <= end else np.int32(0)
        if entry > 0:
            out[np.uint64(size)] = entry
            size += (entry != _BREAK) | (previous != _BREAK)
            previous = entry
        elif entry == 0:
            return -1
        else:
            place = -np.int64(entry)
            while table[place]:
                out[size] = table[place]
                size += (table[place] != _BREAK) | (previous != _BREAK)
                previous = table[place]
                place += 1
    out[size] = _BREAK
    return size - int(previous == _BREAK)


@kernel
def _cut(
    text: Any,
    size: int,
    trie: Any,
    sieve: Any,
    unknown_score: int,
    top_score: int,
    paths: Any,
    ids: Any,
    count: int,
    full: int,
) -> int:
    """Write the ids of normalised words from `count`, and no further than `full`. Gives where they end."""
    longer_paths = max(3 * top_score, unknown_score + top_score)  # the most that any other kind of path can score
    start = 0
    while start < size and count < full:
        # Most words of a spaced language are one piece.
        prefix, end = _extended(np.uint64(0), _BREAK), start + 1
        while text[np.uint64(end)] != _BREAK:
            prefix = _extended(prefix, text[np.uint64(end)])
            end += 1
        piece, score = _piece_and_score(trie[_slot(trie, prefix), 1])
        if piece and score >= 2 * top_score:  # then no two pieces can beat it
            ids[np.uint64(count)] = piece
            count += 1
        elif not piece and count + 2 <= full and _two_pieces(text, start, end, trie, longer_paths, ids, count):
            count += 2
        else:
            count += _best_pieces(text[start:end], trie, sieve, unknown_score, top_score, paths, ids[count:full])
        start = end
    return count


@kernel
def _two_pieces(text: Any, start: int, end: int, trie: Any, to_beat: int, out: Any, at: int) -> bool:
    """Most other short words are two pieces, which takes a third of the lookups to find. Writes them at `at`."""
    head, found = np.uint64(0), False
    for cut in range(start + 1, end if end - start < 24 else 0):
        head = _extended(head, text[np.uint64(cut - 1)])
        slot = _slot(trie, head)
        first, first_score = _piece_and_score(trie[slot, 1])
        if not trie[slot, 0]:
            break
        if first:
            tail = np.uint64(0)
            for index in range(np.uint64(cut), np.uint64(end)):
                tail = _extended(tail, text[index])
            second, second_score = _piece_and_score(trie[_slot(trie, tail), 1])
            if second and first_score + second_score > to_beat:
                out[at], out[at + 1], to_beat, found = first, second, first_score + second_score, True
    return found


@kernel
def _offer(paths: Any, start: int, end: Any, piece: int, score: int) -> None:
    """Without a branch, which could not be guessed."""
    is_better = (paths[end, 0] - score) >> 63  # all ones, or 0
    paths[end, 0] ^= (paths[end, 0] ^ score) & is_better
    paths[end, 1] ^= (paths[end, 1] ^ (start << 32 | piece)) & is_better


@kernel
def _best_pieces(word: Any, trie: Any, sieve: Any, unknown_score: int, top_score: int, paths: Any, out: Any) -> int:
    """Viterbi over one word. Writes as many ids as fit in `out`, and gives their number."""
    size = len(word)
    for end in range(size + 1):
        paths[end, 0] = -(1 << 60) if end else 0
    for start in range(size):
        prefix, so_far = np.uint64(0), paths[start, 0]
        if so_far + top_score <= paths[size, 0]:  # nothing from here can beat the best way to the end
            continue
        _offer(paths, start, np.uint64(start + 1), UNKNOWN_ID, so_far + unknown_score)  # any piece beats it
        for end in range(np.uint64(start + 1), np.uint64(size + 1)):
            prefix = _extended(prefix, word[end - np.uint64(1)])
            bit = prefix >> np.uint64(64 - _SIEVE_BITS)
            if not (sieve[bit >> np.uint64(3)] >> (bit & np.uint64(7))) & 1:
                break
            piece, score = _piece_and_score(trie[_slot(trie, prefix), 1])
            _offer(paths, start, end, piece, so_far + score - (np.int64(piece == 0) << 62))
    # Walk back, stacking the ids in the score column. A run of unknown characters is one token.
    top, end = size + 1, size
    while end:
        piece = paths[end, 1] & 0xFFFFFFFF
        if piece != UNKNOWN_ID or top > size or paths[top, 0] != UNKNOWN_ID:
            top -= 1
            paths[top, 0] = piece
        end = paths[end, 1] >> 32
    count = min(size + 1 - top, len(out))
    for index in range(count):
        out[index] = paths[top + index, 0]
    return count

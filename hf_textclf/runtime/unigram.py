"""A compiled twin of the Unigram tokenizers that we save.

Tokenising costs more than the folded network, so it decides the speed. `tokenizers` stays the definition: the
character table comes from running its normaliser, and a text with any character outside the table goes to it.
"""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiling import kernel
from .text_rules import SCORE_STEP, UNKNOWN_ID, WORD_START, TextRules

_BREAK = ord(WORD_START)
_TABLE_SIZE = 0x20000
_LONGEST_EXPANSION = 8
_UNKNOWN_PENALTY = round(10 / SCORE_STEP)  # below the lowest piece, as in `tokenizers`
_UNCHANGED = ((0x3400, 0x4DB6), (0x4E00, 0x9FA6), (0xAC00, 0xD7A4))  # ideographs and Hangul syllables
_TABULATED = (
    (0, 0x530),  # Latin, Greek, Cyrillic
    (0x1E00, 0x2800),  # more Latin, punctuation, symbols
    (0x2B00, 0x2B60),  # arrows and stars
    (0x3000, 0x3100),  # kana
    (0x3200, 0x3400),  # enclosed and squared forms
    (0xFE30, 0xFFF0),  # full and half width
    (0x1F300, 0x1FB00),  # emoji
)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


class CompiledUnigram:
    def __init__(self, rules: TextRules, vocabulary: Sequence[Sequence[Any]]) -> None:
        pieces = [piece for piece, _ in vocabulary]
        scores = np.rint(np.array([score for _, score in vocabulary]) / SCORE_STEP).astype(np.int64)
        ends = np.cumsum([len(piece) for piece in pieces])
        self._characters = _character_table(rules)
        self._trie = _build_trie(code_points("".join(pieces)), ends, scores, 1 << int(ends[-1]).bit_length())
        self._unknown_score = int(scores.min()) - _UNKNOWN_PENALTY
        self._top_score = int(scores[UNKNOWN_ID + 1 :].max())

    @staticmethod
    def fits(model: dict[str, Any]) -> bool:
        if model.get("type") != "Unigram" or model["unk_id"] != UNKNOWN_ID or model.get("byte_fallback"):
            return False
        ordinary = model["vocab"][UNKNOWN_ID + 1 :]
        steps = np.array([score for _, score in ordinary]) / SCORE_STEP
        exact = bool(np.all((steps == np.rint(steps)) & (steps < 0) & (steps > -(2**30))))
        return exact and any(piece == WORD_START for piece, _ in ordinary)

    def encode(self, texts: Sequence[str], lengths: NDArray[np.int64], max_length: int) -> Any:
        """Flat ids, the offsets of each text in them, and the indexes of the texts left empty for `tokenizers`."""
        points = code_points("".join(texts))
        return _encode(points, lengths, self._characters, self._trie, self._unknown_score, self._top_score, max_length)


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
        elif len(expansion) <= _LONGEST_EXPANSION:
            table[ord(character)] = -(_TABLE_SIZE + len(runs))
            runs += [*map(ord, expansion), 0]
    return np.concatenate([table, np.array(runs, dtype=np.int32)])


def _stands_alone(character: str) -> bool:
    """Whether normalising leaves the character's neighbours alone: no combining marks, and no Hangul jamo."""
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first)[0] != "M" and not "\u1100" <= first <= "\u11ff"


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
def _normalize(points: Any, table: Any, out: Any) -> int:
    """Write the text as words that each start with a break, and one more break. Gives that one's index, or -1."""
    out[0], size = _BREAK, 1
    previous = np.int32(_BREAK)
    for point in points:
        entry = table[point] if point < _TABLE_SIZE else np.int32(0)
        if entry > 0:
            out[np.uint64(size)] = entry
            size += (entry != _BREAK) | (previous != _BREAK)
            previous = entry
        elif entry == 0:
            return -1
        else:
            index = -np.int64(entry)
            while table[index]:
                out[size] = table[index]
                size += (table[index] != _BREAK) | (previous != _BREAK)
                previous = table[index]
                index += 1
    out[size] = _BREAK
    return size - int(previous == _BREAK)


@kernel
def _encode(points: Any, lengths: Any, table: Any, trie: Any, unknown_score: int, top_score: int, limit: int) -> Any:
    longest, room = 0, 0
    for length in lengths:
        longest = max(longest, length)
        room += min(limit, _LONGEST_EXPANSION * length + 1)
    text = np.empty(_LONGEST_EXPANSION * longest + 2, dtype=np.int32)
    paths = np.empty((len(text), 3), dtype=np.int64)  # best score, start and piece of a path that ends here
    ids = np.empty(room, dtype=np.int32)
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    skipped = np.empty(len(lengths), dtype=np.int64)
    longer_paths = max(3 * top_score, unknown_score + top_score)  # the most that any other kind of path can score
    read = count = skips = 0
    for row, length in enumerate(lengths):
        size = _normalize(points[read : read + length], table, text)
        read += length
        if size < 0:
            skipped[skips] = row
            skips += 1
        start, full = 0, count + limit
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
                count += _best_pieces(text[start:end], trie, unknown_score, top_score, paths, ids[count:full])
            start = end
        offsets[row + 1] = count
    return ids[:count], offsets, skipped[:skips]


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
def _best_pieces(word: Any, trie: Any, unknown_score: int, top_score: int, paths: Any, out: Any) -> int:
    """Viterbi over one word. Writes as many ids as fit in `out`, and gives their number."""
    size = len(word)
    for end in range(size + 1):
        paths[end, 0] = -(1 << 62) if end else 0
    for start in range(size):
        prefix, so_far = np.uint64(0), paths[start, 0]
        if so_far + top_score <= paths[size, 0]:  # nothing from here can beat the best way to the end
            continue
        for end in range(np.uint64(start + 1), np.uint64(size + 1)):
            prefix = _extended(prefix, word[end - np.uint64(1)])
            slot = _slot(trie, prefix)
            piece, score = _piece_and_score(trie[slot, 1])
            if not piece and end == start + 1:
                piece, score = UNKNOWN_ID, unknown_score
            if piece and so_far + score > paths[end, 0]:
                paths[end, 0], paths[end, 1], paths[end, 2] = so_far + score, start, piece
            if not trie[slot, 0]:
                break
    # Walk back, stacking the ids in the score column. A run of unknown characters is one token.
    top, end = size + 1, size
    while end:
        piece = paths[end, 2]
        if piece != UNKNOWN_ID or top > size or paths[top, 0] != UNKNOWN_ID:
            top -= 1
            paths[top, 0] = piece
        end = paths[end, 1]
    count = min(size + 1 - top, len(out))
    for index in range(count):
        out[index] = paths[top + index, 0]
    return count

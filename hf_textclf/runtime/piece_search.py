"""Cutting normalised words into the likeliest pieces, as `tokenizers` does."""

from typing import Any

import numpy as np

from .compiling import kernel
from .lanes import prefetch
from .normalizing import BREAK
from .text_rules import UNKNOWN_ID

SIEVE_BITS = 20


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
def build_trie(points: Any, ends: Any, scores: Any, slots: int) -> Any:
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
def cut_words(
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
        prefix, end = _extended(np.uint64(0), BREAK), start + 1
        while text[np.uint64(end)] != BREAK:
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
        if start + 7 <= size:  # a look-up takes longer than a step, so those of a later start are begun now
            prefix = _extended(np.uint64(0), word[np.uint64(start + 4)])
            for index in range(5, 7):
                prefix = _extended(prefix, word[np.uint64(start + index)])
                prefetch(sieve, prefix >> np.uint64(67 - SIEVE_BITS))
                prefetch(trie, 2 * np.int64((prefix >> np.uint64(38)) & np.uint64(len(trie) - 1)))
        prefix, so_far = np.uint64(0), paths[start, 0]
        if so_far + top_score <= paths[size, 0]:  # nothing from here can beat the best way to the end
            continue
        prefix = _extended(prefix, word[np.uint64(start)])
        piece, score = _piece_and_score(trie[_slot(trie, prefix), 1])
        _offer(paths, start, np.uint64(start + 1), piece or UNKNOWN_ID, so_far + (score if piece else unknown_score))
        for end in range(np.uint64(start + 2), np.uint64(size + 1)):
            prefix = _extended(prefix, word[end - np.uint64(1)])
            bit = prefix >> np.uint64(64 - SIEVE_BITS)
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

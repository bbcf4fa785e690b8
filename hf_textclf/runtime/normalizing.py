"""`TextRules` as a table of characters, made by running the real normaliser, and the kernel that applies it."""

import functools
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiling import kernel
from .text_rules import WORD_START, TextRules

BREAK = ord(WORD_START)
_TABLE_SIZE = 0x20000
_LONGEST_EXPANSION, MOST_PER_BYTE = 8, 4  # characters that one may become; others are left out of the table
_UNCHANGED = ((0x3400, 0x4DB6), (0x4E00, 0x9FA6), (0xAC00, 0xD7A4))  # ideographs and Hangul syllables
_TABULATED = (
    (0, 0x2800),  # alphabets, punctuation, symbols
    (0x2B00, 0x2B60),  # arrows and stars
    (0x3000, 0x3100),  # kana
    (0x3200, 0x3400),  # enclosed and squared forms
    (0xFE00, 0xFFF0),  # variation selectors, full and half width
    (0x1F000, 0x1FB00),  # emoji
)


@functools.cache
def character_table(rules: TextRules) -> NDArray[np.int32]:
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
        elif len(expansion) <= min(_LONGEST_EXPANSION, MOST_PER_BYTE * len(character.encode())):
            table[ord(character)] = -(_TABLE_SIZE + len(runs))
            runs += [*map(ord, expansion), 0]
    return np.concatenate([table, np.array(runs, dtype=np.int32)])


def _stands_alone(character: str) -> bool:
    """Whether normalising leaves the character's neighbours alone: no combining marks, and no Hangul jamo."""
    first = unicodedata.normalize("NFKD", character)[0]
    is_selector = "\ufe00" <= first <= "\ufe0f"  # as after an emoji: a mark, but it joins nothing
    return (is_selector or unicodedata.category(first)[0] != "M") and not "\u1100" <= first <= "\u11ff"


@kernel
def normalize(line: Any, at: int, end: int, table: Any, out: Any) -> int:
    """Write UTF-8 as words that each start with a break, and one more break. Gives that one's index, or -1."""
    out[0], size = BREAK, 1
    previous = np.int32(BREAK)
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
            size += (entry != BREAK) | (previous != BREAK)
            previous = entry
        elif entry == 0:
            return -1
        else:
            place = -np.int64(entry)
            while table[place]:
                out[size] = table[place]
                size += (table[place] != BREAK) | (previous != BREAK)
                previous = table[place]
                place += 1
    out[size] = BREAK
    return size - int(previous == BREAK)

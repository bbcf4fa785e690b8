"""Which writing systems a body of text uses."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Sequence

JAPANESE, LATIN = "JAPANESE", "LATIN"
_JAPANESE_NAMES = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC"}
_LEAST_SHARE = 0.01  # of rows; below it, a script is a stray quotation or an emoticon


@functools.cache
def script_of(character: str) -> str | None:
    """None for digits, punctuation and symbols, which every script shares."""
    if not character.isalpha():
        return None
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").partition(" ")[0]
    return JAPANESE if name in _JAPANESE_NAMES else name


def script_shares(texts: Sequence[str]) -> dict[str, float]:
    """The share of rows that hold each script, for the scripts in real use."""
    rows = Counter(script for text in texts for script in set(map(script_of, set(text[:500]))) if script)
    return {script: count / len(texts) for script, count in rows.items() if count >= _LEAST_SHARE * len(texts)}


def language_of(text: str) -> str | None:
    """Japanese or English, by its letters alone, as a code. None for any other script."""
    scripts = Counter(filter(None, map(script_of, text[:500])))
    if scripts[JAPANESE] > scripts.total() / 10:
        return "ja"
    return "en" if scripts[LATIN] > scripts.total() / 2 else None


def is_japanese(texts: Sequence[str]) -> bool:
    """Whether enough of the text has no spaces between words for that to decide how it is cut."""
    return script_shares(texts[:: len(texts) // 2000 + 1]).get(JAPANESE, 0) > 0.2

"""Japanese words as Unigram pieces, so that a model reads whole words and still predicts without a dictionary."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..models.segmentation import runs_of, tagger
from ..runtime.text_rules import TextRules
from ..support.log import logger
from .scripts import JAPANESE, script_of
from .tokenizer_building import normalize_all, savable_words
from .vectors import Vectors

_LEMMA, _BASE_FORM = 7, 10  # among UniDic's features
_PIECE_COST = 3.0  # without it, kana words fall apart into common particles
_INFLECTED_WORDS = 12_000  # the commonest, whose stems are added whether or not the texts show them
# What a dictionary form's last kana becomes before the usual endings.
_STEMS = {
    "う": "いっわ",
    "く": "きいか",
    "ぐ": "ぎい",
    "す": "しさ",
    "つ": "ちった",
    "ぶ": "びんば",
    "む": "みんま",
    "る": "りっら",
    "い": "く",
}
_MOST_CHARACTERS = 3_000_000  # for MeCab, which reads about half a million a second


@dataclass
class SurfaceForms:
    """The words of some texts as they are written there."""

    rows: Counter[str] = field(default_factory=Counter)
    keys: dict[str, str] = field(default_factory=dict)  # word lists hold only dictionary forms: 食べ is under 食べる
    stems: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, texts: Sequence[str], words: Vectors) -> "SurfaceForms":
        forms = cls(keys=(stems := _stems(words)), stems=list(stems))
        try:
            cut = tagger()
        except ImportError:
            logger.info("With MeCab (pip install 'hf-textclf[ja]'), more of your own words would be found.")
            return forms
        readings = Counter[tuple[str, str]]()
        texts = texts[:: sum(map(len, texts)) // _MOST_CHARACTERS + 1]
        for text in normalize_all(texts, TextRules()):
            nodes = {(node.surface, node.feature_raw) for run in runs_of(text) for node in cut(run)}
            readings.update(nodes)
            forms.rows.update({surface for surface, _ in nodes})
        # The commonest reading comes last, and stays. Ties must not follow a set's order, which varies by process.
        for surface, features in sorted(readings, key=lambda reading: (readings[reading], reading)):
            parts = features.split(",")
            spellings = [parts[_LEMMA].partition("-")[0], parts[_BASE_FORM]] if len(parts) > _BASE_FORM else []
            is_inflected = spellings and spellings[1] != surface
            candidates = [*spellings, surface] if is_inflected or _is_kana(surface) else [surface, *spellings]
            if key := next((key for key in candidates if key in words.index), None):
                forms.keys[surface] = key
        return forms

    def piece_scores(self, spare: Sequence[str], words: Vectors, min_rows: int, most: int) -> dict[str, float]:
        """The texts' own words, then `spare` ones, with log-probabilities from their use and their rank in `words`."""
        own = list(filter(is_japanese_word, savable_words(self.rows, min_rows)))
        total, kept = self.rows.total() or 1, set(own)

        def score(word: str) -> float:
            rank = words.index.get(word, words.index.get(self.keys.get(word, ""), 0) + _INFLECTED_WORDS)
            return math.log(self.rows[word] * (word in kept) / total / 2 + 1 / (20 * (rank + 10))) - _PIECE_COST

        return {word: score(word) for word in list(dict.fromkeys([*own, *self.stems, *spare]))[:most]}


def _stems(words: Vectors) -> dict[str, str]:
    """Inflected forms of the commonest verbs and adjectives, by rule, with their dictionary forms."""
    stems: dict[str, str] = {}
    for word in words.keys[:_INFLECTED_WORDS]:
        if word[-1] in _STEMS and not _is_kana(word):
            root = word[:-1]
            endings = [""] if word[-1] == "る" and _is_kana(root[-1]) else list(_STEMS[word[-1]])
            for stem in (root + ending for ending in endings + ["かっ"] * (word[-1] == "い")):
                if stem not in words.index:
                    stems.setdefault(stem, word)
    return stems


def is_japanese_word(word: str) -> bool:
    return any(script_of(character) == JAPANESE for character in word)


def _is_kana(word: str) -> bool:
    return all("ぁ" <= character <= "ん" for character in word)

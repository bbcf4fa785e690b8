"""Numbers for each token, by which a model knows the texts that it should not answer.

Two are log-ratios of how often the training texts use the token: to how often any text does (`familiarity`), and to
how often random letters would spell it (`legibility`). A text's familiarity is its tokens' mean, and it is illegible if
their legibility sums to less than 0. The counts themselves (`row_share`) serve a continued model's rehearsal.
"""

import json
import math
import unicodedata

import numpy as np
import scipy.sparse as sparse
from numpy.typing import NDArray

from ..runtime.text_rules import UNKNOWN_ID, WORD_START
from ..spec.limits import MIN_ROWS
from ..spec.thresholds import Floats
from ..storage.checkpoint import Checkpoint
from ..tables.examples import Examples
from ..vocabulary.scripts import script_of
from ..vocabulary.vocabulary import Vocabulary

_MOST_TOKENS = 2048  # of a text
_EVERYDAY_TOKENS = 10_000
_UNSEEN_SHARE = 0.3  # of a new text's tokens, which are taken to be drawn from the language at large
_LETTERS = {"CJK": 20_000, "HIRAGANA": 50, "KATAKANA": 50, "HANGUL": 500}  # in everyday use; other alphabets have 20
_LEADING_SHARE = 0.02  # of the texts must be mostly in a script for the model to read it
_UNFAMILIAR_SHARE, _ILLEGIBLE_SHARE = 0.05, 0.001  # of the texts that are like the training texts
_STEP = 1 / 64  # sums of its multiples are exact, so every implementation decides alike


class TokenCounts:
    """Which tokens some texts use. Scales are set on those texts, each as if it had been left out."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary, min_rows: int, earlier: Checkpoint | None) -> None:
        self._earlier = earlier
        self._pieces, self._tokenizer = vocabulary.pieces, vocabulary.tokenizer
        self._counts = self._counted(examples.distinct_texts())  # (texts, vocabulary)
        self._general = general_frequencies(vocabulary.tokenizer_json)
        # A rare word in a few rows may be a name, and must leave no trace.
        is_everyday = self._general >= np.sort(self._general)[-_EVERYDAY_TOKENS:][0]
        least, rows = np.where(is_everyday, 1, min_rows), self._counts.getnnz(axis=0)
        self._rows, self._other_rows = (found * (found >= least) for found in (rows, rows - 1))
        left_out = _means(self._counts, self._raw_familiarity(self._other_rows))
        self._lowest, usual = np.quantile(left_out, [_UNFAMILIAR_SHARE, 0.5])
        self._spread = max(usual - self._lowest, 0.1)

    def tensors(self) -> dict[str, NDArray[np.float16]]:
        tables = {"familiarity": self._familiarity(self._rows), "legibility": self._legibility()}
        tables["row_share"] = self._with_earlier("row_share", self._rows / self._counts.shape[0])
        return {f"evidence.{name}": values.astype(np.float16) for name, values in tables.items()}

    def left_out_familiarity(self, examples: Examples) -> Floats:
        """Of texts that were counted, as if they had not been."""
        return _means(self._counted(examples.texts()), self._familiarity(self._other_rows))

    def _counted(self, texts: list[str]) -> sparse.csr_matrix:
        ids, offsets = self._tokenizer.encode(texts, _MOST_TOKENS)
        counts = sparse.csr_matrix((np.ones(len(ids), np.float32), ids, offsets), (len(texts), len(self._pieces)))
        counts.sum_duplicates()
        return counts

    def _frequencies(self, rows: Floats) -> Floats:
        return np.asarray((1 - _UNSEEN_SHARE) * rows / max(1, self._rows.sum()) + _UNSEEN_SHARE * self._general)

    def _raw_familiarity(self, rows: Floats) -> Floats:
        rows = rows * (np.arange(len(rows)) > UNKNOWN_ID)
        # Any text can be spelled with short pieces, so a long one in common says more.
        lengths = np.array([len(piece.lstrip(WORD_START)) for piece in self._pieces])
        return np.asarray(np.log(self._frequencies(rows) / self._general) + 2 * np.log1p(lengths) * (rows > 0))

    def _familiarity(self, rows: Floats) -> Floats:
        """On a scale where a usual text has 1, and one in twenty is below 0."""
        return _in_steps(self._with_earlier("familiarity", (self._raw_familiarity(rows) - self._lowest) / self._spread))

    def _legibility(self) -> Floats:
        by_chance = np.array([-sum(map(_cost_at_random, piece)) for piece in self._pieces])
        is_mark = np.array([all(map(_is_mark, piece)) for piece in self._pieces])
        is_ordinary = np.array([index > UNKNOWN_ID and piece != WORD_START for index, piece in enumerate(self._pieces)])
        is_native, least = self._in_leading_scripts() & is_ordinary, np.where(is_mark, -_STEP, -0.25)
        # A vocabulary of whole words meets many unknown ones in the best of texts.
        unknown_share = self._counts[:, UNKNOWN_ID].sum() / max(1, self._counts.sum())
        least[UNKNOWN_ID] = np.log(np.clip(2 * unknown_share, 0.05, 0.8))

        def evidence(rows: Floats) -> Floats:
            ratios = (np.log(self._frequencies(rows)) - by_chance).clip(-3, 8)
            is_borrowed = is_ordinary & ~is_mark & (rows >= MIN_ROWS)  # such as "PDF" in Japanese
            return np.where(is_native, ratios, np.where(is_borrowed, np.maximum(ratios, least), least))

        # Native tokens get a bonus, large enough for all but the oddest training texts to be legible.
        sums, natives = self._counts @ evidence(self._other_rows), self._counts @ is_native
        needed = np.quantile(-sums[natives > 0] / natives[natives > 0], 1 - _ILLEGIBLE_SHARE) if natives.any() else 0
        return _in_steps(self._with_earlier("legibility", evidence(self._rows) + is_native * max(1, needed + 0.4)))

    def _with_earlier(self, name: str, values: Floats) -> Floats:
        """A continued model keeps whatever it knew."""
        if self._earlier is not None:
            old = self._earlier.weights(f"evidence.{name}")
            values = np.concatenate([np.maximum(values[: len(old)], old), values[len(old) :]])
        return values

    def _in_leading_scripts(self) -> NDArray[np.bool_]:
        """Which tokens are in a script that leads in enough texts. Texts without letters count as a script."""
        scripts = [next(filter(None, map(script_of, piece)), "") for piece in self._pieces]
        scripts[: UNKNOWN_ID + 1] = [""] * (UNKNOWN_ID + 1)
        names, script = np.unique(scripts, return_inverse=True)  # "" comes first, and so wins a tie at zero
        tokens = self._counts @ (np.eye(len(names), dtype=np.float32)[script] * (names != ""))  # (texts, scripts)
        return np.asarray(
            (np.bincount(tokens.argmax(axis=1), minlength=len(names)) >= _LEADING_SHARE * len(tokens))[script]
        )


def general_frequencies(tokenizer_json: str) -> Floats:
    """By Zipf's law, from the tokens' ranks: subwords have scores, and words come commonest first."""
    entries = json.loads(tokenizer_json)["model"]["vocab"]
    costs = [-score for _, score in entries] if isinstance(entries, list) else range(len(entries))
    frequencies = 1 / (30 + np.argsort(np.argsort(costs, kind="stable")))
    return np.asarray(frequencies / frequencies.sum())


def _cost_at_random(character: str) -> float:
    alphabet = unicodedata.name(character, "").partition(" ")[0]
    return math.log(_LETTERS.get(alphabet, 20)) if character.isalpha() else 1.5


def _is_mark(character: str) -> bool:
    """Digits and punctuation, which any text may hold. An emoji says something."""
    return not character.isalpha() and (
        character.isascii() or character == WORD_START or unicodedata.category(character) != "So"
    )


def _in_steps(values: Floats) -> Floats:
    return np.asarray(np.rint(values.clip(-30, 30) / _STEP) * _STEP)


def _means(counts: sparse.csr_matrix, values: Floats) -> Floats:
    return np.asarray(counts @ values / np.asarray(counts.sum(axis=1)).ravel().clip(min=1))

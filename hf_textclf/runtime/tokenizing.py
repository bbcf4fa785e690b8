"""Texts to token ids, for training and prediction alike."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, models

from ..models import segmentation
from ..spec.errors import TextClfError
from ..support.strings import well_formed
from .compiling import run
from .text_rules import PAD, UNKNOWN, TextRules
from .texts import Column, as_texts, packed, picked
from .unigram import Pieces, encode_packed, has_twin


class Tokens(NamedTuple):
    """The ids of text i are `ids[offsets[i] : offsets[i + 1]]`."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def from_rows(cls, rows: Sequence[Any]) -> "Tokens":
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    def rows(self) -> list[NDArray[np.int32]]:
        return [self.ids[start:end] for start, end in pairwise(self.offsets.tolist())]

    def first(self, texts: int) -> "Tokens":
        return Tokens(self.ids[: self.offsets[texts]], self.offsets[: texts + 1])

    def padded_batches(self, budget: int = 8192) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Row indexes and their ids, (batch, length), with like lengths together and about `budget` ids in each."""
        lengths = np.diff(self.offsets)
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            width = max(1, int(lengths[order[0]]))
            rows, order = np.split(order, [max(1, budget // width)])
            inside = np.arange(width) < lengths[rows, None]
            padded = np.zeros(inside.shape, dtype=np.int64)
            padded[inside] = self.ids[(self.offsets[rows, None] + np.arange(width))[inside]]
            yield rows, padded


class TextTokenizer:
    """Gives the ids that `tokenizers` gives for a tokenizer.json, through the compiled twin where there is one."""

    def __init__(self, tokenizer_json: str, *, mecab: bool = False) -> None:
        self.json, self.mecab = tokenizer_json, mecab
        definition = json.loads(tokenizer_json)
        vocabulary, added = definition["model"]["vocab"], definition["added_tokens"]
        ids = vocabulary.values() if isinstance(vocabulary, dict) else [len(vocabulary) - 1]
        self.vocab_size: int = 1 + max([*ids, *(token["id"] for token in added)])
        rules = _rules_of(definition)
        only_ours = all(token["special"] and token["content"] in (PAD, UNKNOWN) for token in added)
        only_ours &= not (definition["post_processor"] or {}).get("special_tokens")
        self._rules = rules if only_ours and not mecab and has_twin(definition["model"]) else None
        if self._rules is None:
            self.reference  # noqa: B018 - a damaged file should fail now, not at the first text
        if mecab:
            require_mecab()

    @cached_property
    def twin(self) -> Pieces | None:
        return Pieces.of(self._rules, json.loads(self.json)["model"]["vocab"]) if self._rules else None

    @cached_property
    def reference(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self.json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a literal "[PAD]" is text
        return tokenizer

    def encode(self, texts: Column, max_length: int, first: int | None = None) -> Tokens:
        """With the index of the `first` text, they are checked as a user's."""
        if self.twin is None or not len(texts):
            return self.by_reference(texts if first is None else as_texts(texts, first), max_length)
        ids, offsets, skipped = run(encode_packed, self.twin, *packed(texts, first), max_length)
        if len(skipped):
            extra = self.by_reference(picked(texts, skipped), max_length)
            sizes, extra_sizes = np.diff(offsets), np.diff(extra.offsets)
            ids = np.insert(ids, np.repeat(offsets[skipped], extra_sizes), extra.ids)
            sizes[skipped] = extra_sizes
            offsets[1:] = np.cumsum(sizes)
        return Tokens(ids, offsets)

    def locate(self, text: str, max_length: int) -> tuple[list[int], list[tuple[int, int]]]:
        """One text's ids, and where each token lies in the text as it was given."""
        prepared = self._prepare(text)
        encoding = self.reference.encode(prepared)
        ids = encoding.ids
        kept = [index for index, token in enumerate(ids) if token][:max_length]
        spans = list(map(encoding.offsets.__getitem__, kept))
        if self.mecab:
            origins = _origins(prepared, text)
            spans = [(origins[start], origins[end - 1] + 1) for start, end in spans]
        return [ids[index] for index in kept], [(start, _past_marks(text, end)) for start, end in spans]

    def _prepare(self, text: str) -> str:
        text = well_formed(text)
        return segmentation.segment(text) if self.mecab else text

    def by_reference(self, texts: Sequence[str], max_length: int) -> Tokens:
        prepared = [self._prepare(text) for text in texts]
        rows = (found.ids for found in self.reference.encode_batch_fast(prepared))
        # The model skips id 0, whatever it stands for.
        return Tokens.from_rows([list(filter(None, ids))[:max_length] for ids in rows])


def require_mecab() -> None:
    try:
        segmentation.tagger()
    except ImportError as error:
        raise TextClfError(f"{error} (or install hf-textclf with its `ja` extra)") from error


def _rules_of(definition: dict[str, Any]) -> TextRules | None:
    for rules in (TextRules(*flags) for flags in product((False, True), repeat=2)):
        probe = Tokenizer(models.Unigram())
        probe.normalizer, probe.pre_tokenizer = rules.normalizer(), rules.pre_tokenizer()
        ours = json.loads(probe.to_str())
        if all(definition[part] == ours[part] for part in ("normalizer", "pre_tokenizer")):
            return rules
    return None


def _is_mark(character: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0


def _past_marks(text: str, end: int) -> int:
    """Normalising joins a voicing mark to its letter, and the token's offsets then leave the mark out."""
    while end < len(text) and _is_mark(text[end]):
        end += 1
    return end


def _origins(segmented: str, text: str) -> list[int]:
    """For each character of the segmented text, the index of the character of `text` that it came from."""

    def size(character: str) -> int:
        # Decomposed, both texts hold the same characters apart from spaces.
        return sum(not (part.isspace() or part == "\0") for part in unicodedata.normalize("NFKD", character))

    starts = np.cumsum([0, *map(size, segmented)])[:-1]
    found = np.searchsorted(np.cumsum([size(character) for character in text]), starts, side="right")
    return list(np.minimum(found, len(text) - 1).tolist())

"""What a model reads: a tokenizer, and the vectors that its tokens start with."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..runtime.text_rules import PAD, PAD_ID, UNKNOWN, UNKNOWN_ID, WORD_START, TextRules
from ..runtime.tokenizing import TextTokenizer
from ..spec.errors import TextClfError
from ..spec.limits import MIN_ROWS, WHOLE_TEXT
from ..spec.report import VectorSource
from ..support.log import logger
from ..support.strings import without_identifiers
from . import tokenizer_building as building
from .pretrained_tables import ENGLISH_TABLE, MULTILINGUAL_TABLE
from .scripts import JAPANESE, LATIN, is_japanese, script_of, script_shares
from .vector_files import zipf_scores
from .vector_sources import load_vectors
from .vectors import Vectors

_PRETRAINED_SIZE, _LEARNED_WORDS, _LEARNED_PIECES = 36_000, 20_000, 8_000
_VECTOR_NORM = 4.0
_LONG_RUN = re.compile(r"(?<!\S)\S{501,}")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokenizer_json: str
    kind: str
    table: NDArray[np.float32] | None = None  # (tokens, size)
    origin: VectorSource | None = None

    @cached_property
    def tokenizer(self) -> TextTokenizer:
        return TextTokenizer(self.tokenizer_json, mecab=self.kind == "mecab")

    @cached_property
    def pieces(self) -> list[str]:
        return building.pieces_of(self.tokenizer_json)


def pretrained_vectors(embeddings: str, texts: Sequence[str]) -> Vectors | None:
    """The vectors that `--embeddings` names. "auto" chooses by the texts' script."""
    if embeddings == "auto":
        embeddings = ENGLISH_TABLE if set(script_shares(texts)) <= {LATIN} else MULTILINGUAL_TABLE
    return None if embeddings == "none" else load_vectors(embeddings)


def learnable(texts: Sequence[str]) -> list[str]:
    """What a saved vocabulary may be made of: no address or long number, and no run so long that BPE would stall."""

    def chopped(run: re.Match[str]) -> str:
        return " ".join(run[0][start : start + 500] for start in range(0, len(run[0]), 500))

    return [_LONG_RUN.sub(chopped, without_identifiers(unicodedata.normalize("NFKC", text))) for text in texts]


def build_vocabulary(
    texts: Sequence[str],
    kind: str,
    vectors: Vectors | None = None,
    *,
    size: int | None = None,
    embedding_size: int | None = None,
    min_rows: int = MIN_ROWS,
    are_word_indexes: bool = False,
) -> Vocabulary:
    """`texts` should be distinct, so that a copied row does not count as two."""
    japanese = is_japanese(texts)
    if kind in ("words", "clean-words") and japanese and np.mean([text.count(" ") / len(text) for text in texts]) < 0.1:
        raise TextClfError(
            f"--tokens {kind} cuts at spaces, and this Japanese text has too few. Use --tokens mecab or subwords."
        )
    if kind == "subwords" and vectors is not None and vectors.scores is None:  # a list of whole words
        kind, vectors = (
            (kind, replace(vectors, scores=zipf_scores(len(vectors.keys)))) if japanese else ("words", vectors)
        )

    public = texts if are_word_indexes else learnable(texts)
    if kind in building.WORD_KINDS:
        words = building.common_words(public, kind, min_rows)[: size or _LEARNED_WORDS]
        if vectors is not None:  # words that training never shows keep their meaning
            known = _keys_in_use(vectors, texts)
            spare = [key.lstrip(WORD_START) for key in known if vectors.scores is None or _is_whole_word(key)]
            words = list(dict.fromkeys([*words, *spare]))[: size or _PRETRAINED_SIZE]
        tokenizer_json = building.word_tokenizer(words, kind).to_str()
    elif kind == "subwords" and vectors is not None:
        tokenizer_json = building.unigram_json(
            _cut_table(vectors, texts, public, size or _PRETRAINED_SIZE, min_rows), vectors.rules
        )
    else:
        rules = TextRules(split_punctuation=kind == "subwords" and not japanese)
        longest = 1 if kind == "characters" else 6 if japanese else 16
        scores = building.learn_pieces(texts, public, rules, size or _LEARNED_PIECES, min_rows, longest)
        if vectors is not None:
            scores |= {key: scores[WORD_START] for key in _keys_in_use(vectors, texts) if len(key) == 1}
        tokenizer_json = building.unigram_json(scores, rules)

    vocabulary = Vocabulary(tokenizer_json, kind)
    if vectors is None:
        _say_if_too_few_words(vocabulary, texts, min_rows)
        return vocabulary
    table, found = starting_table(vocabulary.pieces, vectors, embedding_size, as_pieces=kind not in building.WORD_KINDS)
    ids = vocabulary.tokenizer.encode(texts, WHOLE_TEXT).ids
    if WORD_START in vocabulary.pieces:
        ids = ids[ids != vocabulary.pieces.index(WORD_START)]
    coverage = float(found[ids].mean()) if len(ids) else 0.0
    if coverage < 0.05:
        raise TextClfError(
            f"The vectors cover {coverage:.0%} of the training text. Check that their language suits it, and that "
            "--tokens matches their keys; or pass --embeddings none."
        )
    logger.info(f"Vectors from {vectors.source}: {len(table):,} tokens, covering {coverage:.1%} of the training text.")
    return replace(vocabulary, table=table, origin=VectorSource(vectors.source, vectors.license, coverage))


def _say_if_too_few_words(vocabulary: Vocabulary, texts: Sequence[str], min_rows: int) -> None:
    unknown = vocabulary.tokenizer.encode(texts[:: len(texts) // 1000 + 1], 512).ids == UNKNOWN_ID
    if min_rows > 2 and unknown.sum() > len(unknown) / 4:
        logger.warning(
            f"{unknown.mean():.0%} of the text is words found in under {min_rows} rows, which are not saved in case "
            "they are names. Use --tokens subwords or pretrained vectors, or --min-rows 2 if nothing is private."
        )


def starting_table(
    pieces: Sequence[str], vectors: Vectors, size: int | None, *, as_pieces: bool
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Vectors centred, reduced by PCA and of equal length; and which pieces had one. The others are random."""
    table = vectors.lookup(pieces, as_pieces=as_pieces)
    table[[PAD_ID, UNKNOWN_ID]] = 0
    found = np.count_nonzero(table, axis=1) > 0
    if found.sum() > 50:
        table -= table[found].mean(axis=0)
    size = size or min(table.shape[1], 256 if vectors.scores is not None else 300)
    if size < table.shape[1]:
        known = table[found]
        table = table @ np.linalg.eigh(known.T @ known)[1][:, ::-1][:, :size]
    table[~found] = np.random.default_rng(0).normal(size=((~found).sum(), table.shape[1]))
    table *= _VECTOR_NORM / np.linalg.norm(table, axis=1, keepdims=True).clip(min=1e-12)
    table[UNKNOWN_ID] = 0  # id 0 keeps a random vector, by which filters can tell the ends of a text
    return table, found


def spell(pieces: Sequence[str], width: int) -> tuple[list[str], NDArray[np.int32]]:
    """The characters of a vocabulary, and each token's first `width` character ids, (tokens, width)."""
    ordinary = pieces[UNKNOWN_ID + 1 :]
    if WORD_START not in ordinary:  # whole words: keep the gaps between them
        ordinary = [WORD_START + word for word in ordinary]
    # In order of first use, so that a vocabulary that has grown keeps its old character ids.
    characters = [PAD, UNKNOWN, *dict.fromkeys("".join(ordinary))]
    ids = {character: index for index, character in enumerate(characters)}
    spellings = np.zeros((len(pieces), width), dtype=np.int32)
    spellings[UNKNOWN_ID, 0] = UNKNOWN_ID
    for row, piece in enumerate(ordinary, UNKNOWN_ID + 1):
        spellings[row, : len(piece)] = [ids[character] for character in piece[:width]]
    return characters, spellings


def _is_whole_word(piece: str) -> bool:
    return len(piece) > 1 and (piece.startswith(WORD_START) or not piece.isascii())


def _keys_in_use(vectors: Vectors, texts: Sequence[str]) -> list[str]:
    """The keys written in the texts' scripts. A multilingual table spends its Latin keys on a hundred languages,
    so the texts' other scripts come first."""
    scripts = set(script_shares(texts))

    def allowed(character: str) -> bool:
        script = script_of(character)
        if script == JAPANESE and script in scripts:  # leave out the ideographs that only Chinese uses
            return bool(character.encode("cp932", "ignore"))
        return script is None or character.isascii() or (script in scripts and scripts != {JAPANESE, LATIN})

    alphabet = set(filter(allowed, set("".join(vectors.keys))))
    keys = [
        key
        for key in vectors.keys
        if alphabet.issuperset(key) and (key[1:].isalpha() or without_identifiers(key) == key)
    ]
    return sorted(keys, key=lambda key: len(body := key.lstrip(WORD_START)) > 1 and body.isascii())


def _cut_table(
    vectors: Vectors, texts: Sequence[str], public: Sequence[str], size: int, min_rows: int
) -> dict[str, float]:
    """The pieces that the texts use, then the commonest others in their scripts, with their scores."""
    assert vectors.scores is not None
    rows = Counter(token for ids in vectors.tokenizer.encode(public, WHOLE_TEXT).rows() for token in set(ids.tolist()))
    pieces = [PAD, UNKNOWN, *vectors.keys, WORD_START]
    used = Counter({pieces[token]: count for token, count in rows.items() if token > UNKNOWN_ID})
    characters = building.common_characters(texts, vectors.rules, min_rows)
    wanted = [WORD_START, *characters, *building.frequent(used, min_rows), *_keys_in_use(vectors, texts)]
    lowest = float(vectors.scores.min())
    kept = list(dict.fromkeys(wanted))[:size]
    # In the table's order, so that ids say nothing of how often the texts use a piece.
    kept.sort(key=lambda piece: (vectors.index.get(piece, len(pieces)), piece))
    return {piece: float(vectors.scores[vectors.index[piece]]) if piece in vectors.index else lowest for piece in kept}

"""What a model reads: a tokenizer, and the vectors that its tokens start with."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..runtime.text_rules import PAD, UNKNOWN, UNKNOWN_ID, WORD_START, TextRules
from ..runtime.tokenizing import TextTokenizer
from ..spec.errors import TextClfError
from ..spec.limits import MIN_ROWS, WHOLE_TEXT
from ..spec.read_options import as_list
from ..spec.report import VectorSource
from ..support.log import logger
from ..support.memory import give_back_memory
from ..support.strings import without_identifiers
from . import tokenizer_building as building
from .embedding_table import starting_table
from .japanese_words import SurfaceForms, is_japanese_word
from .pretrained_tables import ENGLISH_TABLE, JAPANESE_WORDS, MULTILINGUAL_TABLE
from .scripts import JAPANESE, LATIN, is_japanese, script_of, script_shares
from .vector_sources import load_vectors
from .vectors import Vectors

_PRETRAINED_SIZE, _LEARNED_WORDS, _LEARNED_PIECES = 36_000, 20_000, 8_000
_JAPANESE_SIZE = 48_000  # with a word list
_CHARACTER_SCORE = -18.0  # below most words'
_LONG_RUN = re.compile(r"(?<!\S)\S{501,}")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokenizer_json: str
    kind: str
    table: NDArray[np.float32] | None = None  # (tokens, size)
    origins: Sequence[VectorSource] = ()
    encoder: str | None = None  # the Hub id or folder of the model that gave the subword vectors

    @cached_property
    def tokenizer(self) -> TextTokenizer:
        return TextTokenizer(self.tokenizer_json, mecab=self.kind == "mecab")

    @cached_property
    def pieces(self) -> list[str]:
        return building.pieces_of(self.tokenizer_json)


def pretrained_vectors(embeddings: str | Sequence[str], texts: Sequence[str]) -> list[Vectors]:
    """The vectors that `--embeddings` names. "auto" chooses by the texts' script."""
    names = [name for name in as_list(embeddings) if name != "none"]
    return [found for name in names for found in (_usual_vectors(texts) if name == "auto" else [load_vectors(name)])]


def _usual_vectors(texts: Sequence[str]) -> list[Vectors]:
    sources = [load_vectors(ENGLISH_TABLE if set(script_shares(texts)) <= {LATIN} else MULTILINGUAL_TABLE)]
    if is_japanese(texts):
        try:
            sources.append(load_vectors(JAPANESE_WORDS))
        except TextClfError:
            logger.warning(
                f"The Japanese word vectors, {JAPANESE_WORDS}, cannot be fetched. Training goes on without them, "
                "and will be a little less accurate."
            )
    return sources


def learnable(texts: Sequence[str]) -> list[str]:
    """What a saved vocabulary may be made of: no address or long number, and no run so long that BPE would stall."""

    def chopped(run: re.Match[str]) -> str:
        return " ".join(run[0][start : start + 500] for start in range(0, len(run[0]), 500))

    return [_LONG_RUN.sub(chopped, without_identifiers(unicodedata.normalize("NFKC", text))) for text in texts]


def build_vocabulary(
    texts: Sequence[str],
    kind: str,
    sources: Sequence[Vectors] = (),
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
    # The first subword table spells, and the first list of whole words supplies words.
    table, word_list = (next((s for s in sources if (s.scores is None) == whole), None) for whole in (False, True))
    vectors = table if table and kind not in building.WORD_KINDS else word_list or table
    if kind == "subwords" and word_list and not table and not japanese:
        kind = "words"

    public = texts if are_word_indexes else learnable(texts)
    forms = SurfaceForms.of(public, word_list) if word_list and japanese and kind != "characters" else SurfaceForms()
    if kind in building.WORD_KINDS:
        words = building.common_words(public, kind, min_rows)[: size or _LEARNED_WORDS]
        if vectors is not None:  # words that training never shows keep their meaning
            known = _keys_in_use(vectors, texts)
            spare = [key.lstrip(WORD_START) for key in known if vectors.scores is None or _is_whole_word(key)]
            words = list(dict.fromkeys([*words, *spare]))[: size or _PRETRAINED_SIZE]
        tokenizer_json = building.word_tokenizer(words, kind).to_str()
    elif kind == "subwords" and word_list and japanese:
        size, rules = size or _JAPANESE_SIZE, table.rules if table else TextRules()
        scores = _other_pieces(table, texts, public, min_rows, size // 4)
        spare = [key for key in _keys_in_use(word_list, texts) if not table or is_japanese_word(key)]
        scores |= forms.piece_scores(spare, word_list, min_rows, size - len(scores))
        tokenizer_json = building.unigram_json(scores, rules)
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
    as_pieces = kind not in building.WORD_KINDS
    give_back_memory()
    matrix, found = starting_table(vocabulary.pieces, sources, embedding_size, as_pieces=as_pieces, keys=forms.keys)
    ids = vocabulary.tokenizer.encode(texts, WHOLE_TEXT).ids
    if WORD_START in vocabulary.pieces:
        ids = ids[ids != vocabulary.pieces.index(WORD_START)]
    origins = [
        VectorSource(s.source, s.license, float(has[ids].sum() / max(1, len(ids))))
        for s, has in zip(sources, found, strict=True)
    ]
    for origin in origins:
        if origin.coverage < 0.05:
            raise TextClfError(
                f"The vectors from {origin.source} cover {origin.coverage:.0%} of the training text. Check that their "
                "language suits it, and that --tokens matches their keys; or pass --embeddings none."
            )
        logger.info(f"Vectors from {origin.source}, covering {origin.coverage:.1%} of the training text.")
    return replace(vocabulary, table=matrix, origins=origins, encoder=table.location if table else None)


def _say_if_too_few_words(vocabulary: Vocabulary, texts: Sequence[str], min_rows: int) -> None:
    unknown = vocabulary.tokenizer.encode(texts[:: len(texts) // 1000 + 1], 512).ids == UNKNOWN_ID
    if min_rows > 2 and unknown.sum() > len(unknown) / 4:
        logger.warning(
            f"{unknown.mean():.0%} of the text is words found in under {min_rows} rows, which are not saved in case "
            "they are names. Use --tokens subwords or pretrained vectors, or --min-rows 2 if nothing is private."
        )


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


def _other_pieces(
    table: Vectors | None, texts: Sequence[str], public: Sequence[str], min_rows: int, most: int
) -> dict[str, float]:
    """What Japanese words leave to be spelled: rare characters, and the subword table's pieces for other scripts."""
    if table is None:
        characters = building.common_characters(texts, TextRules(), min_rows)[:most]
        return {WORD_START: -2.0} | dict.fromkeys(characters, _CHARACTER_SCORE)
    scores = _cut_table(
        table, texts, public, most, min_rows, lambda piece: len(piece) == 1 or not is_japanese_word(piece)
    )
    return scores | dict.fromkeys(filter(is_japanese_word, scores), _CHARACTER_SCORE)


def _cut_table(
    vectors: Vectors,
    texts: Sequence[str],
    public: Sequence[str],
    size: int,
    min_rows: int,
    allowed: Callable[[str], bool] = bool,
) -> dict[str, float]:
    """The pieces that the texts use, then the commonest others in their scripts, with their scores."""
    assert vectors.scores is not None
    rows = Counter(token for ids in vectors.tokenizer.encode(public, WHOLE_TEXT).rows() for token in set(ids.tolist()))
    pieces = [PAD, UNKNOWN, *vectors.keys, WORD_START]
    used = Counter({pieces[token]: count for token, count in rows.items() if token > UNKNOWN_ID})
    characters = building.common_characters(texts, vectors.rules, min_rows)
    wanted = [WORD_START, *characters, *building.frequent(used, min_rows), *_keys_in_use(vectors, texts)]
    lowest = float(vectors.scores.min())
    kept = list(dict.fromkeys(filter(allowed, wanted)))[:size]
    # In the table's order, so that ids say nothing of how often the texts use a piece.
    kept.sort(key=lambda piece: (vectors.index.get(piece, len(pieces)), piece))
    return {piece: float(vectors.scores[vectors.index[piece]]) if piece in vectors.index else lowest for piece in kept}

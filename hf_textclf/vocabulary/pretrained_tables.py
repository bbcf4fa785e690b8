"""The input embedding table of an encoder, or a static table, with its vocabulary as Unigram pieces."""

import functools
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, metadata_load
from huggingface_hub.errors import EntryNotFoundError, RemoteEntryNotFoundError
from safetensors import safe_open
from tokenizers import decoders
from yaml import YAMLError

from ..hub.licenses import strictest
from ..runtime.text_rules import WORD_START, TextRules
from ..spec.errors import TextClfError
from ..spec.read_options import as_list
from ..storage.checkpoint import TOKENIZER, WEIGHTS, reading
from ..support.hub_errors import explaining_hub_errors
from . import spacy_vectors
from .vectors import Vectors, distinct_keys, mark_word_starts

ENGLISH_TABLE = "intfloat/e5-small-v2"
MULTILINGUAL_TABLE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
JAPANESE_WORDS = "spacy/ja_core_news_md"

_TABLE_NAME = re.compile(
    r"(^|\.)((word_embeddings|tok_embeddings|embed_tokens|wte|shared|embedding)\.weight|embeddings)$"
)
_RESERVED = re.compile(r"\[[A-Za-z]+\d*\]|<[^<>]+>")
_KANJI = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")
_OFFLINE_ADVICE = "To train from your data alone, with no network, pass --embeddings none."


def load_table(source: str) -> Vectors:
    return _read_table(source) if Path(source).is_dir() else _hub_table(source)


def _read_table(source: str) -> Vectors:
    weights, tokenizer = _fetch(source, WEIGHTS), _fetch(source, TOKENIZER)
    if weights is None:  # the sentence-transformers layout
        weights, tokenizer = (_fetch(source, f"0_StaticEmbedding/{name}") for name in (WEIGHTS, TOKENIZER))
    if weights is None and all(paths := [_fetch(source, name) for name in spacy_vectors.FILES]):
        with reading(source):
            return spacy_vectors.read_spacy_vectors(list(filter(None, paths)), _public_name(source))
    if weights is None or tokenizer is None:
        raise TextClfError(f"{source} has no {WEIGHTS} with a {TOKENIZER} beside it, and no spaCy vectors.")
    with reading(source):
        matrix = _embedding_matrix(weights, source)
        pieces, scores, rules = _as_pieces(json.loads(tokenizer.read_bytes()))
        order = [row for row in np.argsort(-scores, kind="stable").tolist() if pieces[row] and row < len(matrix)]
    chosen = distinct_keys([pieces[row] for row in order], rules)
    rows = [order[position] for position in chosen.values()]
    return Vectors(list(chosen), matrix[rows], _public_name(source), _license(source), scores[rows], rules, source)


_hub_table = functools.lru_cache(maxsize=2)(_read_table)  # studies train many models from the same tables
forget_tables = _hub_table.cache_clear


def _public_name(source: str) -> str:
    return "a local model" if Path(source).is_dir() else source


def _fetch(source: str, name: str) -> Path | None:
    if Path(source).is_dir():
        return path if (path := Path(source) / name).is_file() else None
    with explaining_hub_errors(f"Cannot get the pretrained table {source}", _OFFLINE_ADVICE):
        try:
            return Path(hf_hub_download(source, name))
        except RemoteEntryNotFoundError:
            return None
        except EntryNotFoundError:  # offline: the cache may still know that the repo has no such file
            from huggingface_hub import try_to_load_from_cache

            if try_to_load_from_cache(source, name) is None:
                raise
            return None


def _license(source: str) -> str | None:
    with suppress(ValueError, YAMLError):  # a card is optional, and may be broken
        card = _fetch(source, "README.md")
        return strictest(as_list((metadata_load(card) or {}).get("license"))) if card else None
    return None


def _embedding_matrix(path: Path, source: str) -> Any:
    with safe_open(path, "pt") as file:  # through torch, because NumPy has no bfloat16
        names = list(file.keys())
        name = next(filter(_TABLE_NAME.search, names), None)
        if name is None:
            raise TextClfError(f"{source} has no embedding table among its tensors.")
        matrix = file.get_tensor(name)
        if name == "embeddings" and "mapping" in names:  # model2vec lets tokens share rows
            matrix = matrix[file.get_tensor("mapping").long()]
        return matrix.half().numpy()


def _as_pieces(definition: dict[str, Any]) -> tuple[list[str], Any, TextRules]:
    """By id: the piece, with WORD_START if it begins a word ("" for a reserved one), and its score."""
    model = definition["model"]
    if isinstance(model["vocab"], list):
        pieces = [piece for piece, _ in model["vocab"]]
        scores, rules = np.array([score for _, score in model["vocab"]]), TextRules()
    else:
        pieces = [""] * (max(model["vocab"].values()) + 1)
        for piece, index in model["vocab"].items():
            pieces[index] = piece
        # Nearly equal scores choose the fewest pieces, much as WordPiece and BPE do; then the commonest.
        scores, rules = -2 - np.arange(len(pieces)) / len(pieces), TextRules()
    pieces = ["" if _RESERVED.fullmatch(piece) else piece for piece in pieces]
    if "ByteLevel" in json.dumps(definition["pre_tokenizer"]):
        decoded = (decoders.ByteLevel().decode([piece]) for piece in pieces)
        pieces = ["" if "\ufffd" in piece else piece.replace(" ", WORD_START) for piece in decoded]
    elif not mark_word_starts(pieces):
        pieces = [piece[2:] if piece.startswith("##") else piece and WORD_START + piece for piece in pieces]
        if '"handle_chinese_chars": true' in json.dumps(definition["normalizer"]):
            pieces = list(map(_with_lone_kanji, pieces))
        rules = TextRules(split_punctuation=True, strip_accents=not any("é" in piece for piece in pieces))
    return pieces, scores, rules


def _with_lone_kanji(piece: str) -> str:
    """BERT makes a word of each kanji. So the word's row stands for it anywhere, and its other rows are untrained."""
    if not _KANJI.search(piece):
        return piece
    return piece[1] if len(piece) == 2 and piece[0] == WORD_START else ""

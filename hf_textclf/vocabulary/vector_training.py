"""Learning word2vec vectors from unlabelled text."""

import tempfile
from pathlib import Path
from typing import Any

from ..runtime.text_rules import UNKNOWN_ID
from ..spec.errors import TextClfError, import_extra
from ..spec.limits import MIN_ROWS
from ..spec.read_options import ReadOptions
from ..support.files import StrPath, atomic_path, refuse_to_overwrite
from ..support.log import logger, silenced
from ..tables.examples import load_texts
from ..tables.sources import Source, paths_of
from .scripts import is_japanese
from .vocabulary import build_vocabulary

_VOCABULARY_CHARACTERS = 50_000_000
_LONGEST_SENTENCE = 10_000  # gensim's limit


def train_vectors(
    texts: Source,
    output: StrPath,
    *,
    tokens: str | None = None,
    method: str = "skip-gram",
    size: int = 200,
    window: int = 5,
    epochs: int = 5,
    min_rows: int = MIN_ROWS,
    seed: int = 0,
    **read_options: Any,
) -> None:
    """Write vectors in word2vec format: binary if `output` ends in .bin, else text.

    `tokens` defaults to words, or to subwords for Japanese. The same seed gives the same vectors.
    """
    word2vec = import_extra("gensim.models", "vectors").Word2Vec
    if method not in ("cbow", "skip-gram") or min(size - 1, window, epochs, min_rows) < 1:
        raise TextClfError("Expected the method cbow or skip-gram, a size of at least 2, and counts of at least 1.")
    refuse_to_overwrite(output, paths_of(texts))
    options = ReadOptions(**read_options)
    sample: dict[str, None] = {}
    characters = 0
    for batch in load_texts(texts, options):
        sample.update(dict.fromkeys(batch))
        if (characters := characters + sum(map(len, batch))) > _VOCABULARY_CHARACTERS:
            break
    if not sample:
        raise TextClfError("The data has no texts.")
    kind = tokens or ("subwords" if is_japanese(list(sample)) else "words")
    vocabulary = build_vocabulary(list(sample), kind, size=16_000 if kind == "subwords" else 500_000, min_rows=min_rows)

    with tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder:
        corpus = Path(folder) / "tokens.txt"
        with corpus.open("w", encoding="utf-8") as file, silenced():
            for batch in load_texts(texts, options):
                for ids in vocabulary.tokenizer.encode(batch, _LONGEST_SENTENCE).rows():
                    print(*(vocabulary.pieces[token] for token in ids.tolist() if token > UNKNOWN_ID), file=file)
        if not corpus.stat().st_size or len(vocabulary.pieces) < 4:
            raise TextClfError(f"Too few tokens occur in {min_rows} rows or more. Give more text.")
        settings = {"vector_size": size, "window": window, "epochs": epochs, "sg": method == "skip-gram", "seed": seed}
        model = word2vec(corpus_file=str(corpus), min_count=1, workers=1, **settings)
    with atomic_path(output) as scratch:
        model.wv.save_word2vec_format(str(scratch), binary=Path(output).suffix == ".bin")
    logger.info(f"Wrote {len(model.wv):,} vectors for {kind} to {output}.")

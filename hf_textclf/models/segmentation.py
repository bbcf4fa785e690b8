"""Japanese word segmentation with MeCab. No torch here: the runtime uses it too."""

import os
import re
import threading
import unicodedata
from typing import Any

_local = threading.local()  # a tagger can be neither pickled nor shared between threads
_RUNS = re.compile(r"[^\s\x00\ud800-\udfff]{1,2000}")  # MeCab stops at a NUL and is slow on very long runs


def tagger() -> Any:
    if not hasattr(_local, "tagger"):
        try:
            import fugashi
            import unidic_lite
        except ImportError as error:
            raise ImportError("MeCab words need a dictionary. Run: pip install fugashi unidic-lite") from error
        # Named outright: with another dictionary installed, the default would cut other words.
        folder = unidic_lite.DICDIR
        _local.tagger = fugashi.GenericTagger(f'-Owakati -d "{folder}" -r "{os.path.join(folder, "mecabrc")}"')
    return _local.tagger


def segment(text: str) -> str:
    """The text's words, normalised and joined by spaces."""
    return " ".join(map(tagger().parse, runs_of(text)))


def runs_of(text: str) -> list[str]:
    return _RUNS.findall(unicodedata.normalize("NFKC", text))

"""Strings on their way to a library, a JSON file or a saved model."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

# Which of these a text holds depends on the keyboard, or on the encoding that it went through.
LOOKALIKES = {"'": "‘’ʼ", '"': "“”", "~": "〜", "-": "‐–—―−"}
_SURROGATES = re.compile("[\ud800-\udfff]")
# For text in NFKC. Each branch starts only where its run of characters does, which keeps the search linear.
_IDENTIFIERS = re.compile(
    r"""
    (?<![\w.%+'-]) [\w.%+'-]++ @ [\w-]++ (?:\.[\w-]++)*+                            # an e-mail address
    | (?: (?<![a-z]) [a-z]++:// | \bwww\. ) [!-~]*+                                 # a URL
    | (?<![\w.-]) (?:[\w-]++\.)+ (?:com|net|org|edu|gov|info|io|jp|uk) \b (?:/[!-~]*+)?  # or a bare one
    | (?<![a-z\d]) (?=[a-z\d]*?\d{5}) [a-z\d]++                                     # a code with five digits in a row
    | (?<!\d) \d{2,4} (?:[-‐−ー.\ ()]{1,2} \d{2,4}){2,}+ (?!\d)                      # a phone or card number in groups
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


def well_formed(text: str) -> str:
    """Python and JSON can hold half an emoji, which `tokenizers` and Arrow cannot."""
    return _SURROGATES.sub("\ufffd", text)


def without_identifiers(text: str) -> str:
    """A space for each e-mail address, URL and long number."""
    return _IDENTIFIERS.sub(" ", text)


def json_encoder(default: Callable[[Any], Any] | None = None) -> Callable[[Any], str]:
    """JSON that every parser accepts: NaN and the infinities become null."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=default).encode

    def to_json(value: Any) -> str:
        try:
            return encode(value)
        except ValueError:  # rare, so the common case is spared the walk
            return encode(_finite(value))

    return to_json


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


to_json = json_encoder()

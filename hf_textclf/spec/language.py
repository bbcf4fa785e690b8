"""What people read, in English or Japanese.

The code speaks English. Where a text leaves for a person, `translated` looks it up in japanese.toml, whose keys are
those texts with `{}` for each part that varies. So exceptions stay in English for the programs that catch them.
"""

import locale
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "ja")
_chosen: ContextVar[str | None] = ContextVar("language", default=None)
_LONGEST = 4000  # beyond it, matching could take long


@contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def speaking(language: str | None) -> AbstractContextManager[None]:
    """None keeps the language as it is."""
    return holding(_chosen, language or _chosen.get())


def current_language() -> str:
    names = (_chosen.get(), *map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG")))
    return "ja" if (next(filter(None, names), None) or locale.getlocale()[0] or "").lower().startswith("ja") else "en"


@cache
def catalogue() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("japanese.toml").read_text("utf-8"))


def translated(text: str) -> str:
    """As it is, if the catalogue has nothing for it."""
    return text if current_language() == "en" or len(text) > _LONGEST else _in_japanese(text)


def _in_japanese(text: str) -> str:
    if text in catalogue():
        return catalogue()[text]
    for fixed, pattern, japanese in _patterns():
        if all(part in text for part in fixed) and (found := pattern.fullmatch(text)):
            # A part may be a phrase of ours in its turn. A single word is more likely the user's.
            return japanese.format(
                *(_in_japanese(part.strip()) if " " in part.strip() else part for part in found.groups())
            )
    return text


@cache
def _patterns() -> list[tuple[list[str], re.Pattern[str], str]]:
    """The most specific first."""
    entries = sorted(
        ((key.split("{}"), japanese) for key, japanese in catalogue().items() if "{}" in key),
        key=lambda entry: -len("".join(entry[0])),
    )
    return [
        (fixed, re.compile("(.*?)".join(map(re.escape, fixed)), re.DOTALL), japanese) for fixed, japanese in entries
    ]

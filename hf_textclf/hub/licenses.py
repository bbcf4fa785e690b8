"""The licences that pretrained vectors hand on to a model."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..spec.report import VectorSource


def strictest(licenses: Iterable[Any]) -> str | None:
    """Of those that are spelled as the Hub's ids are."""
    named = [name for name in licenses if isinstance(name, str) and re.fullmatch(r"\w[\w.+-]*", name)]
    return max(named, key=lambda name: len(re.findall("-sa|-nc|-nd|gpl", name)), default=None)


def inherited_license(sources: Sequence[VectorSource]) -> str:
    """The vectors' licences travel with them. Only the author can license the rest."""
    licenses = [strictest([source.license]) for source in sources]
    return (all(licenses) and strictest(licenses)) or "unknown"

"""Input limits. docs/data.md states them for users."""

from .errors import TextClfError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_ROW_CHARACTERS = 10_000_000
MAX_CLASSES = 1_000
MAX_VECTOR_ROWS = 1_000_000


def text_too_long(where: str, characters: int) -> TextClfError:
    return TextClfError(
        f"{where} has {characters:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split or shorten it."
    )

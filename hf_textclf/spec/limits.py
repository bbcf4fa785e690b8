"""Input limits. docs/data.md states them for users."""

from .errors import TextClfError

MAX_TEXT_CHARACTERS = 1_000_000
WHOLE_TEXT = 1 << 25  # more tokens than any text can have
MAX_ROW_CHARACTERS = 10_000_000
MIN_ROWS = 6  # that a word must occur in to be saved with a model: in fewer, it may be a name
MAX_CLASSES = 1_000
MAX_VECTOR_ROWS = 1_000_000


def is_too_sparse(cells: int, filled: int) -> bool:
    """Whether a table is so large and so empty that only a mistake explains it."""
    return cells > max(4_000_000, 20 * filled)


def text_too_long(where: str, characters: int) -> TextClfError:
    return TextClfError(
        f"{where} has {characters:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split or shorten it."
    )


def check_min_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise TextClfError(f"--min-score is {min_score!r}; expected 0 to 1.")

"""The kinds of label by name, and the choice between them."""

from .errors import TextClfError
from .labels import Grades, Labels
from .tags import Tags

KINDS: dict[str, type[Labels]] = {kind.kind: kind for kind in (Labels, Grades, Tags)}


def choose_kind(*, several: bool | None, suggested: bool, known: Labels | None) -> type[Labels]:
    """Classes or tags: as the user says, else as a model has them, else as the data suggests."""
    if known is not None and several not in (None, known.several):
        raise TextClfError("A model cannot change between one label and several per row. Train a new one.")
    return Tags if (known.several if known is not None else suggested if several is None else several) else Labels

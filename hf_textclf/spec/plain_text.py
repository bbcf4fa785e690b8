"""Tables and sections of text, laid out for a terminal."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple


class Section(NamedTuple):
    title: str
    sentences: list[str]
    rows: list[list[Any]]  # the header first


def sections_text(sections: Sequence[Section]) -> str:
    tables = ([aligned([list(map(str, row)) for row in section.rows])] * bool(section.rows) for section in sections)
    return "\n\n".join(
        "\n".join([found.title, *found.sentences, *table]) for found, table in zip(sections, tables, strict=True)
    )


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Columns that line up in a terminal, where Japanese is twice as wide. The first `left` are left-aligned."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - display_width(cell))
        return cell + gap if column < left else gap + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)


def display_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)

"""Options for reading data. Every function that takes data accepts them as keywords."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


def option(default: Any, group: str, help: str, *, choices: Any = None, within: Any = None) -> Any:
    """A dataclass field that the command line is built from."""
    return field(default=default, metadata={"group": group, "help": help, "choices": choices, "within": within})


@dataclass(frozen=True)
class ReadOptions:
    """What to read, where the data alone does not settle it."""

    text_column: str | Sequence[str] | None = option(None, "reading", "the text; repeat to join several columns")
    sheet: str | None = option(None, "reading", "the sheet of a workbook")
    encoding: str | None = option(None, "reading", "such as cp932 (default: detected)")
    subset: str | None = option(None, "reading", "the configuration of a Hub dataset")
    split: str | None = option(None, "reading", "the split of a Hub dataset")

    label_column: str | None = option(None, "labels", "the label")
    multi_label: bool | None = option(None, "labels", "a cell may list several labels, or none")
    ordered: bool | None = option(None, "labels", "the labels are ratings (default: if they are 3 to 11 small numbers)")

    @property
    def text_columns(self) -> list[str]:
        return [self.text_column] if isinstance(self.text_column, str) else list(self.text_column or [])

"""Options for reading data. Every function that takes data accepts them as keywords."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any


def option(default: Any, group: str, help: str, *, choices: Any = None, within: Any = None) -> Any:
    """A dataclass field that the command line is built from."""
    return field(default=default, metadata={"group": group, "help": help, "choices": choices, "within": within})


@dataclass(frozen=True)
class Layout:
    """Where the texts and labels were found in an earlier table: names, or digests of names that may be private."""

    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) for name in (*self.text_columns, *self.label_columns, self.sheet or "")):
            raise TypeError("a name is not a string")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What to read, where the data alone does not settle it."""

    # fmt: off
    text_column: str | Sequence[str] | None = option(None, "reading", "the text; repeat to join several columns")
    sheet: str | None = option(None, "reading", "the sheet of a workbook")
    header_row: int | None = option(None, "reading", "the row with the column names; 0: there is none")
    quotes: bool | None = option(None, "reading", "double quotes wrap cells, rather than being part of the text")
    encoding: str | None = option(None, "reading", "of every text file, such as cp932 (default: detected)")
    subset: str | None = option(None, "reading", "the configuration of a Hub dataset")
    split: str | None = option(None, "reading", "the split of a dataset or folder, or the table of a JSON file")

    label_column: str | Sequence[str] | None = option(None, "labels", "the label; repeat for levels or tag columns")
    multi_label: bool | None = option(None, "labels", "a cell may list several labels")
    ordered: bool | None = option(None, "labels", "the labels are ratings (default: if they are 3 to 11 small numbers)")
    missing_label: str | Sequence[str] | None = option(None, "labels", "means not labelled (default: -1); repeatable")
    blank_means_no_tag: bool = option(False, "labels", "every row was looked at, so a blank one has no tag")

    earlier: Layout = field(default=Layout(), metadata={"group": None})  # settles what the table leaves open
    # fmt: on

    @property
    def text_columns(self) -> list[str]:
        return as_list(self.text_column)

    @property
    def label_columns(self) -> list[str]:
        return as_list(self.label_column)


def as_list(given: Any) -> list[str]:
    if given is None:
        return []
    return [str(item) for item in given] if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]

"""The one way in for data: a path, a Hub dataset id, a `Dataset` or a DataFrame becomes a `Table`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from ..spec.errors import TextClfError, first_line
from ..spec.read_options import ReadOptions
from ..support.files import HUB_ID
from ..support.log import listed
from . import arrow, folders, workbooks
from .delimited import read_delimited, read_text
from .json_files import read_json
from .table import Table
from .text_files import suffix_of

Source: TypeAlias = Any  # str | os.PathLike | datasets.Dataset | datasets.DatasetDict | pandas.DataFrame

_READERS: dict[str, Callable[[Path, ReadOptions], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], read_delimited),
    **dict.fromkeys(workbooks.SUFFIXES, workbooks.read_workbook),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], read_json),
    ".parquet": lambda path, _: arrow.read_parquet(path),
    ".txt": read_text,
}


def is_data_file(name: str) -> bool:
    return suffix_of(Path(name)) in _READERS


def is_hub_id(source: Source) -> bool:
    return (
        isinstance(source, str)
        and bool(HUB_ID.fullmatch(source))
        and not (is_data_file(source) or os.path.exists(source))
    )


def splits_of(source: Source, options: ReadOptions) -> dict[str, Source]:
    """The named splits of a Hub dataset, a `DatasetDict` or a folder; else none."""
    if is_hub_id(source):
        return _load_from_hub(source, options.subset)
    if isinstance(source, str | os.PathLike) and (folder := Path(source).expanduser()).is_dir():
        return folders.split_paths(folder, set(_READERS))
    return dict(source) if isinstance(source, dict) else {}


def paths_of(source: Source) -> list[Path]:
    """The files and folders that reading `source` may touch."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = Path(source).expanduser()
    return [path, path.with_name("labels.csv")] if path.name == "features.csv" else [path]


def open_table(source: Source, options: ReadOptions, default_split: str = "train", *, insist: bool = False) -> Table:
    """A lone split is read whatever its name. With `insist`, not if that name holds it out from training."""
    if isinstance(source, Table):
        return source
    if splits := splits_of(source, options):
        only = next(iter(splits)) if len(splits) == 1 else None
        is_held_out = insist and only in ("test", "validation")
        if (split := options.split or (only if only and not is_held_out else default_split)) not in splits:
            raise TextClfError(f"The data has no split {split!r}. Choose one with --split: {listed(list(splits))}.")
        source = splits[split]
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source).expanduser(), options)
    if hasattr(source, "itertuples"):
        return arrow.read_data_frame(source)
    if getattr(source, "features", None) is not None:
        return arrow.read_arrow("the dataset", source.features.arrow_schema, source.with_format("arrow").iter)
    raise TextClfError(f"Expected a path, a Hub dataset id, a Dataset or a DataFrame; got {type(source).__name__}.")


def _open_path(path: Path, options: ReadOptions) -> Table:
    if not path.exists():
        raise TextClfError(f"{path} does not exist. Give a file, a folder or a Hub dataset id (owner/name).")
    folder = path.parent if path.name == "features.csv" else path
    if (folder / "features.csv").is_file() and (folder / "labels.csv").is_file():
        return folders.read_features_and_labels(folder, options)
    if path.is_dir():
        return folders.read_class_folders(path, options)
    if not path.is_file():
        raise TextClfError(f"{path} is a pipe or device, which cannot be read twice. Save its content to a file.")
    return _READERS.get(suffix_of(path), read_text)(path, options)


def _load_from_hub(dataset_id: str, subset: str | None) -> dict[str, Source]:
    import datasets

    try:
        return dict(datasets.load_dataset(dataset_id, subset))
    except Exception as error:  # datasets has no common base class for its failures
        raise TextClfError(
            f"{dataset_id} is not a local path, and could not be loaded as a Hub dataset: "
            f"{first_line(error)} (If it has several configurations, pass --subset.)"
        ) from error

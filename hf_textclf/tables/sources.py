"""The one way in for data: a path, a Hub dataset id, a `Dataset` or a DataFrame becomes a `Table`."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import TextClfError, first_line
from ..log import listed
from ..runtime.checkpoint import HUB_ID
from . import formats
from .options import ReadOptions
from .table import Table

Source: TypeAlias = Any  # str | os.PathLike | datasets.Dataset | datasets.DatasetDict | pandas.DataFrame

_DELIMITED = {".csv", ".tsv", ".tab"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_JSON = {".json", ".jsonl", ".ndjson"}
_DATA_SUFFIXES = _DELIMITED | _WORKBOOKS | _JSON | {".parquet", ".txt"}


def is_hub_id(source: Source) -> bool:
    return (
        isinstance(source, str)
        and HUB_ID.fullmatch(source) is not None
        and Path(source).suffix.lower() not in _DATA_SUFFIXES
        and not Path(source).exists()
    )


def splits_of(source: Source, options: ReadOptions) -> dict[str, Source]:
    """The named splits of a Hub dataset, a `DatasetDict` or a folder of train and test files; else none."""
    if is_hub_id(source):
        return _load_from_hub(source, options.subset)
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        files = sorted(path for path in Path(source).iterdir() if path.suffix.lower() in _DATA_SUFFIXES)
        return {path.stem: path for path in files if path.stem in {"train", "validation", "test"}}
    return dict(source) if isinstance(source, dict) else {}


def open_table(source: Source, options: ReadOptions, default_split: str = "train") -> Table:
    if isinstance(source, Table):
        return source
    if splits := splits_of(source, options):
        split = options.split or (default_split if len(splits) > 1 else next(iter(splits)))
        if split not in splits:
            raise TextClfError(f"The data has no split {split!r}. Choose one with --split: {listed(list(splits))}.")
        source = splits[split]
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source).expanduser(), options)
    if hasattr(source, "itertuples"):
        return formats.read_data_frame(source)
    if getattr(source, "features", None) is not None:
        batches = source.with_format("arrow").iter(batch_size=2048)
        return formats.read_arrow("the dataset", source.features.arrow_schema, batches)
    raise TextClfError(f"Expected a path, a Hub dataset id, a Dataset or a DataFrame; got {type(source).__name__}.")


def _open_path(path: Path, options: ReadOptions) -> Table:
    if not path.exists():
        raise TextClfError(f"{path} does not exist. Give a file, a folder or a Hub dataset id (owner/name).")
    folder = path.parent if path.name == "features.csv" else path
    if (folder / "features.csv").is_file() and (folder / "labels.csv").is_file():
        return formats.read_features_and_labels(folder, options.encoding)
    if path.is_dir():
        return formats.read_class_folders(path, options.encoding)
    if not path.is_file():
        raise TextClfError(f"{path} is a pipe or device, which cannot be read twice. Save its content to a file.")
    wanted = [*options.text_columns, *filter(None, [options.label_column])]
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return formats.read_workbook(path, options.sheet, wanted)
    if suffix == ".parquet":
        return formats.read_parquet(path)
    if suffix in _JSON:
        return formats.read_json(path, options.encoding)
    reader = formats.read_delimited if suffix in _DELIMITED else formats.read_text
    return reader(path, options.encoding, wanted)


def _load_from_hub(dataset_id: str, subset: str | None) -> dict[str, Source]:
    import datasets

    try:
        return dict(datasets.load_dataset(dataset_id, subset))
    except Exception as error:  # datasets has no common base class for its failures
        raise TextClfError(
            f"{dataset_id} is not a local path, and could not be loaded as a Hub dataset: "
            f"{first_line(error)} (If it has several configurations, pass --subset.)"
        ) from error

"""Sources that come with names and types: Parquet, `datasets` and pandas."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..spec.errors import TextClfError
from .table import Table


def read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def batches() -> Iterator[Any]:
        try:
            file = pq.ParquetFile(path)
            yield file.schema_arrow
            yield from file.iter_batches(batch_size=2048, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise TextClfError(f"{path} cannot be read as Parquet ({error}).") from error

    stream = batches()
    return read_arrow(str(path), next(stream), stream)


def read_arrow(name: str, schema: Any, batches: Iterable[Any]) -> Table:
    """Arrow batches. `datasets` describes its `ClassLabel` columns in the schema; they become names."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    class_names = {
        column: names
        for column, feature in described.items()
        if isinstance(feature, dict) and (names := feature.get("feature", feature).get("names"))
    }

    def named(cell: Any, names: list[str]) -> Any:
        if isinstance(cell, list):
            return [named(item, names) for item in cell]
        return names[cell] if cell is not None and 0 <= cell < len(names) else None

    def rows() -> Iterator[list[Any]]:
        for batch in batches:
            columns = [column.to_pylist() for column in batch.columns]
            for column, names in class_names.items():
                index = schema.names.index(column)
                columns[index] = [named(cell, names) for cell in columns[index]]
            yield from map(list, zip(*columns, strict=True))

    return Table(name, schema.names, enumerate(rows(), 1), None if class_names else schema, class_names)


def read_data_frame(frame: Any) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), None)
    rows = (
        [
            cell.tolist() if hasattr(cell, "tolist") else list(cell) if isinstance(cell, tuple | set) else cell
            for cell in row
        ]
        for row in cells.itertuples(index=False, name=None)
    )
    return Table("the DataFrame", [str(column) for column in frame.columns], enumerate(rows, 1))

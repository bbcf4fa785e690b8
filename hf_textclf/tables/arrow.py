"""Sources that come with names and types: Parquet, `datasets` and pandas."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..spec.errors import TextClfError
from .table import Block, Table

_BLOCK_ROWS, _BLOCK_CHARACTERS = 16_384, 1 << 21


def read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def batches(size: int) -> Iterator[Any]:
        try:
            file = pq.ParquetFile(path)
            yield file.schema_arrow
            yield from file.iter_batches(batch_size=size, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise TextClfError(f"{path} cannot be read as Parquet ({error}).") from error

    return read_arrow(str(path), next(batches(1)), lambda size: islice(batches(size), 1, None))


def read_arrow(name: str, schema: Any, batches: Callable[[int], Iterable[Any]]) -> Table:
    """Arrow batches of a given size. `datasets` describes its `ClassLabel` columns in the schema; they become names."""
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
        for batch in batches(2048):
            columns = [column.to_pylist() for column in batch.columns]
            for column, names in class_names.items():
                index = schema.names.index(column)
                columns[index] = [named(cell, names) for cell in columns[index]]
            yield from map(list, zip(*columns, strict=True))

    def read_blocks() -> Generator[Block, None, bool]:
        done, size = 0, max(1, min(_BLOCK_ROWS, int(_BLOCK_CHARACTERS / (1 + sum(c.size for c in table.contents)))))
        for batch in filter(len, batches(size)):
            columns = [cells.combine_chunks() if hasattr(cells, "chunks") else cells for cells in batch.columns]
            yield Block(np.arange(done + 1, done + len(batch) + 1), columns)
            done += len(batch)
        return True

    table = Table(name, schema.names, enumerate(rows(), 1), None if class_names else schema, class_names)
    table.read_blocks = None if class_names else read_blocks
    return table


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

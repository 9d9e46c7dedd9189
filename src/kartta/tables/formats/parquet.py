"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.arrow_types import MIXED, common_type, is_number, is_string, spelled
from kartta.tables.formats import Format
from kartta.tables.frames import column_name, typed_columns
from kartta.tables.options import Dialect, ReadOptions
from kartta.tables.raw import Block, RawTable, block_rows, check_width, declared, row_numbers

_UNNAMED_INDEX = "__index_level_0__"


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open a Parquet file, or a folder of them with any `name=value` subfolders as columns."""
    import pyarrow.dataset  # slow to load, and every file is offered to every format
    import pyarrow.parquet

    if any(path.glob("*.csv")) if path.is_dir() else path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return None  # a folder of text tables, or one whose first column is named PAR1
    found = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    # part.2 comes before part.10
    parts = sorted(
        found.get_fragments(), key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.path)
    )
    if not parts:
        raise DataError(f"{path} is a folder with no Parquet files in it.")
    kinds: dict[str, list[pa.DataType]] = {}
    for field in chain(found.schema, *(part.physical_schema for part in parts)):
        kinds.setdefault(field.name, []).append(field.type)
    kinds.pop("__null_dask_index__", None)
    check_width(len(kinds))
    pandas = found.schema.pandas_metadata or {}
    index, counter = _index(pandas, list(kinds), found.count_rows() if len(parts) == 1 else None)
    types = {name: common_type(kinds.get(name, [pa.int64()])) for name in [*index, *kinds]}
    # Parquet itself keeps only categories that are strings.
    categories = {c.get("field_name") for c in pandas.get("columns", ()) if c["pandas_type"] == "categorical"}
    categories = {name for name, kind in types.items() if name in categories and is_number(kind)}

    def column(name: str, stored: pa.Array | None, keys: dict[str, Any], rows: range) -> pa.Array:
        if counter and name in index:
            return pa.array(np.asarray(counter[rows.start : rows.stop]))
        cells = pa.repeat(keys.get(name), len(rows)) if stored is None else stored
        if cells.type != types[name]:
            cells = (spelled(cells) if is_string(types[name]) else cells).cast(types[name], safe=False)
        return cells.dictionary_encode() if name in categories else cells

    def blocks(_: object) -> Iterator[Block]:
        start, buffer_size = 0, min(2**16, 2**28 // max(1, len(types)))  # for each column
        for part in parts:
            keys = pyarrow.dataset.get_partition_keys(part.partition_expression)
            # The dataset scanner reads ahead without a bound on bytes; a buffered file does not.
            with pyarrow.parquet.ParquetFile(part.path, buffer_size=buffer_size, pre_buffer=False) as file:
                for batch in file.iter_batches(block_rows(len(types))):
                    stored = dict(zip(batch.column_names, batch.columns, strict=True))
                    rows = range(start, start + len(batch))
                    columns = [column(name, stored.get(name), keys, rows) for name in types]
                    yield Block(columns, row_numbers(start, len(batch)))
                    start += len(batch)

    how = declared(list(types.values()))
    keys = categories | {name for name in index if len(index) > 1 and is_number(types[name])}
    how["text"] |= {j for j, name in enumerate(types) if name in keys}
    names = [
        "index" if name == _UNNAMED_INDEX and "index" not in types else column_name(name) for name in types
    ]
    return RawTable(names, blocks, row_names=0 if len(index) == 1 else None, **how)


def _index(pandas: dict[str, Any], stored: list[str], n_rows: int | None) -> tuple[list[str], range | None]:
    """The columns that were a DataFrame's index, and its values if pandas kept a named one as a range."""
    levels = pandas.get("index_columns", [])
    for level in levels:
        if isinstance(level, dict) and level["name"] not in (None, *stored):
            counter = range(level["start"], level["stop"], level["step"])
            if len(counter) == n_rows:
                return [str(level["name"])], counter
    return [level for level in levels if level in stored], None


def write(names: list[str], chunks: Iterator[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    import pyarrow.parquet

    tables = (pa.table(list(map(_storable, typed_columns(chunk))), names) for chunk in chunks)
    first = next(tables)
    # Measurements seldom repeat, and a small dictionary is given up sooner.
    with (
        path.open("wb") as file,
        pyarrow.parquet.ParquetWriter(file, first.schema, dictionary_pagesize_limit=2**16) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _storable(column: pa.Array) -> pa.Array:
    return spelled(column) if column.type == MIXED else column


FORMAT = Format(read, signatures=(b"PAR1",), writers={".parquet": write}, reads_folders=True)

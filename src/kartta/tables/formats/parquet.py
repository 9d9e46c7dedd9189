"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.frames import column_name, numbers_or_text, typed_columns
from kartta.tables.options import Dialect, ReadOptions
from kartta.tables.raw import Block, RawTable, block_rows, check_width, row_numbers


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open a Parquet file, or a folder of them with any `name=value` subfolders as columns."""
    if any(path.glob("*.csv")) if path.is_dir() else path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return None  # a folder of text tables, or one whose first column is named PAR1
    found = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    # part.2 comes before part.10
    parts = sorted(
        found.get_fragments(), key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.path)
    )
    if not parts:
        raise DataError(f"{path} is a folder with no Parquet files in it.")
    fields = {
        field.name: field
        for schema in (found.schema, *(p.physical_schema for p in parts))
        for field in schema
    }
    names = found.schema.names + [name for name in fields if name not in found.schema.names]
    names = [name for name in names if name != "__null_dask_index__"]
    check_width(len(names))

    def blocks(_: object) -> Iterator[Block]:
        start = 0
        for part in parts:
            keys = pyarrow.dataset.get_partition_keys(part.partition_expression)
            # The dataset scanner reads ahead without a bound on bytes; a buffered file does not.
            with pyarrow.parquet.ParquetFile(part.path, buffer_size=2**16, pre_buffer=False) as file:
                for batch in file.iter_batches(block_rows(len(names))):
                    stored = dict(zip(batch.schema.names, batch.columns, strict=True))
                    absent = {
                        name: pa.repeat(keys.get(name), len(batch)) for name in set(names) - set(stored)
                    }
                    columns = stored | absent
                    yield Block(
                        [numbers_or_text(columns[name]) for name in names], row_numbers(start, len(batch))
                    )
                    start += len(batch)

    text = frozenset(j for j, name in enumerate(names) if pa.types.is_dictionary(fields[name].type))
    return RawTable([column_name(name) for name in names], blocks, text=text, fixed_columns=True)


def write(names: list[str], chunks: Iterator[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    tables = (pa.table(typed_columns(chunk), names) for chunk in chunks)
    first = next(tables)
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


FORMAT = Format(read, signatures=(b"PAR1",), writers={".parquet": write}, reads_folders=True)

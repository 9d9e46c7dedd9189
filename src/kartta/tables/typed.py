"""Sources whose columns come with types: Parquet, .npy, DataFrames and arrays."""

import re
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.errors import DataError
from kartta.tables.source import Block, Source, block_rows, check_width


def frame_source(frame: pd.DataFrame) -> Source:
    """Wrap a DataFrame. Its index is not part of the table."""
    check_width(frame.shape[1])
    text = frozenset(j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype))

    def blocks(_: object) -> Iterator[Block]:
        step = block_rows(frame.shape[1])
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            yield Block([from_series(series) for _, series in part.items()], _rows(start, len(part)))

    return Source([_name(name) for name in frame.columns], blocks, text=text, fixed_columns=True)


def array_source(array: np.ndarray) -> Source:
    """Wrap a two-dimensional array, or a one-dimensional one with or without named fields."""
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)):
        raise DataError(f"A table has rows and columns, but this array has shape {array.shape}.")
    width = len(fields) if fields else array.shape[1] if array.ndim == 2 else 1
    check_width(width)

    def blocks(_: object) -> Iterator[Block]:
        step = block_rows(width)
        for start in range(0, len(array), step):
            part = array[start : start + step]
            columns = [part[name] for name in fields] if fields else part.reshape(len(part), width).T
            native = (np.array(column, column.dtype.newbyteorder("=")) for column in columns)
            yield Block(
                [from_series(pd.Series(column, copy=False)) for column in native], _rows(start, len(part))
            )

    return Source(list(fields or [""] * width), blocks, fixed_columns=True)


def npy_source(path: Path) -> Source:
    """Open a .npy file as a memory map. One that holds Python objects is refused unread."""
    try:
        return array_source(np.load(path, mmap_mode="r", allow_pickle=False))
    except DataError:
        raise
    except (ValueError, TypeError, SyntaxError, TokenError, EOFError, OverflowError) as error:
        raise DataError(f"{path.name} is not a whole NumPy array of plain values ({error}).") from None


def parquet_source(path: Path) -> Source:
    """Open a Parquet file, or a folder of them with any `name=value` subfolders as columns."""
    import pyarrow.dataset
    import pyarrow.parquet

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
                    yield Block([_plain(columns[name]) for name in names], _rows(start, len(batch)))
                    start += len(batch)

    text = frozenset(j for j, name in enumerate(names) if pa.types.is_dictionary(fields[name].type))
    return Source([_name(name) for name in names], blocks, text=text, fixed_columns=True)


def from_series(series: pd.Series) -> pa.Array:
    """A column as Arrow numbers or strings."""
    if series.dtype.kind not in "iuf":
        series = series.astype(object).astype(str).where(series.notna(), None) if _odd(series) else series
    array = pa.array(series, from_pandas=True)
    return _plain(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def _odd(series: pd.Series) -> bool:
    """Whether Arrow may have no one type for the values."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    kinds = ("string", "floating", "datetime64", "date", "boolean", "empty")
    return pd.api.types.infer_dtype(series) not in kinds


def _plain(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_float16(kind):
        return array.cast(pa.float32())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return array
    if pa.types.is_timestamp(kind):
        return _timestamps(array)
    if pa.types.is_boolean(kind) or pa.types.is_nested(kind) or pa.types.is_duration(kind):
        return pa.array([None if value is None else str(value) for value in array.to_pylist()], pa.string())
    return array.cast(pa.string())


def _timestamps(array: pa.Array) -> pa.Array:
    """ISO text, without a fraction of a second that is zero."""
    return pc.replace_substring_regex(array.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")


def _name(name: object) -> str:
    """pandas' stand-ins for a column with no name count as none."""
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return "" if text in ("Unnamed: 0", "__index_level_0__") else text


def _rows(start: int, count: int) -> np.ndarray:
    return np.arange(start + 1, start + count + 1)

"""DataFrames and arrays as Arrow columns of numbers or text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.errors import DataError
from kartta.tables.raw import Block, RawTable, block_rows, check_width, row_numbers


def from_frame(frame: pd.DataFrame) -> RawTable:
    """Wrap a DataFrame. Its index is not part of the table."""
    check_width(frame.shape[1])
    text = frozenset(j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype))

    def blocks(_: object) -> Iterator[Block]:
        step = block_rows(frame.shape[1])
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            yield Block([from_series(series) for _, series in part.items()], row_numbers(start, len(part)))

    return RawTable([column_name(name) for name in frame.columns], blocks, text=text, fixed_columns=True)


def from_array(array: np.ndarray) -> RawTable:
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
                [from_series(pd.Series(column, copy=False)) for column in native],
                row_numbers(start, len(part)),
            )

    return RawTable(list(fields or [""] * width), blocks, fixed_columns=True)


def from_series(series: pd.Series) -> pa.Array:
    """A column as Arrow numbers or strings."""
    if series.dtype.kind not in "iuf":
        series = series.astype(object).astype(str).where(series.notna(), None) if _odd(series) else series
    array = pa.array(series, from_pandas=True)
    return numbers_or_text(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def typed_columns(chunk: pd.DataFrame) -> list[pa.Array]:
    """For formats that have booleans. The text "False" would count as true in a program."""
    return [pa.array(column) if column.dtype == bool else from_series(column) for _, column in chunk.items()]


def numbers_or_text(array: pa.Array) -> pa.Array:
    """Numbers as they are, and every other type as text."""
    kind = array.type
    if pa.types.is_float16(kind):
        return array.cast(pa.float32())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return array
    if pa.types.is_timestamp(kind):  # ISO text, without a fraction of a second that is zero
        return pc.replace_substring_regex(array.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
    if pa.types.is_boolean(kind) or pa.types.is_nested(kind) or pa.types.is_duration(kind):
        return pa.array([None if value is None else str(value) for value in array.to_pylist()], pa.string())
    return array.cast(pa.string())


def column_name(name: object) -> str:
    """pandas' stand-ins for a column with no name count as none."""
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return "" if text in ("Unnamed: 0", "__index_level_0__") else text


def _odd(series: pd.Series) -> bool:
    """Whether Arrow may have no one type for the values."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    kinds = ("string", "floating", "datetime64", "date", "boolean", "empty")
    return pd.api.types.infer_dtype(series) not in kinds

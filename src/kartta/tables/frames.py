"""DataFrames and arrays as Arrow columns."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables import packed
from kartta.tables.packed import Packed, Part, placed
from kartta.tables.raw import Block, RawTable, block_rows, check_width, declared, row_numbers


def from_frame(frame: pd.DataFrame) -> RawTable:
    """Wrap a DataFrame. Its index is not part of the table."""
    check_width(frame.shape[1])
    numbers, columns = _by_dtype(frame)
    # Only all of a column of objects shows its type.
    whole = {j: from_series(series) for j, series in columns.items() if series.dtype == object}
    by_dtype = {dtype: from_series(pd.Series([], dtype=dtype)).type for dtype in set(frame.dtypes)}
    types = [whole[j].type if j in whole else by_dtype[dtype] for j, dtype in enumerate(frame.dtypes)]
    for j in whole:
        if pd.api.types.infer_dtype(columns[j]) != "string" and types[j] == pa.string():
            types[j] = pa.null()  # numbers among words are typed as a file's are

    def blocks(_: object) -> Iterator[Block]:
        step = block_rows(frame.shape[1])
        for start in range(0, len(frame), step):
            at = slice(start, start + step)
            others = [whole[j][at] if j in whole else from_series(s.iloc[at]) for j, s in columns.items()]
            parts = [_part(places, frame.iloc[at].iloc[:, places].to_numpy()) for places in numbers]
            rows = row_numbers(start, min(step, len(frame) - start))
            yield Block(Packed(parts + placed(columns, others)), rows)

    return RawTable([column_name(name) for name in frame.columns], blocks, **declared(types))


def _by_dtype(frame: pd.DataFrame) -> tuple[list[np.ndarray], dict[int, pd.Series]]:
    """In a wide frame, the places of the columns of each plain type of number; and the other columns."""
    places: dict[object, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes.tolist() if frame.shape[1] > packed.WIDE else ()):
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.itemsize <= 8:
            places.setdefault(dtype, []).append(j)
    if 2 * sum(map(len, places.values())) < frame.shape[1]:  # picking them out would cost more
        return [], {j: series for j, (_, series) in enumerate(frame.items())}
    rest = sorted(set(range(frame.shape[1])).difference(*places.values()))
    columns = (series for _, series in frame.iloc[:, rest].items())
    return list(map(np.array, places.values())), dict(zip(rest, columns, strict=True))


def _part(places: np.ndarray, values: np.ndarray) -> Part:
    native = np.asarray(values.T, values.dtype.newbyteorder("="), order="C").ravel()
    return places, pa.array(native, from_pandas=bool(np.isnan(native).any()))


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
            rows = row_numbers(start, len(part))
            if width > packed.WIDE and array.dtype.kind in "iuf" and array.dtype.itemsize <= 8:
                yield Block(Packed([_part(np.arange(width), part)]), rows)
            else:
                columns = [part[name] for name in fields] if fields else part.reshape(len(part), width).T
                yield Block([_from_column(column) for column in columns], rows)

    strings = frozenset(j for j, name in enumerate(fields or ()) if array.dtype[name].kind in "US")
    return RawTable(list(fields or [""] * width), blocks, fixed_columns=True, strings=strings)


def _from_column(column: np.ndarray) -> pa.Array:
    native = np.array(column, column.dtype.newbyteorder("="))
    series = pd.Series(native, copy=False)
    # Objects could have another type in each block, unless they are floats.
    mixed = series.dtype == object and pd.api.types.infer_dtype(series) != "floating"
    return from_series(_strings(series) if mixed else series)


def from_series(series: pd.Series) -> pa.Array:
    """A column with its own type, or as text if Arrow has no one type for the values."""
    if isinstance(series.dtype, pd.ArrowDtype):
        parts = series.array.__arrow_array__()
        return parts.chunk(0) if parts.num_chunks == 1 else parts.combine_chunks()
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.categories.dtype.kind == "O":
        levels = pa.array(list(map(str, series.dtype.categories)), pa.string())
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(
            codes, levels, mask=codes < 0, ordered=bool(series.dtype.ordered)
        )
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        array = pa.array(_strings(series), pa.string(), from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if series.dtype == object and pa.types.is_date(array.type) and datetime in set(map(type, series)):
        array = pa.array(_strings(series), pa.string(), from_pandas=True)  # Arrow dropped the times
    return array.cast(pa.string()) if array.type in (pa.null(), pa.large_string()) else array


def _strings(series: pd.Series) -> pd.Series:
    return series.astype(object).map(str).where(series.notna(), None)


def typed_columns(chunk: pd.DataFrame) -> Sequence[pa.Array]:
    """The columns of a chunk, for a writer."""
    numbers, others = _by_dtype(chunk)
    columns = list(map(from_series, others.values()))
    parts = [_part(places, chunk.iloc[:, places].to_numpy()) for places in numbers]
    return Packed(parts + placed(others, columns)) if parts else columns


def column_name(name: object) -> str:
    """pandas' stand-ins for a column with no name count as none."""
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return "" if text in ("Unnamed: 0", "__index_level_0__") else text

"""Where the scaled rows stay during training: in memory, in a temporary file, or on a cluster."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kartta.atlas.opening import TableLike, files_of, open_for_map
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.sources import as_tables
from kartta.errors import DataError, UsageError
from kartta.output import needing_room
from kartta.tables import ReadOptions
from kartta.wording import option

MEMORY_BYTES = 200 * 2**20
_CONNECT_SECONDS = 10


def stored(parts: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Scaled rows in one array or, past `MEMORY_BYTES`, in a map of a nameless file that goes with it."""
    if 8 * shape[0] * shape[1] <= MEMORY_BYTES:
        rows, start = np.empty(shape), 0
        for part in parts:
            rows[start : start + len(part)] = part
            start += len(part)
        return rows
    # Writing through the map would turn a full disk into a crash.
    with needing_room("the scaled rows"), tempfile.TemporaryFile() as file:
        for part in parts:
            file.write(part.data)
        file.flush()
        return np.memmap(file, float, "r", shape=shape)


@contextmanager
def connected(address: str, source: TableLike) -> Iterator[None]:
    """Make the Dask cluster at `address` the default one."""
    if not (tables := as_tables(source)).is_one or tables.where:
        raise UsageError(f"{option('scheduler')} trains on all rows of one table, with nothing joined to it.")
    if not any(path.is_dir() or path.suffix.lower() in (".parquet", ".pq") for path in files_of(source)):
        raise UsageError(f"{option('scheduler')} needs a Parquet file or folder that every worker can read.")
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(f"{option('scheduler')} needs Dask; install kartta with its 'dask' extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError):
        raise UsageError(f"No Dask scheduler answers at {address}.") from None
    with client:
        yield


def remote_rows(path: Path, preprocessor: Preprocessor, read: ReadOptions) -> Any:
    """The scaled rows as a Dask array, which the workers read, scale and keep."""
    import dask.array
    import dask.dataframe

    parts = dask.dataframe.read_parquet(path.absolute(), index=False).to_delayed()
    shape, transformed = (np.nan, preprocessor.n_features), dask.delayed(_transformed)
    blocks = [dask.array.from_delayed(transformed(part, preprocessor, read), shape, float) for part in parts]
    try:
        return dask.array.concatenate(blocks).persist().compute_chunk_sizes()
    except (OSError, ImportError) as error:
        raise DataError(f"The workers need kartta, and {path} at the same path: {error}") from None


def _transformed(part: pd.DataFrame, preprocessor: Preprocessor, read: ReadOptions) -> np.ndarray:
    if part.empty:
        return np.empty((0, preprocessor.n_features))
    with open_for_map(part, preprocessor, replace(read, allow_empty=True)) as matched:
        return matched.transformed(preprocessor)

"""A table that was parsed once and can be gone over many times, in chunks of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.tables.options import Dialect
from kartta.tables.spool import Spool

CHUNK_BYTES = 15 * 2**20


@dataclass(eq=False)
class Table:
    """A parsed table, from `open_table`.

    Iterating gives DataFrames with the same columns and dtypes, and an index that runs on.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    dialect : Dialect
        The separator and decimal mark of the file.
    notes : list of str
        What the reader skipped or assumed.
    row_names : str or None
        The name given to an unnamed first column.
    labels : list of str
        The columns that the format declares to be labels.
    """

    n_rows: int
    dialect: Dialect
    notes: list[str]
    row_names: str | None
    labels: list[str]
    _layout: dict[str, tuple[int, np.dtype | None]] = field(repr=False)  # place in a batch; None for text
    _spool: Spool = field(repr=False)

    @property
    def columns(self) -> list[str]:
        """The names of all columns, each different."""
        return list(self._layout)

    @property
    def numeric(self) -> list[str]:
        """The columns that hold numbers. The others hold text."""
        return [name for name, (_, dtype) in self._layout.items() if dtype is not None]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        start, end, size, batches = 0, 0, 0, []
        for batch in self._spool:
            batches.append(batch)
            end, size = end + len(batch), size + batch.nbytes
            if size >= CHUNK_BYTES or end == self.n_rows:
                yield self._join(batches, start)
                start, size, batches = end, 0, []

    def frame(self) -> pd.DataFrame:
        """Join all rows in memory.

        Returns
        -------
        pandas.DataFrame
            Its ``attrs`` hold the dialect, notes and labels, which `open_table` restores.
        """
        frame = self._join(list(self._spool), 0)
        frame.attrs = {
            "sep": self.dialect.sep,
            "decimal": self.dialect.decimal,
            "notes": list(self.notes),
            "row_names": self.row_names,
            "labels": list(self.labels),
            "text": [name for name, (_, dtype) in self._layout.items() if dtype is None],
        }
        return frame

    def close(self) -> None:
        """Free the memory and temporary file."""
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _join(self, batches: list[pa.RecordBatch], start: int) -> pd.DataFrame:
        columns = {}
        for name, (j, dtype) in self._layout.items():
            parts = [batch[j] for batch in batches]
            if dtype is None:
                columns[name] = pa.chunked_array(parts, pa.string()).to_pandas().array
            else:
                columns[name] = np.concatenate([part.to_numpy() for part in parts], dtype=dtype)
        n_rows = sum(len(batch) for batch in batches)
        return pd.DataFrame(columns, index=pd.RangeIndex(start, start + n_rows), copy=False)

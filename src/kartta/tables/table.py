"""A table that was parsed once and can be gone over many times, in chunks of bounded size."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.options import Dialect

MEMORY_BYTES = 200 * 2**20
CHUNK_BYTES = 15 * 2**20
Piece = list[np.ndarray | pa.Array]  # one block: numbers or text for each column


def _bytes(piece: Piece) -> int:
    return sum(column.nbytes for column in piece)


@contextmanager
def needing_room(what: str) -> Iterator[None]:
    """Turn a failure to write a temporary file into its remedy."""
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot keep {what} in {tempfile.gettempdir()} ({error.strerror}); "
            "set TMPDIR to a folder with more room."
        ) from None


class Spool:
    """Pieces in memory up to a bound; past it, all go to a nameless file that no kill leaves behind."""

    def __init__(self, *, bounded: bool) -> None:
        self._room = MEMORY_BYTES if bounded else float("inf")
        self._held: list[Piece] = []
        self._positions: list[int] = []
        self._file: IO[bytes] | None = None

    def append(self, piece: Piece) -> None:
        self._held.append(piece)
        self._room -= _bytes(piece)
        if self._room >= 0:
            return
        with needing_room("the table"):
            while self._held:
                self._spill(self._held.pop(0))

    def _spill(self, piece: Piece) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._positions.append(self._file.tell())
        unwritten = memoryview(pickle.dumps(piece, pickle.HIGHEST_PROTOCOL))
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]

    def __iter__(self) -> Iterator[Piece]:
        if self._file is not None:
            for position in self._positions:
                self._file.seek(position)
                yield pickle.load(self._file)
        yield from self._held

    def close(self) -> None:
        self._held = []
        if self._file is not None:
            self._file.close()


@dataclass(eq=False)
class Table:
    """Iterating gives DataFrames with the same columns and dtypes, and an index that runs on.

    `row_names` is the name of an unnamed first column, `labels` are a SOM_PAK file's label
    columns, and `notes` say what the reader skipped or assumed.
    """

    n_rows: int
    dialect: Dialect
    notes: list[str]
    row_names: str | None
    labels: list[str]
    _layout: dict[str, tuple[int, np.dtype | None]] = field(repr=False)  # place in a piece; None for text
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
        start, end, size, pieces = 0, 0, 0, []
        for piece in self._spool:
            pieces.append(piece)
            end, size = end + len(piece[0]), size + _bytes(piece)
            if size >= CHUNK_BYTES or end == self.n_rows:
                yield self._join(pieces, start)
                start, size, pieces = end, 0, []

    def frame(self) -> pd.DataFrame:
        """All rows at once. `attrs` holds the rest, so that `open_table` can restore it."""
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

    def _join(self, pieces: list[Piece], start: int) -> pd.DataFrame:
        columns = {}
        for name, (j, dtype) in self._layout.items():
            parts = [piece[j] for piece in pieces]
            if dtype is None:
                columns[name] = pa.chunked_array(parts, pa.string()).to_pandas().array
            else:
                columns[name] = np.concatenate(parts, dtype=dtype)
        n_rows = sum(len(piece[0]) for piece in pieces)
        return pd.DataFrame(columns, index=pd.RangeIndex(start, start + n_rows), copy=False)

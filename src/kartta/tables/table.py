"""A table that was parsed once and can be gone over many times, in chunks of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.arrow_types import INSTANT, null_where
from kartta.tables.dates import TextDates
from kartta.tables.lines import AsWritten
from kartta.tables.options import Dialect
from kartta.tables.originals import Originals
from kartta.tables.packed import Packed, numbers_of
from kartta.tables.spool import Spool

CHUNK_BYTES = 15 * 2**20
DATES = np.dtype("datetime64[us]")


class Column(NamedTuple):
    """Where a column is in a batch, and how its parts become one array. Text has no `dtype`."""

    place: int
    dtype: np.dtype | None
    dates: TextDates | None = None
    below_limit: float | None = None
    gap_marks: tuple[str, ...] = ()

    def join(self, parts: list[pa.Array]) -> np.ndarray | pd.api.extensions.ExtensionArray:
        if self.dtype is None:
            text = pa.chunked_array(parts, pa.string())
            if self.gap_marks and pc.any(gaps := pc.is_in(text, pa.array(self.gap_marks))).as_py():
                text = null_where(gaps, text)
            return text.to_pandas().array
        if self.dtype == DATES:
            return np.concatenate([self._moments(part).to_numpy(zero_copy_only=False) for part in parts])
        values = np.concatenate([part.to_numpy() for part in parts], dtype=self.dtype)
        return values if self.below_limit is None else np.where(values == -np.inf, self.below_limit, values)

    def _moments(self, part: pa.Array) -> pa.Array:
        """A part may be from before the order of day and month was known, or before the first date."""
        if part.type == INSTANT:
            return part
        return (
            self.dates.moments(part)
            if self.dates and part.type == pa.string()
            else pa.nulls(len(part), INSTANT)
        )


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
        The column that the format declares to name the rows, or an unnamed first column.
    labels : list of str
        The columns that the format declares to be labels.
    untrained : list of str
        The columns that the format declares to be no features.
    source : Originals
        The file, to be read again.
    keys : list of str
        The columns by which other tables were joined to it.
    """

    n_rows: int
    dialect: Dialect
    notes: list[str]
    row_names: str | None
    labels: list[str]
    untrained: list[str]
    source: Originals = field(repr=False)
    _layout: dict[str, Column] = field(repr=False)
    _spool: Spool = field(repr=False)
    keys: list[str] = field(default_factory=list)

    @cached_property
    def originals(self) -> AsWritten:
        """The rows as the file has them, with their numbers there."""
        return self.source.as_written()

    @property
    def sources(self) -> "list[Table]":
        """The parsed tables that it is made of."""
        return [self]

    @property
    def columns(self) -> list[str]:
        """The names of all columns, each different."""
        return list(self._layout)

    @property
    def numeric(self) -> list[str]:
        """The columns that hold numbers."""
        return [
            name
            for name, column in self._layout.items()
            if column.dtype is not None and column.dtype != DATES
        ]

    @property
    def dates(self) -> list[str]:
        """The columns that hold dates, in UTC if they had a zone. Other columns are numbers or text."""
        return [name for name, column in self._layout.items() if column.dtype == DATES]

    @property
    def zoned(self) -> set[str]:
        """The columns of dates that had a zone."""
        layouts = (source._layout.items() for source in self.sources)
        return {name for layout in layouts for name, c in layout if c.dates and c.dates.zoned}

    @property
    def below_limit(self) -> dict[str, float]:
        """What BDL and the like count as, in each column that has them."""
        return {name: c.below_limit for name, c in self._layout.items() if c.below_limit is not None}

    def __iter__(self) -> Iterator[pd.DataFrame]:
        start, end, size, batches = 0, 0, 0, []
        for batch in self._spool:
            batches.append(batch)
            end, size = end + batch.n_rows, size + batch.nbytes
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
            "untrained": list(self.untrained),
        }
        return frame

    def close(self) -> None:
        """Free the memory and temporary file."""
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _numbers(self) -> dict[np.dtype, tuple[pd.Index, np.ndarray]]:
        """For each dtype, the names and places of the columns that hold their numbers as they are."""
        found: dict[np.dtype, dict[str, int]] = {}
        for name, c in self._layout.items():
            if c.dtype is not None and c.dtype != DATES and c.below_limit is None:
                found.setdefault(c.dtype, {})[name] = c.place
        return {dtype: (pd.Index(list(of)), np.array(list(of.values()))) for dtype, of in found.items()}

    @cached_property
    def _others(self) -> dict[str, Column]:
        plain = {name for names, _ in self._numbers.values() for name in names.tolist()}
        return {name: c for name, c in self._layout.items() if name not in plain}

    def _join(self, batches: list[Packed], start: int) -> pd.DataFrame:
        index = pd.RangeIndex(start, start + sum(batch.n_rows for batch in batches))
        others = {name: c.join([batch[c.place] for batch in batches]) for name, c in self._others.items()}
        frames = [pd.DataFrame(others, index, copy=False)] if others else []
        for dtype, (names, places) in self._numbers.items():
            frames.append(pd.DataFrame(numbers_of(batches, places, dtype).T, index, names, copy=False))
        return frames[0] if len(frames) == 1 else pd.concat(frames, axis=1).reindex(columns=self.columns)

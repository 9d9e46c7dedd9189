"""Tables that are made of others: stacked, joined, or cut down to some rows. None copies a large table."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kartta.tables.lines import AsWritten, Lines, Measured, Numbers
from kartta.tables.table import DATES, Table
from kartta.wording import counted


class View(Table):
    """A table whose chunks are made, on every pass, from those of its `parts`. It does not close them."""

    def __init__(self, parts: Sequence[Table], chunks: Callable[[], Iterator], **changed: Any) -> None:
        vars(self).update(vars(parts[0]), **changed)
        self.parts, self._chunks, self.n_rows = parts, chunks, self.originals.n_rows

    @property
    def sources(self) -> list[Table]:
        return [source for part in self.parts for source in part.sources]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        start = 0
        for chunk in filter(len, self._chunks()):
            yield chunk.set_axis(pd.RangeIndex(start, start := start + len(chunk)))

    def frame(self) -> pd.DataFrame:
        return pd.concat(self)

    def close(self) -> None:
        """The parts belong to whoever opened them."""


def selected(table: Table, keep: np.ndarray) -> View:
    """The rows for which `keep` is true."""
    kept = np.flatnonzero(keep)

    def lines(measured: Measured) -> Iterator[Lines]:
        for cells, rows, positions in table.originals.lines(measured):
            wanted = (positions >= 0) & keep[positions]
            yield Lines(cells.filter(wanted), rows[wanted], np.searchsorted(kept, positions[wanted]))

    numbers = Numbers(lambda positions: table.originals.numbers.of(kept[positions]))
    return View(
        [table],
        lambda: (chunk[keep[chunk.index]] for chunk in table),
        originals=AsWritten(table.columns, len(kept), lines, numbers),
        notes=[*table.notes, f"Took {len(kept):,} of {counted(table.n_rows, 'row')}."],
    )


def as_kind(column: pd.Series, dtype: np.dtype | None) -> pd.Series:
    """A column as text, dates or numbers. Whole numbers stay whole where they can, for long ids."""
    if dtype is None:
        text = column.astype("str")
        return text.str.removesuffix(".0") if column.dtype.kind == "f" else text
    if column.dtype.kind == dtype.kind or (column.dtype.kind in "iuf" and dtype != DATES):
        return column
    return pd.Series(index=column.index, dtype=dtype if dtype == DATES else float)

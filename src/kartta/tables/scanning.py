"""One column while the blocks go by: what its cells have shown, and the form in which each block is kept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kartta.tables.arrow_types import INSTANT, instants, is_date
from kartta.tables.cells import CellCounts, as_text, read_cells, sample_words, without_missing_marks
from kartta.tables.dates import NO_DATE, TextDates
from kartta.tables.options import ReadOptions
from kartta.tables.packed import Packed
from kartta.tables.plain_columns import read_columns
from kartta.tables.raw import Block

_PROBE = 64


@dataclass(slots=True)
class ColumnScan:
    """A column that is `text` whatever it holds, or a `string` that may hold dates, or else anything."""

    options: ReadOptions
    decimal: str | None
    text: bool
    string: bool
    may_be_dates: bool
    counts: CellCounts = field(default_factory=CellCounts)
    dates: TextDates | None = None
    filled: int = 0
    kept_as_text: bool = True  # in every block

    def read(self, cells: pa.Array, rows: np.ndarray) -> pa.Array | np.ndarray:
        """A block as text, as moments, or as an array of numbers."""
        kept = as_text(cells, self._missing) if self.text else self._typed(cells, rows)
        if isinstance(kept, np.ndarray):
            self.kept_as_text = False
        else:
            self.kept_as_text &= kept.type != INSTANT
            self.filled += len(kept) - kept.null_count
        return kept

    @property
    def is_open(self) -> bool:
        """Whether a block of plain numbers would be kept as such."""
        return not (self.text or self.string or self.dates or self.counts.stray)

    @property
    def is_empty(self) -> bool:
        return not (self.filled or self.counts.numbers)

    @property
    def _missing(self) -> list[str]:
        return [str(marker) for marker in self.options.missing]

    def _typed(self, cells: pa.Array, rows: np.ndarray) -> pa.Array | np.ndarray:
        counts = self.counts
        if self.may_be_dates and is_date(cells.type):
            self.dates = self.dates or TextDates([], zoned=bool(getattr(cells.type, "tz", None)))
            counts.words += len(cells) - cells.null_count
            return instants(cells)
        if self.dates and not self.dates.stray:
            counts.words += len(cells) - cells.null_count
            return self._as_dates(self.dates, cells, rows)
        had_stray = counts.stray is not None
        if self.string:
            if not (counts.numbers or had_stray):  # a first look, for a note if they are numbers
                at = np.flatnonzero(self._date_text(cells).is_valid())[:_PROBE]
                counts.add(read_cells(cells.take(at), rows[at])[1])
        elif counts.only_words:
            counts.add(sample_words(cells, rows, self._missing))
        else:
            values, seen = read_cells(cells, rows, self._missing, self.decimal)
            counts.add(seen)
            if not counts.stray:
                return values
        if self.may_be_dates and not had_stray and counts.words > counts.numbers:
            self.dates = TextDates.of(self._date_text(cells), self.options.date_order)
            if self.dates:
                return self._as_dates(self.dates, cells, rows)
        return as_text(cells, self._missing)

    def _as_dates(self, dates: TextDates, cells: pa.Array, rows: np.ndarray) -> pa.Array:
        moments = dates.read(self._date_text(cells), rows)
        return as_text(cells, self._missing) if moments is None else moments

    def _date_text(self, cells: pa.Array) -> pa.Array:
        return without_missing_marks(as_text(cells, [*self._missing, *NO_DATE]))


def scan_block(scans: list[ColumnScan], block: Block) -> Iterator[tuple[np.ndarray, pa.Array | np.ndarray]]:
    """Some places, and what is kept of those columns: one's text or moments, or a row of numbers for each."""
    n = len(block.rows)
    for places, cells in Packed.of(block.columns).parts:
        own = [scans[j] for j in places.tolist()]
        left: Iterable[int] = range(len(own))
        first = next((scan for scan in own if scan.is_open), None) if len(own) > 1 else None
        if first and (found := read_columns(cells, block.rows, first._missing, first.decimal)):
            values, counts = found
            by_dtype: dict[np.dtype | None, list[int]] = {}
            for i, (scan, seen) in enumerate(zip(own, counts, strict=True)):
                plain = seen if scan.is_open and scan.decimal == first.decimal else None
                by_dtype.setdefault(plain.dtype if plain else None, []).append(i)
                if plain:
                    scan.counts.add(plain)
                    scan.kept_as_text = False
            left = by_dtype.pop(None, [])
            for dtype, at in by_dtype.items():
                yield places[at], (values if len(at) == len(own) else values[at]).astype(dtype, copy=False)
        for i in left:
            kept = own[i].read(cells.slice(i * n, n), block.rows)
            yield places[i : i + 1], kept[None] if isinstance(kept, np.ndarray) else kept

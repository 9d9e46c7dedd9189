"""The rows as the source has them, read once more to be written beside their results.

A table's chunks hold what the cells mean: 0.005 for <0.01, and NaN for -9999. Keeping the cells too would
double what every table costs.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.errors import DataError
from kartta.tables.arrow_types import is_never_measured, null_where
from kartta.tables.cells import CellCounts, text_bytes
from kartta.tables.lines import AsWritten, Lines, Measured, Numbers
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block, RawTable
from kartta.tables.respelling import Respelling
from kartta.tables.row_numbers import RowNumbers

_TAIL_BYTES = 2**16


@contextmanager
def unreadable_as_error(source: object) -> Iterator[None]:
    """Turn a library's failure to read a file into a message."""
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {source}: {reason}.") from None


@dataclass
class Originals:
    """A table's source, the `names` of its columns by place, and how the numeric ones spell numbers."""

    raw: RawTable
    names: Mapping[int, str]
    numeric: Mapping[int, tuple[str | None, CellCounts]]
    numbers: RowNumbers
    options: ReadOptions
    has_header: bool
    _watched: tuple[Path, int, bytes] | None = field(default=None, repr=False)

    def watch(self, path: Path) -> None:
        """Remember how the file ends. A log may grow after that, but may not be written anew."""
        if path.is_file():
            size = path.stat().st_size
            self._watched = path, size, _tail(path, size)

    def stored(self) -> dict[str, pd.Series]:
        """The columns whose type a table's chunks do not keep: booleans, lists, zoned times and the like."""
        parts: dict[int, list[pa.Array]] = {}
        for block in () if self.raw.sep else self.raw.blocks({}):
            for j in self.names:
                kind = block.columns[j].type
                if is_never_measured(kind) or (
                    pa.types.is_timestamp(kind) and (kind.tz or kind.unit == "ns")
                ):
                    parts.setdefault(j, []).append(block.columns[j])
            if not parts:
                break
        columns = {self.names[j]: pa.chunked_array(arrays).to_pandas() for j, arrays in parts.items()}
        missing = self.options.missing
        return {name: c.mask(c.astype(str).isin(missing)) if missing else c for name, c in columns.items()}

    def as_written(self) -> AsWritten:
        """The rows, to be written beside their results."""
        numbers = self.numbers
        n_lines = numbers.n_rows + numbers.n_totals
        in_step = numbers.first <= 1 + self.has_header and numbers.last - numbers.first < n_lines
        return AsWritten(list(self.names.values()), numbers.n_rows, self._lines, Numbers(numbers.of), in_step)

    def _changed(self) -> DataError:
        return DataError("The table changed while kartta was working on it; run this again.")

    def _blocks(self) -> Iterator[Block]:
        with unreadable_as_error("the table again"):
            if self._watched and _tail(*self._watched[:2]) != self._watched[2]:
                raise self._changed()
            for block in self.raw.blocks({}):
                whole = block.with_totals or block
                yield whole.without(np.flatnonzero(whole.rows > self.numbers.last))

    def _lines(self, measured: Measured) -> Iterator[Lines]:
        respellings, numbers, done = {} if measured is None else self._respellings(measured), self.numbers, 0
        for block in (block for block in self._blocks() if len(block.rows)):
            columns = {j: block.columns[j] for j in self.names}
            if self.raw.sep:
                columns = {j: _null_if_empty(cells) for j, cells in columns.items()}
            columns |= {j: how.apply(columns[j], block.rows) for j, how in respellings.items()}
            due = numbers.of(np.arange(done, min(done + len(block.rows), numbers.n_rows)))
            at = pd.Index(due).get_indexer(block.rows)
            if np.count_nonzero(at >= 0) != np.count_nonzero(due <= block.rows[-1]):
                break
            yield Lines.of(list(columns.values()), block.rows, np.where(at < 0, -1, at + done))
            done += int(np.count_nonzero(at >= 0))
            if block.rows[-1] >= numbers.last:
                return
        raise self._changed()

    def _respellings(self, measured: Collection[str | None]) -> dict[int, Respelling]:
        """How to write each numeric column. It takes a pass, unless the first one showed enough."""
        found, doubtful = {}, []
        for j, (decimal, seen) in self.numeric.items():
            if j in self.raw.strings or j in self.raw.text or seen.units.keys() - {"", "%"}:
                continue
            found[j] = Respelling(pa.from_numpy_dtype(seen.dtype), decimal, self.names[j] in measured)
            if self.options.missing or self.numbers.n_totals or seen.limit or not found[j].measured:
                doubtful.append(j)
        blocks = self._blocks()
        while doubtful and (block := next(blocks, None)):
            for j in doubtful:
                found[j].look_at(block.columns[j], block.rows)
            doubtful = [j for j in doubtful if found[j].is_open]
        return found


def _null_if_empty(cells: pa.Array) -> pa.Array:
    if cells.type != pa.string() or np.diff(text_bytes(cells)[1]).all():
        return cells
    return null_where(pc.equal(cells, ""), cells)


def _tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        return file.read(min(size, _TAIL_BYTES))

"""The rows as the source has them, read once more to be written beside their results.

A table's chunks hold what the cells mean: 0.005 for <0.01, and NaN for -9999. Keeping the cells too would
double what every table costs.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.errors import DataError
from kartta.tables.arrow_types import MIXED, is_never_measured
from kartta.tables.cells import CellCounts, as_text, read_cells, without_missing_marks
from kartta.tables.joining import join_columns
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block, RawTable

ROW_COLUMN = "file_row"
# As programs print numbers, so that no zero, sign or unit is lost in one.
_PLAIN = "^-?(?:0|[1-9][0-9]{0,14})(?:[%s](?:0|[0-9]{0,20}[1-9]))?(?:[eE][-+][0-9]+)?$"
_TAIL_BYTES = 2**16


@contextmanager
def unreadable_as_error(source: object) -> Iterator[None]:
    """Turn a library's failure to read a file into a message."""
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {source}: {reason}.") from None


class RowNumbers:
    """The file's number for each row of a table, kept as runs of rows that follow one another."""

    def __init__(self) -> None:
        self.n_rows = self.n_totals = self.first = self.last = 0
        self._starts: list[np.ndarray] = []
        self._leads: list[np.ndarray] = []

    def add(self, block: Block) -> None:
        """Take in the next block."""
        leads = block.rows - np.arange(self.n_rows, self.n_rows + len(block.rows))
        starts = np.flatnonzero(np.diff(leads, prepend=-1))
        self._starts.append(self.n_rows + starts)
        self._leads.append(leads[starts])
        self.n_rows += len(block.rows)
        if len(rows := (block.with_totals or block).rows):
            self.n_totals += len(rows) - len(block.rows)
            self.first, self.last = self.first or int(rows[0]), int(rows[-1])

    def of(self, positions: np.ndarray) -> np.ndarray:
        """The numbers of the rows at these positions from 0."""
        if len(self._starts) > 1:
            self._starts, self._leads = [np.concatenate(self._starts)], [np.concatenate(self._leads)]
        return positions + self._leads[0][np.searchsorted(self._starts[0], positions, "right") - 1]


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

    def stored(self, names: Collection[str]) -> dict[str, pd.Series]:
        """Those of these columns whose type a table's chunks do not keep, such as booleans and lists."""
        parts: dict[int, list[pa.Array]] = {j: [] for j, name in self.names.items() if name in set(names)}
        for block in () if self.raw.sep else self.raw.blocks({}):
            kinds = {j: block.columns[j].type for j in parts}
            parts = {
                j: parts[j] for j in parts if is_never_measured(kinds[j]) or getattr(kinds[j], "tz", None)
            }
            if not parts or self.options.missing:
                return {}
            for j, arrays in parts.items():
                arrays.append(block.columns[j])
        return {self.names[j]: pa.chunked_array(arrays).to_pandas() for j, arrays in parts.items() if arrays}

    def beside(
        self, results: Iterable[pd.DataFrame], unplaced: pd.DataFrame, measured: Collection[str | None] | None
    ) -> Iterator[pd.DataFrame]:
        """Each row as it went in, and then its results, which come in chunks indexed by position.

        A total gets the one row of `unplaced`. For a format that has numbers, `measured` are the columns that
        are known to be measurements; with None, text stays text.
        """
        numbers, blocks = self.numbers, self._cells({} if measured is None else self._number_types(measured))
        n_lines = numbers.n_rows + numbers.n_totals
        in_step = numbers.first <= 1 + self.has_header and numbers.last - numbers.first < n_lines
        held: list[pa.Table] = []
        rows = np.empty(0, int)
        for ours in results:
            placed = numbers.of(ours.index.to_numpy())
            end = numbers.last if ours.index[-1] == numbers.n_rows - 1 else placed[-1]
            while not len(rows) or rows[-1] < end:
                if (block := next(blocks, None)) is None:
                    raise self._changed()
                held, rows = [*held, block[0]], np.append(rows, block[1])
            count, cells = (
                np.searchsorted(rows, end, "right"),
                pa.concat_tables(held, promote_options="permissive"),
            )
            at = pd.Index(placed).get_indexer(rows[:count])
            if np.count_nonzero(at >= 0) != len(ours):
                raise self._changed()
            if count > len(ours):
                ours = pd.concat([ours, unplaced]).iloc[at]
            if not in_step:
                ours = ours.assign(**{ROW_COLUMN: rows[:count]})
            theirs = map(pd.arrays.ArrowExtensionArray, cells[:count].columns)
            yield join_columns(
                pd.DataFrame(dict(zip(self.names.values(), theirs, strict=True)), copy=False), ours
            )
            held, rows = [cells[count:]], rows[count:]

    def _changed(self) -> DataError:
        return DataError("The table changed while kartta was working on it; run this again.")

    def _blocks(self) -> Iterator[Block]:
        with unreadable_as_error("the table again"):
            if self._watched and _tail(*self._watched[:2]) != self._watched[2]:
                raise self._changed()
            for block in self.raw.blocks({}):
                whole = block.with_totals or block
                yield whole.without(np.flatnonzero(whole.rows > self.numbers.last))

    def _cells(self, types: Mapping[int, pa.DataType]) -> Iterator[tuple[pa.Table, np.ndarray]]:
        for block in self._blocks():
            columns = [self._as(types.get(j), j, block) for j in self.names]
            yield pa.table(columns, list(map(str, self.names))), block.rows

    def _as(self, kind: pa.DataType | None, j: int, block: Block) -> pa.Array:
        """A column of a block as numbers, as a mixture of those and text, or as it is."""
        cells = block.columns[j]
        if kind is None or cells.type not in (pa.string(), MIXED):
            return (
                pc.if_else(pc.equal(cells, ""), None, cells)
                if self.raw.sep and cells.type == pa.string()
                else cells
            )
        values = pa.array(read_cells(cells, block.rows, (), self.numeric[j][0])[0], from_pandas=True)
        if kind != MIXED:
            return values.cast(kind)
        bare = pc.match_substring_regex(text := as_text(cells), r"^[^\pL<>≤≥]*(?:[eE][-+]?[0-9]+)?$")
        return pa.StructArray.from_arrays(
            [text, pc.if_else(bare, values.cast(pa.float64()), None)], fields=MIXED
        )

    def _number_types(self, measured: Collection[str | None]) -> dict[int, pa.DataType]:
        """The type for each numeric column that is written as text, unless that would change a cell."""
        places = [j for j in self.numeric if j not in self.raw.strings | self.raw.text]
        places = [j for j in places if self.numeric[j][1].units.keys() <= {"", "%"}]
        types = {j: pa.from_numpy_dtype(self.numeric[j][1].dtype) for j in places}
        sure = not (self.options.missing or self.numbers.n_totals)
        doubtful = {
            j for j in places if not sure or self.names[j] not in measured or self.numeric[j][1].limit
        }
        for block in self._blocks() if doubtful else ():
            for j in sorted(doubtful):
                cells, decimal = block.columns[j], self.numeric[j][0]
                if cells.type not in (pa.string(), MIXED):
                    doubtful.remove(j)
                    continue
                seen = read_cells(cells, block.rows, (), decimal)[1]
                if self.names[j] not in measured and not (seen.limit or _are_plain(cells, decimal)):
                    del types[j]
                    doubtful.remove(j)
                elif seen.stray or seen.limit:
                    types[j] = MIXED
                    doubtful.remove(j)
                elif seen.dtype != np.int64:
                    types[j] = pa.float64()
            if not doubtful:
                break
        return types


def _are_plain(cells: pa.Array, decimal: str | None) -> bool:
    """Whether the text among some cells would be the same if it were numbers."""
    text = without_missing_marks(as_text(cells))
    if cells.type == MIXED:
        return text.filter(cells.field("number").is_null()).drop_null().to_pylist() == []
    return bool(pc.all(pc.match_substring_regex(text, _PLAIN % (decimal or ".")), min_count=0).as_py())


def _tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        return file.read(min(size, _TAIL_BYTES))

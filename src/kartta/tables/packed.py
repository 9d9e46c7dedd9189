"""Columns of one type laid end to end, so that a wide table pays for a few arrays and not for each column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from kartta.tables.arrow_types import is_number

WIDE = 64  # columns; fewer are not worth packing
_TEXTS_TOGETHER = 256  # one word among them has them all read singly

Part = tuple[np.ndarray, pa.Array]  # the places of some columns, and their cells


@dataclass(frozen=True)
class Packed(Sequence[pa.Array]):
    """The columns of some rows. Each of the `parts` holds one or more."""

    parts: list[Part]

    @classmethod
    def of(cls, columns: Sequence[pa.Array]) -> "Packed":
        """Pack the numbers and the strings, if there are many columns."""
        if isinstance(columns, Packed):
            return columns
        by_type: dict[int, list[int]] = {}
        for j, column in enumerate(columns):
            by_type.setdefault(column.type.id, []).append(j)
        parts = []
        for places in by_type.values():
            kind = columns[places[0]].type
            most = len(places) if is_number(kind) else _TEXTS_TOGETHER if kind == pa.string() else 1
            step = most if len(columns) > WIDE else 1
            for some in (places[i : i + step] for i in range(0, len(places), step)):
                cells = [columns[j] for j in some]
                parts.append((np.array(some), pa.concat_arrays(cells) if len(cells) > 1 else cells[0]))
        return cls(parts)

    @property
    def n_rows(self) -> int:
        places, cells = self.parts[0]
        return len(cells) // len(places)

    @property
    def nbytes(self) -> int:
        return sum(cells.nbytes for _, cells in self.parts)

    def __len__(self) -> int:
        return self._where.shape[1]

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[j] for j in range(len(self))[place]]
        part, nth = self._where[:, place].tolist()
        return self.parts[part][1].slice(nth * self.n_rows, self.n_rows)

    def __iter__(self) -> Iterator[pa.Array]:
        n = self.n_rows
        return (self.parts[part][1].slice(nth * n, n) for part, nth in self._where.T.tolist())

    def copy_numbers(self, places: np.ndarray, out: np.ndarray) -> None:
        """Fill each row of `out` with one of these columns of numbers."""
        part, nth = self._where[:, places]
        order = np.argsort(part, kind="stable")
        for at in np.split(order, np.flatnonzero(np.diff(part[order])) + 1):
            values = self.parts[part[at[0]]][1].to_numpy().reshape(-1, self.n_rows)
            out[_sliced(at)] = values[_sliced(nth[at])]

    def rows(self, start: int, stop: int) -> "Packed":
        """Some of the rows."""
        n, chosen = self.n_rows, np.arange(start, min(stop, self.n_rows))

        def cut(count: int, cells: pa.Array) -> pa.Array:
            return cells[start:stop] if count == 1 else cells.take((n * np.c_[:count] + chosen).ravel())

        return Packed([(places, cut(len(places), cells)) for places, cells in self.parts])

    def by_row(self) -> pa.Array:
        """A list of cells for each row, where all parts have one type."""
        starts = np.argsort(np.concatenate([places for places, _ in self.parts])) * self.n_rows
        cells = pa.concat_arrays([cells for _, cells in self.parts])
        cells = cells.take((np.c_[: self.n_rows] + starts).ravel())
        return pa.ListArray.from_arrays(np.arange(self.n_rows + 1, dtype=np.int32) * len(self), cells)

    def to_batch(self) -> pa.RecordBatch:
        """One row of lists, for Arrow to save."""
        arrays = [array for places, cells in self.parts for array in (pa.array(places), cells)]
        lists = [pa.LargeListArray.from_arrays(np.array([0, len(array)]), array) for array in arrays]
        return pa.record_batch(lists, names=[""] * len(lists))

    @classmethod
    def from_batch(cls, batch: pa.RecordBatch) -> Self:
        arrays = (column.values for column in batch.columns)
        return cls([(places.to_numpy(), next(arrays)) for places in arrays])

    @cached_property
    def _where(self) -> np.ndarray:
        """For each column, its part and its position in that."""
        where = np.empty((2, sum(len(places) for places, _ in self.parts)), int)
        for part, (places, _) in enumerate(self.parts):
            where[0, places], where[1, places] = part, np.arange(len(places))
        return where


def numbers_of(blocks: list[Packed], places: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Some columns of numbers over all the blocks, a column to a row."""
    ends = np.cumsum([block.n_rows for block in blocks])
    values = np.empty((len(places), ends[-1]), dtype)
    for block, out in zip(blocks, np.split(values, ends[:-1], axis=1), strict=True):
        block.copy_numbers(places, out)
    return values


def placed(places: Iterable[int], columns: Sequence[pa.Array]) -> list[Part]:
    """The parts of some columns of a table, which stand at these places."""
    at = np.fromiter(places, int)
    return [(at[own], cells) for own, cells in Packed.of(columns).parts]


def _sliced(positions: np.ndarray) -> np.ndarray | slice:
    """Positions that follow one another as a slice, which spares a copy."""
    return slice(positions[0], positions[-1] + 1) if (np.diff(positions) == 1).all() else positions

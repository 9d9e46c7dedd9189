"""A table's rows as they went in, a block at a time, and their results beside them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.tables.joining import join_columns

ROW_COLUMN = "file_row"
Measured = Collection[str | None] | None


class Lines(NamedTuple):
    """Some rows: their cells by column, their numbers in the file, and their positions, -1 for a total."""

    cells: pa.Table
    rows: np.ndarray
    positions: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[pa.Array], rows: np.ndarray, positions: np.ndarray) -> "Lines":
        return cls(pa.table(list(columns), list(map(str, range(len(columns))))), rows, positions)

    @classmethod
    def joined(cls, parts: Sequence["Lines"]) -> "Lines":
        cells, rows, positions = zip(*parts, strict=True)
        whole = pa.concat_tables(cells, promote_options="permissive")
        return cls(whole, np.concatenate(rows), np.concatenate(positions))

    def cut(self, at: slice) -> "Lines":
        return Lines(self.cells[at], self.rows[at], self.positions[at])


class Numbers(NamedTuple):
    """`of` gives the file's numbers for the rows at some positions."""

    of: Callable[[np.ndarray], np.ndarray]


class AsWritten:
    """The cells of a table's `columns`. It is `in_step` if the output's rows have the file's numbers."""

    def __init__(
        self,
        columns: list[str],
        n_rows: int,
        lines: Callable[[Measured], Iterator[Lines]],
        numbers: Numbers,
        in_step: bool = False,
    ) -> None:
        self.columns, self.n_rows, self.lines = columns, n_rows, lines
        self.numbers, self.in_step = numbers, in_step

    def beside(
        self, results: Iterable[pd.DataFrame], unplaced: pd.DataFrame, measured: Measured
    ) -> Iterator[pd.DataFrame]:
        """Each row as it went in, and then its results, which come in chunks indexed by position.

        A total gets the one row of `unplaced`. For a format that has numbers, `measured` are the columns that
        are known to be measurements; with None, text stays text.
        """
        blocks, held = self.lines(measured), list[Lines]()
        for ours in results:
            last = ours.index[-1]
            while not held or held[-1].positions.max(initial=-1) < last:
                held.append(next(blocks))
            is_final = last == self.n_rows - 1
            lines = Lines.joined([*held, *(blocks if is_final else ())])
            count = len(lines.rows) if is_final else int(np.argmax(lines.positions == last)) + 1
            lines, held = lines.cut(slice(count)), [lines.cut(slice(count, None))]
            if count > len(ours):
                ours = pd.concat([ours, unplaced]).iloc[ours.index.get_indexer(lines.positions)]
            if not self.in_step:
                ours = ours.assign(**{ROW_COLUMN: lines.rows})
            arrays = map(pd.arrays.ArrowExtensionArray, lines.cells.columns)
            theirs = pd.DataFrame(dict(zip(self.columns, arrays, strict=True)), copy=False)
            if "unit_row" in theirs and "cluster_name" not in ours:
                # An earlier result's names would pass for those of the new clusters.
                yield join_columns(theirs, ours.assign(cluster_name=None)).iloc[:, :-1]
            else:
                yield join_columns(theirs, ours)

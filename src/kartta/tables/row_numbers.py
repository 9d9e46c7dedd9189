"""The one numbering of a table's rows: the file's own."""

import numpy as np

from kartta.tables.raw import Block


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

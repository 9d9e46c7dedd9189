"""A note on a row that towers over the rest, as a total would."""

from collections import Counter

import numpy as np


class Extremes:
    """Each column's sum, and its highest value with its row, over all blocks."""

    def __init__(self, n_columns: int) -> None:
        self._sum = np.zeros(n_columns)
        self._high = np.full(n_columns, -np.inf)
        self._high_row = np.zeros(n_columns, int)

    def add(self, columns: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
        """Take in a block, with a row of `values` for each of the `columns`."""
        terms = values
        if not (finite := np.isfinite(values)).all():
            terms, values = np.where(finite, values, 0), np.where(finite, values, -np.inf)
        with np.errstate(over="ignore", invalid="ignore"):
            self._sum[columns] += terms.sum(axis=1, dtype=float)
        top = values.argmax(axis=1)
        high = values[np.arange(len(top)), top]
        higher = high > self._high[columns]
        self._high[columns[higher]], self._high_row[columns[higher]] = high[higher], rows[top[higher]]

    def notes(self, names: dict[int, str], n_rows: int) -> list[str]:
        """The note, if one row holds most columns' highest value and much of their sum."""
        notes = []
        large = np.flatnonzero((self._sum > 0) & (self._sum / 4 < self._high)).tolist()
        towering = Counter(self._high_row[j] for j in large if j in names)
        for row, count in towering.most_common(1):
            if n_rows >= 20 and count >= 2 and count > 0.75 * len(names):
                notes.append(
                    f"Row {row} holds over a quarter of the sum in {count} columns and is read as data; "
                    "delete it, and any subtotals, if it is a total."
                )
        return notes

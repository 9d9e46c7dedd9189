"""A note on a row that towers over the rest, as a total would."""

from collections import Counter

import numpy as np


class Extremes:
    """Each column's sum, and its highest value with its row, over all blocks."""

    def __init__(self, n_columns: int) -> None:
        self._sum = np.zeros(n_columns)
        self._high = np.full(n_columns, -np.inf)
        self._high_row = np.zeros(n_columns, int)

    def add(self, column: int, values: np.ndarray, rows: np.ndarray) -> None:
        if not (finite := np.isfinite(values)).all():
            values, rows = values[finite], rows[finite]
        if not len(values):
            return
        with np.errstate(over="ignore", invalid="ignore"):
            self._sum[column] += values.sum(dtype=float)
        if values[top := values.argmax()] > self._high[column]:
            self._high[column], self._high_row[column] = values[top], rows[top]

    def notes(self, names: dict[int, str], n_rows: int) -> list[str]:
        """The note, if one row holds most columns' highest value and much of their sum."""
        notes = []
        towering = Counter(self._high_row[j] for j in names if 0 < self._sum[j] / 4 < self._high[j])
        for row, count in towering.most_common(1):
            if n_rows >= 20 and count >= 2 and count > 0.75 * len(names):
                notes.append(
                    f"Row {row} holds over a quarter of the sum in {count} columns and is read as data; "
                    "delete it, and any subtotals, if it is a total."
                )
        return notes

"""Notes on values that are valid numbers but probably not measurements."""

from collections import Counter

import numpy as np

from kartta.wording import option

_SENTINELS = (-999, -9999, -99999, -999.25, -999.9, -9999.9, -32768)


class Extremes:
    """Each column's sum, lowest value and highest value with its row, over all blocks."""

    def __init__(self, n_columns: int) -> None:
        self._sum = np.zeros(n_columns)
        self._low = np.full(n_columns, np.inf)
        self._high = np.full(n_columns, -np.inf)
        self._high_row = np.zeros(n_columns, int)

    def add(self, column: int, values: np.ndarray, rows: np.ndarray) -> None:
        if not (finite := np.isfinite(values)).all():
            values, rows = values[finite], rows[finite]
        if not len(values):
            return
        with np.errstate(over="ignore", invalid="ignore"):
            self._sum[column] += values.sum(dtype=float)
        self._low[column] = min(self._low[column], values.min())
        if values[top := values.argmax()] > self._high[column]:
            self._high[column], self._high_row[column] = values[top], rows[top]

    def least(self, column: int) -> float:
        """The lowest finite value, or infinity if there is none."""
        return float(self._low[column])

    def notes(self, names: dict[int, str], n_rows: int) -> list[str]:
        """Notes on a code for missing, and on a row that towers over the rest as a total would."""
        notes = []
        for code in _SENTINELS:
            if holders := [name for j, name in names.items() if self._low[j] == code]:
                remedy = f"if that means no value, pass {option('missing', code)}"
                notes.append(f"Column {holders[0]!r} holds {code}; {remedy}.")
        towering = Counter(self._high_row[j] for j in names if 0 < self._sum[j] / 4 < self._high[j])
        for row, count in towering.most_common(1):
            if n_rows >= 20 and count >= 2 and count > 0.75 * len(names):
                notes.append(
                    f"Row {row} holds over a quarter of the sum in {count} columns and is read as data; "
                    "delete it, and any subtotals, if it is a total."
                )
        return notes

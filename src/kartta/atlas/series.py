"""A table's rows put in time order, and judged in it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from kartta.analysis import Findings
from kartta.atlas.names import Names
from kartta.atlas.opening import MatchedTable, tracked
from kartta.atlas.options import Progress
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.store import stored
from kartta.errors import DataError
from kartta.wording import option

_BLOCK_CELLS = 2**21
Judge = Callable[
    [np.ndarray, np.ndarray, int], Findings
]  # scaled rows, their new categories, the first's place


class Series(NamedTuple):
    """In time order: each row's time, its position in the table, its features, and its new categories.

    `places` goes the other way, from a position to its place in time. Times that had a zone are `in_utc`.
    """

    column: str
    times: np.ndarray
    positions: np.ndarray
    places: np.ndarray
    rows: np.ndarray
    unseen: np.ndarray
    in_utc: bool
    findings: Findings = Findings.none(0)

    @classmethod
    def of(
        cls, matched: MatchedTable, column: str, preprocessor: Preprocessor, progress: Progress
    ) -> "Series":
        """Rows with the same time keep their order, and a row with none follows the row above it."""
        table, times, unseen = matched.table, [], []
        column = Names(table.columns).one(option("time"), column)
        if column not in {*table.numeric, *table.dates}:
            raise DataError(f"{option('time')} needs dates or numbers, and column {column!r} has neither.")

        def scaled() -> Iterator[np.ndarray]:
            for chunk in tracked(table, "Ordering the rows", progress):
                times.append(chunk[column].copy())
                unseen.append(preprocessor.unseen(trained := matched.as_trained(chunk)))
                yield preprocessor.scale(preprocessor.extract(trained))

        rows = stored(scaled(), (table.n_rows, preprocessor.n_features))
        moments = pd.concat(times).ffill().bfill().to_numpy()
        if pd.isna(moments[0]):
            raise DataError(f"Column {column!r} has no values, so it cannot order the rows.")
        positions, places = np.argsort(moments, kind="stable"), np.empty(len(rows), int)
        places[positions] = np.arange(len(rows))
        if (positions != np.arange(len(rows))).any():
            rows = stored((rows[positions[block]] for block in _blocks(rows)), rows.shape)
        ordered = moments[positions], positions, places, rows, np.vstack(unseen)[positions]
        return cls(column, *ordered, in_utc=column in table.zoned)

    def judged(self, judge: Judge) -> "Series":
        """The same series, with the `findings` on its rows."""
        parts = [judge(self.rows[at], self.unseen[at], at.start) for at in _blocks(self.rows)]
        return self._replace(findings=Findings.joined(parts))


def _blocks(rows: np.ndarray) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // rows.shape[1])
    return (slice(start, start + step) for start in range(0, len(rows), step))

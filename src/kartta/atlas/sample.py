"""A bounded view of a table that was placed on the map."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kartta.analysis import typical_rows
from kartta.analysis.quality import MapErrors
from kartta.analysis.resampling import DISPLAY_BUDGET
from kartta.atlas.column_stats import within
from kartta.atlas.columns import Roles
from kartta.atlas.immutable import Immutable
from kartta.atlas.names import Names, is_unnamed
from kartta.atlas.opening import MatchedTable
from kartta.atlas.timeline import Timeline
from kartta.engine import Match
from kartta.grid import Grid
from kartta.tables import Dialect

_MOST_NOVEL, MOST_UNASSIGNED = 200, 10


@dataclass(frozen=True, eq=False)
class RowSample(Immutable, copied=["table", "assigned"]):
    """An even sample of a table's rows, with its most novel rows, and totals over all of them.

    Attributes
    ----------
    table : DataFrame
        The sampled rows without the ignored columns. The index is the row's position from 0.
    assigned : DataFrame
        The same rows as `Atlas.assign` gives them.
    scaled : ndarray of shape (n_sampled, n_features)
        The same rows in the map's units.
    id : str or None
        The column of `table` that names the rows.
    most_novel : ndarray of int
        The positions of up to 200 novel rows, the worst first.
    n_rows, n_novel : int
        Of the whole table.
    errors : MapErrors
        The hits, quantization error and topographic error of the whole table.
    name : str
        The name of the file; empty for a table in memory.
    dialect : Dialect
        The separator and decimal mark of the file.
    notes : list of str
        What reading and placing it showed. They can quote any cell, so no file that is shared has them.
    row_numbers : ndarray of int
        The number that each sampled row has in the file; from 1 for a table in memory.
    timeline : Timeline or None
        Every row's score and unit in time order, and the episodes, if the rows have a time.
    """

    table: pd.DataFrame
    assigned: pd.DataFrame
    scaled: np.ndarray
    id: str | None
    most_novel: np.ndarray
    n_rows: int
    n_novel: int
    errors: MapErrors
    name: str
    dialect: Dialect
    notes: list[str]
    row_numbers: np.ndarray
    timeline: Timeline | None = None

    @property
    def hits(self) -> np.ndarray:
        """How many rows of the whole table each unit wins."""
        return self.errors.hits

    @property
    def n_unassigned(self) -> int:
        """How many rows of the whole table have no unit."""
        return self.n_rows - int(self.hits.sum())

    @property
    def complete(self) -> bool:
        """Whether the sample is the whole table."""
        return len(self.scaled) == self.n_rows

    @property
    def ids(self) -> list[str]:
        """Each sampled row's id or, where it has none, its number in the file."""
        return self.ids_of(self.table.index)

    @property
    def unassigned_ids(self) -> list[str]:
        """The ids of the first few rows that have no unit."""
        return self.ids_of(self.table.index[self.assigned["unit"] < 0][:MOST_UNASSIGNED])

    @property
    def id_word(self) -> str:
        """What to put before an id in a sentence. A column that had no name adds nothing."""
        return "row" if self.id is None or is_unnamed(self.id) else self.id

    def typical(self, unit_clusters: np.ndarray) -> list[pd.Index]:
        """Find the sampled rows nearest the middle of each cluster.

        Parameters
        ----------
        unit_clusters : ndarray of shape (n_units,)
            Each unit's cluster.

        Returns
        -------
        list of Index
            For each cluster, positions in the whole table, the most typical first.
        """
        units = self.assigned["unit"]
        nearest = typical_rows(self.scaled, np.append(unit_clusters, -1)[units], unit_clusters.max() + 1)
        return [units.index[rows] for rows in nearest]

    def ids_of(self, positions: np.ndarray | pd.Index) -> list[str]:
        """Name some of the sampled rows.

        Parameters
        ----------
        positions : array-like of int
            Their positions in the whole table.

        Returns
        -------
        list of str
            Each row's id or, where it has none, its number in the file.
        """
        rows = self.table.loc[positions, [] if self.id is None else [self.id]]
        return row_ids(rows, self.id, self.numbers_of(positions))

    def numbers_of(self, positions: np.ndarray | pd.Index) -> np.ndarray:
        """Find some of the sampled rows in the file.

        Parameters
        ----------
        positions : array-like of int
            Their positions in the whole table.

        Returns
        -------
        ndarray of int
            Each row's number, as an editor or a spreadsheet shows it.
        """
        return self.row_numbers[self.table.index.get_indexer(positions)]


class Sampler:
    """Gathers a `RowSample` while the chunks of a table go by."""

    def __init__(
        self, matched: MatchedTable, roles: Roles, grid: Grid, time: str | None, wanted: np.ndarray
    ) -> None:
        table, names = matched.table, Names(matched.table.columns)
        # The model does not know the ignored names, so only columns that it does know are kept.
        known = {time, *table.labels, *(matched.column_map.get(c) or names.find(c) for c in roles.by_column)}
        self._columns = [column for column in table.columns if column in known]
        self._matched, self._grid, self._id = matched, grid, id_column(names, roles, time)
        self._even = np.union1d(DISPLAY_BUDGET.positions(table.n_rows, len(table.columns), seed=0), wanted)
        self._worst, self._unassigned = pd.Series(index=pd.Index([], int), dtype=float), np.empty(0, int)
        self._errors, self._n_novel = MapErrors(np.zeros(grid.n_units, np.int64), 0, 0), 0
        self._parts: list[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]] = []

    def add(
        self, chunk: pd.DataFrame, assigned: pd.DataFrame, scaled: np.ndarray, match: Match, score: np.ndarray
    ) -> None:
        novel = pd.Series(score, chunk.index)[assigned["novel"]]
        self._worst = pd.concat([self._worst, novel]).nlargest(_MOST_NOVEL)
        self._unassigned = np.append(self._unassigned, chunk.index[match.unit < 0])[:MOST_UNASSIGNED]
        self._errors += MapErrors.of(match, self._grid)
        self._n_novel += len(novel)
        kept = within(self._wanted(), chunk)
        rows = chunk.iloc[kept][self._columns]
        self._parts.append((rows, assigned.iloc[kept], pd.DataFrame(scaled[kept], rows.index)))

    def sample(self) -> RowSample:
        (table, _, name), wanted, worst = self._matched, self._wanted(), self._worst.index.to_numpy()
        rows, assigned, scaled = (pd.concat(parts).loc[wanted] for parts in zip(*self._parts, strict=True))
        whole = table.n_rows, self._n_novel, self._errors, name, table.dialect, table.notes
        return RowSample(
            rows, assigned, scaled.to_numpy(), self._id, worst, *whole, table.originals.numbers.of(wanted)
        )

    def _wanted(self) -> np.ndarray:
        return np.union1d(self._even, np.concatenate([self._worst.index, self._unassigned]))


def id_column(names: Names, roles: Roles, time: str | None) -> str | None:
    """The column of a table that names its rows."""
    return (roles.id and names.find(roles.id)) or time


def row_ids(rows: pd.DataFrame, id: str | None, numbers: np.ndarray) -> list[str]:
    """Each row's id or, where it has none, its number in the file."""
    cells = [None] * len(rows) if id is None else rows[id]
    return [_written(n if pd.isna(cell) else cell) for n, cell in zip(numbers, cells, strict=True)]


def _written(cell: object) -> str:
    if isinstance(cell, pd.Timestamp):
        return str(cell).removesuffix(" 00:00:00")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)

"""A bounded view of a table that was placed on the map."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kartta.analysis.profiles import typical_rows
from kartta.analysis.quality import MapErrors
from kartta.analysis.resampling import DISPLAY_BUDGET
from kartta.atlas.names import is_unnamed
from kartta.atlas.survey import within
from kartta.engine import Match
from kartta.grid import Grid
from kartta.tables import Dialect, Table

_MOST_NOVEL, _MOST_UNASSIGNED = 200, 10


@dataclass(frozen=True, eq=False)
class RowSample:
    """An even sample of a table's rows, with its most novel rows, and totals over all of them.

    Attributes
    ----------
    table : the sampled rows without the ignored columns. The index is the row's position from 0.
    assigned : the same rows as `Atlas.assign` gives them.
    scaled : the same rows in the map's units.
    id : the column of `table` that names the rows, if any.
    most_novel : the positions of up to 200 novel rows, the worst first.
    n_rows, n_novel, fit : of the whole table.
    name, dialect : of the file.
    notes : what reading and placing it showed. They can quote any cell, so no file that is shared has them.
    """

    table: pd.DataFrame
    assigned: pd.DataFrame
    scaled: np.ndarray
    id: str | None
    most_novel: np.ndarray
    n_rows: int
    n_novel: int
    fit: MapErrors
    name: str
    dialect: Dialect
    notes: list[str]

    @property
    def hits(self) -> np.ndarray:
        """How many rows of the whole table each unit wins."""
        return self.fit.hits

    @property
    def n_unassigned(self) -> int:
        return self.n_rows - int(self.hits.sum())

    @property
    def complete(self) -> bool:
        """Whether the sample is the whole table."""
        return len(self.table) == self.n_rows

    @property
    def ids(self) -> list[str]:
        """Each sampled row's id or, where it has none, its number from 1."""
        return self.ids_of(self.table.index)

    def typical(self, unit_clusters: np.ndarray) -> list[pd.Index]:
        """For each cluster, the positions of the sampled rows nearest its middle."""
        clusters = np.append(unit_clusters, -1)[self.assigned["unit"]]
        nearest = typical_rows(self.scaled, clusters, unit_clusters.max() + 1)
        return [self.table.index[rows] for rows in nearest]

    @property
    def id_word(self) -> str:
        """What to put before an id in a sentence. A column that had no name adds nothing."""
        return "row" if self.id is None or is_unnamed(self.id) else self.id

    def ids_of(self, positions: np.ndarray | pd.Index) -> list[str]:
        """The ids of some of the sampled rows, given by their positions in the whole table."""
        if self.id is None:
            return [str(position + 1) for position in positions]
        cells = self.table.loc[positions, self.id]
        return [str(position + 1) if pd.isna(cell) else _written(cell) for position, cell in cells.items()]


@dataclass
class Sampler:
    """Gathers a `RowSample` while the chunks of a table go by. Only `columns` of it are kept."""

    table: Table
    grid: Grid
    columns: list[str]
    _parts: list[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]] = field(default_factory=list)
    _worst: pd.Series = field(default_factory=lambda: pd.Series(index=pd.Index([], int), dtype=float))
    _n_novel: int = 0

    def __post_init__(self) -> None:
        self._even = DISPLAY_BUDGET.positions(self.table.n_rows, len(self.table.columns), seed=0)
        self._unassigned = np.empty(0, int)
        self._fit = MapErrors(np.zeros(self.grid.n_units, np.int64), 0, 0)

    def add(
        self, chunk: pd.DataFrame, assigned: pd.DataFrame, scaled: np.ndarray, match: Match, score: np.ndarray
    ) -> None:
        novel = pd.Series(score, chunk.index)[assigned["novel"]]
        self._worst = pd.concat([self._worst, novel]).nlargest(_MOST_NOVEL)
        self._unassigned = np.append(self._unassigned, chunk.index[match.unit < 0])[:_MOST_UNASSIGNED]
        self._fit += MapErrors.of(match, self.grid)
        self._n_novel += len(novel)
        kept = within(self._wanted(), chunk)
        rows = chunk.iloc[kept][self.columns]
        self._parts.append((rows, assigned.iloc[kept], pd.DataFrame(scaled[kept], rows.index)))

    def sample(self, id_column: str | None, name: str, notes: list[str]) -> RowSample:
        wanted, worst = self._wanted(), self._worst.index.to_numpy()
        rows, assigned, scaled = (pd.concat(parts).loc[wanted] for parts in zip(*self._parts, strict=True))
        totals = self.table.n_rows, self._n_novel, self._fit
        return RowSample(
            rows, assigned, scaled.to_numpy(), id_column, worst, *totals, name, self.table.dialect, notes
        )

    def _wanted(self) -> np.ndarray:
        return np.union1d(self._even, np.concatenate([self._worst.index, self._unassigned]))


def _written(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)

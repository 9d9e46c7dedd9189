"""The atlas: a trained map with all that is needed to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis import quality
from kartta.analysis.classes import ClassTable, UnitMeans
from kartta.analysis.clusters import Clustering
from kartta.analysis.comparisons import Comparison, compare_columns
from kartta.analysis.novelty import Novelty
from kartta.analysis.profiles import Profile, profile_clusters
from kartta.analysis.verdict import Trust
from kartta.atlas import codebooks, modelfile, results
from kartta.atlas.features import Encoder
from kartta.atlas.names import Names, checked_cluster_names
from kartta.atlas.opening import TableLike, as_trained, file_name, files_of, open_for_map
from kartta.atlas.origin import with_cut
from kartta.atlas.placing import Placing, unit_columns, with_unit_columns
from kartta.atlas.progress import Progress, silent
from kartta.atlas.roles import Roles
from kartta.atlas.sample import RowSample
from kartta.atlas.tallies import Coloring, Tallies
from kartta.engine import Metric
from kartta.estimators.som import SOM
from kartta.grid import Grid
from kartta.output import output_file
from kartta.tables import ReadOptions, check_writable_table
from kartta.wording import counted

_FROM_FILE = ReadOptions()


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    """A map with its columns, scaling, clusters, labels and threshold. `fit` and `load` make one.

    It never changes: `recut`, `rename` and `with_threshold` return another.

    Attributes
    ----------
    som : the fitted `SOM`, whose weights are scaled.
    roles, encoder : what each column does, and how the trained ones are scaled.
    tallies : sums over each unit's rows.
    clustering, n_clusters, names : every cut of the map, the chosen one, and the names given to it.
    n_rows, n_novel : of the training table.
    novelty : the limits past which a row is novel; None for an imported codebook.
    made_by, errors, trust, placed : as of the fit; see `origin`, the two errors, `verdict` and `sample`.
    """

    som: SOM
    roles: Roles
    encoder: Encoder
    tallies: Tallies
    clustering: Clustering
    n_clusters: int
    made_by: dict[str, Any]
    n_rows: int
    n_novel: int = 0
    errors: tuple[float, float] = (np.nan, np.nan)
    names: Mapping[int, str] = field(default_factory=dict)
    trust: Trust | None = None
    novelty: Novelty | None = None
    placed: RowSample | None = None

    def assign(
        self, table: TableLike, *, distances: str | None = None, read: ReadOptions = _FROM_FILE
    ) -> pd.DataFrame:
        """Each row's unit, unit_row, unit_col, cluster, distance and novel, then reasons and predictions.

        `distances` adds the distance to each of the "clusters" or "units". A DataFrame keeps its index.
        """
        parts: list[pd.DataFrame] = []
        opened, theirs = open_for_map(table, self.encoder, read)
        with opened:
            placing = Placing(self, opened, theirs, distances)
            notes = placing.run(lambda pairs: parts.extend(ours for _, ours in pairs), "").notes
        assigned = pd.concat(parts)
        assigned.attrs["notes"] = notes
        return assigned.set_axis(table.index) if isinstance(table, pd.DataFrame) else assigned

    def place(
        self,
        table: TableLike,
        rows_to: str | PathLike[str] | None = None,
        *,
        distances: str | None = None,
        read: ReadOptions = _FROM_FILE,
        progress: Progress = silent,
    ) -> RowSample:
        """Assign a table of any size, write its rows to a file if asked, and return a sample of them."""
        if rows_to is not None:
            check_writable_table(rows_to)
        progress("Reading the table", None)
        opened, theirs = open_for_map(table, self.encoder, read, self.roles, rows_to)
        with opened:
            placing = Placing(self, opened, theirs, distances, progress=progress)
            if rows_to is None:
                return placing.run(None, file_name(table))
            with output_file(rows_to, files_of(table)) as path:
                return placing.run(placing.writer(path), file_name(table))

    def scaled(self, table: TableLike, *, read: ReadOptions = _FROM_FILE) -> np.ndarray:
        """A table's rows in the map's units, as `som` takes them."""
        opened, theirs = open_for_map(table, self.encoder, read)
        with opened:
            return np.vstack([self.encoder.encode(as_trained(chunk, theirs)) for chunk in opened])

    def recut(self, n_clusters: int | None = None) -> "Atlas":
        """The same map in so many clusters, by default the number found. Another cut has no names."""
        k = int(self.clustering.cut(n_clusters).max()) + 1
        return self if k == self.n_clusters else replace(self, n_clusters=k, names={})

    def rename(self, names: Mapping[int, str] | Sequence[str]) -> "Atlas":
        """The same atlas with names for clusters: a list in their order, or some of them by number."""
        return replace(self, names=checked_cluster_names(self.names, names, self.n_clusters))

    def with_threshold(self, threshold: float) -> "Atlas":
        """The same atlas, for which a new row is novel if its `distance` passes this."""
        return replace(self, novelty=Novelty.fixed(self.som.weights_, threshold))

    def coloring(self, column: str) -> Coloring:
        """Any column on the map. For a trained one, these are the means of each unit's rows."""
        name = Names([*self.colorings, *self.features, *self.encoder.levels]).one("The colouring", column)
        if name in self.colorings:
            return self.colorings[name]
        sums, mass = self.tallies.means.sums, self.tallies.means.mass
        if levels := self.encoder.levels.get(name):
            first = self.features.index(f"{name}={levels[0]}")
            return Coloring(ClassTable(sums[:, first : first + len(levels)].T), levels)
        return Coloring(UnitMeans(*(part[:, self.features.index(name)] for part in (sums, mass))))

    def unit_table(self) -> pd.DataFrame:
        """A row for each unit: its place, cluster, hits, U-matrix value and weights in original units."""
        return results.unit_table(self)

    def cluster_table(self) -> pd.DataFrame:
        """A row for each cluster: its size, description and means in original units."""
        return results.cluster_table(self)

    def class_table(self, column: str) -> pd.DataFrame:
        """How many rows of each level of a label or text column each unit wins."""
        return results.class_table(self, column)

    def summary(self) -> dict[str, Any]:
        """The findings as plain values, as in summary.json."""
        return results.summary(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file or, if the name ends in .cod, a SOM_PAK codebook in original units."""
        with output_file(path) as temporary:
            (codebooks.write if _is_codebook(path) else modelfile.write)(self, temporary)

    def report(self, path: str | PathLike[str], *, rows: bool | RowSample = True) -> None:
        """Write the report, one HTML file. `rows` may be False for no rows, or new ones from `place`."""
        from kartta.report import render_report

        shown = rows if isinstance(rows, RowSample) else self.sample if rows else None
        with output_file(path) as temporary:
            page = render_report(self, shown, applied=shown is rows)
            temporary.write_text(page, encoding="utf-8", errors="replace")

    @property
    def grid(self) -> Grid:
        return self.som.grid_

    @property
    def metric(self) -> Metric:
        return self.som.weighted_metric

    @property
    def features(self) -> list[str]:
        """The names of the map's planes: numeric columns, then levels such as "sex=male"."""
        return self.encoder.names

    @cached_property
    def weights(self) -> pd.DataFrame:
        """The units × features table, in original units."""
        return pd.DataFrame(self.encoder.decode(self.som.weights_), columns=self.features)

    @property
    def hits(self) -> np.ndarray:
        return self.tallies.hits

    @property
    def colorings(self) -> dict[str, Coloring]:
        """The untrained columns that can colour the map, labels first."""
        return self.tallies.colorings

    @cached_property
    def u_matrix(self) -> np.ndarray:
        return self.som.u_matrix()

    @cached_property
    def edge_lengths(self) -> np.ndarray:
        return quality.edge_lengths(self.som.weights_, self.grid, self.metric)

    @property
    def quantization_error(self) -> float:
        return self.errors[0]

    @property
    def topographic_error(self) -> float:
        return self.errors[1]

    @property
    def n_unassigned(self) -> int:
        return self.n_rows - int(self.hits.sum())

    @property
    def origin(self) -> dict[str, Any]:
        """The name of the `table`, the `command` that gives this atlas, and the `versions` that ran."""
        asked = None if self.n_clusters == self.clustering.n_found else self.n_clusters
        return with_cut(self.made_by, asked, self.names)

    @property
    def notes(self) -> list[str]:
        """What the scaling did beyond z-scoring."""
        return self.encoder.scaling.notes(self.encoder.numeric)

    @cached_property
    def unit_clusters(self) -> np.ndarray:
        """Each unit's cluster."""
        return self.clustering.cut(self.n_clusters)

    @property
    def cluster_names(self) -> list[str]:
        return [self.names.get(cluster, f"Cluster {cluster}") for cluster in range(self.n_clusters)]

    @property
    def cluster_sizes(self) -> np.ndarray:
        """The training rows in each cluster."""
        return np.bincount(self.unit_clusters, self.hits).astype(np.int64)

    @cached_property
    def profiles(self) -> list[Profile]:
        """What sets each cluster apart, in original units."""
        tallies = self.tallies
        hits = self.hits if self.n_rows else None
        return profile_clusters(
            tallies.trained, self.unit_clusters, self.features, hits=hits, means=tallies.means
        )

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Tests of whether the untrained columns differ between the clusters."""
        tables = {name: c.tally for name, c in self.colorings.items() if isinstance(c.tally, ClassTable)}
        numeric = [name for name in self.colorings if name not in tables]
        return compare_columns(self.unit_clusters, self.tallies.untrained, numeric, tables)

    @cached_property
    def verdict(self) -> Trust | None:
        """How far the map and this cut can be trusted; None for an imported codebook."""
        return self.trust and self.trust.for_cut(self.unit_clusters)

    @cached_property
    def sample(self) -> RowSample | None:
        """A bounded sample of the training rows. It is never saved, so a loaded atlas has none."""
        if self.placed is None:
            return None
        assigned = self.placed.assigned
        own = assigned[["distance", "novel", "novel_because"]]
        return replace(
            self.placed, assigned=with_unit_columns(own, assigned["unit"].to_numpy(), unit_columns(self))
        )

    @cached_property
    def typical_rows(self) -> list[list[str]]:
        """For each cluster, the ids of the sampled rows nearest its middle."""
        rows = self.placed
        if rows is None:
            return [[] for _ in range(self.n_clusters)]
        return [rows.ids_of(positions) for positions in rows.typical(self.unit_clusters)]

    def __repr__(self) -> str:
        sizes = (self.n_rows, "row"), (len(self.features), "feature"), (self.n_clusters, "cluster")
        shape = "x".join(map(str, self.grid.shape))
        return f"<Atlas: {shape} {self.grid.topology} map, {', '.join(counted(*size) for size in sizes)}>"

    def _repr_html_(self) -> str:
        from kartta.report import notebook_html

        return notebook_html(self)


def load(path: str | PathLike[str], *, encoding: str = "utf-8") -> Atlas:
    """Read a model file, or a SOM_PAK codebook (.cod) in some `encoding`. No code in it is ever run."""
    parts = codebooks.read(Path(path), encoding) if _is_codebook(path) else modelfile.read(Path(path))
    return Atlas(**parts)


def _is_codebook(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".cod"

"""The atlas: a trained map with all that is needed to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kartta.analysis import ClassTable, Clustering, Comparison, Gradient, Novelty, Profile, Trust, UnitMeans
from kartta.analysis.dependence import SERIAL
from kartta.analysis.gradients import describe_gradients
from kartta.analysis.quality import u_matrix
from kartta.analysis.shapes import ShapeErrors
from kartta.atlas import descriptions, export
from kartta.atlas.assign import Assigner
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import Roles
from kartta.atlas.cut_table import cut_table
from kartta.atlas.immutable import Immutable, frozen_property
from kartta.atlas.missing_codes import code_notes
from kartta.atlas.monitor import Monitor
from kartta.atlas.moves import Moves
from kartta.atlas.names import Names, checked_cluster_names, cluster_names
from kartta.atlas.opening import Output, TableLike, open_for_map, staged_rows
from kartta.atlas.options import Progress, check_option, silent
from kartta.atlas.origin import cut_options, with_cut
from kartta.atlas.persistence import disclosure, schema, sompak
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.sample import RowSample
from kartta.atlas.sources import as_tables
from kartta.atlas.trained_map import TrainedMap
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.atlas.untrained import Untrained
from kartta.days import date_column
from kartta.errors import DataError, UsageError
from kartta.grid import Grid
from kartta.limits import MOST_CUTS
from kartta.output import output_file
from kartta.tables import ReadOptions, join_columns
from kartta.tables.objects import as_table
from kartta.wording import counted

if TYPE_CHECKING:
    from kartta.estimators.som import SOM


@dataclass(frozen=True, eq=False, repr=False)
class Atlas(Immutable):
    """A map with its columns, scaling, clusters, labels and threshold. `fit` and `load` make one.

    It never changes. Its arrays, lists and dicts are read-only, its DataFrames and `som` are copies, and
    `recut`, `rename` and `with_threshold` return another atlas.

    Attributes
    ----------
    map : TrainedMap
        The scaled weights, with their grid and metric. `som` gives them as an estimator.
    roles : Roles
        What each column does.
    preprocessor : Preprocessor
        How the trained columns are scaled.
    unit_stats : UnitStats
        Sums over each unit's rows.
    clustering : Clustering
        Every cut of the map.
    origin : dict
        The name of the `table`, the `command` that gives this atlas, and the `versions` that ran.
    n_clusters : int
        The chosen cut.
    names : dict of int to str
        The names that were given to its clusters.
    verdict : Trust or None
        How far the map and this cut can be trusted; None for an imported codebook.
    novelty : Novelty or None
        The limits past which a row is novel; None for an imported codebook.
    n_rows, n_novel : int
        Of the training table, as the fit judged it.
    quantization_error, topographic_error : float
        Of the training table.
    sample : RowSample or None
        A bounded sample of the training rows. It is never saved, so a loaded atlas has none.
    codes : dict of str to dict of float to int
        By column, the missing-value codes in the training table, and the cells that held each.
    moves : Moves or None
        After a fit with `like`, how its rows lie on the earlier map. It is never saved.
    shapes : list of ShapeErrors
        The shapes that the fit compared, if several. They are never saved.

    Examples
    --------
    >>> import kartta
    >>> from sklearn.datasets import load_wine
    >>> atlas = kartta.fit(load_wine(as_frame=True).data)
    >>> atlas.recut(2).rename({0: "Light"}).cluster_names
    ['Light', 'Cluster 1']
    """

    map: TrainedMap
    roles: Roles
    preprocessor: Preprocessor
    unit_stats: UnitStats
    clustering: Clustering
    origin: Mapping[str, Any]
    n_clusters: int = 1
    names: Mapping[int, str] = field(default_factory=dict)
    verdict: Trust | None = None
    novelty: Novelty | None = None
    n_rows: int = 0
    n_novel: int = 0
    quantization_error: float = np.nan
    topographic_error: float = np.nan
    sample: RowSample | None = None
    codes: Mapping[str, Mapping[float, int]] = field(default_factory=dict)
    moves: Moves | None = None
    shapes: Sequence[ShapeErrors] = ()

    def assign(
        self,
        table: TableLike,
        *,
        time: str | None = None,
        distances: str | None = None,
        read: ReadOptions = ReadOptions(),
    ) -> pd.DataFrame:
        """Place each row of a table on the map.

        Parameters
        ----------
        table : path, DataFrame or ndarray
            Rows with the trained columns, in any order.
        time : str, optional
            The column that orders the rows. By default the one of the fit, if the table has it.
        distances : {"clusters", "units"}, optional
            Add each row's distance to every one of these.
        read : ReadOptions, optional
            How to read a file.

        Returns
        -------
        DataFrame
            Each row's unit, unit_row, unit_col, cluster, distance, novel and novelty_score, then reasons and
            predictions, with the index of a DataFrame. `attrs["notes"]` names unseen categories and
            unassigned rows.

        Examples
        --------
        >>> import kartta
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> atlas = kartta.fit(wine[1:], label="target")
        >>> atlas.assign(wine[:1])["predicted_target"].tolist()
        [0]
        """
        table, assigner = as_table(table), self._assigner
        with open_for_map(table, self.preprocessor, read, time=time or self.roles.time) as matched:
            assigned = assigner.table(matched, distances, assigner.series_of(matched, time, silent))
        return assigned.set_axis(table.index) if isinstance(table, pd.DataFrame) else assigned

    def place(
        self,
        table: TableLike,
        rows_to: Output = None,
        *,
        time: str | None = None,
        distances: str | None = None,
        read: ReadOptions = ReadOptions(),
        progress: Progress = silent,
    ) -> RowSample:
        """Assign a table of any size, in bounded memory.

        Parameters
        ----------
        table : path, DataFrame or ndarray
            Rows with the trained columns, in any order.
        rows_to : path, optional
            A file for every row with its assignment.
        time : str, optional
            The column that orders the rows. By default the one of the fit, if the table has it.
        distances : {"clusters", "units"}, optional
            Add each row's distance to every one of these to that file.
        read : ReadOptions, optional
            How to read a file.
        progress : callable, optional
            Called with the stage, and the share of it that is done.

        Returns
        -------
        RowSample
            Some of the rows, and totals over all.
        """
        progress("Reading the table", None)
        opening = open_for_map(table, self.preprocessor, read, self.roles.id, time=time or self.roles.time)
        with staged_rows(table, rows_to) as path, opening as matched:
            assigner = self._assigner
            return assigner.run(
                matched, distances, path, progress, assigner.series_of(matched, time, progress)
            )

    def monitor(self, *, time: str | None = None, read: ReadOptions = ReadOptions()) -> Monitor:
        """Start to watch a series whose rows arrive a few at a time.

        Parameters
        ----------
        time : str, optional
            The column that orders the rows. By default the one of the fit.
        read : ReadOptions, optional
            How to read a file.

        Returns
        -------
        Monitor
            Its `feed` takes the next rows, and its `episodes` are those so far.
        """
        if (time := time or self.roles.time) is None:
            raise UsageError("A monitor needs time=, since the map was fitted without it.")
        return Monitor(self._assigner, time, replace(read, allow_empty=True))

    def scaled(self, table: TableLike, *, read: ReadOptions = ReadOptions()) -> np.ndarray:
        """Put a table's rows in the map's units, as `som` takes them.

        Parameters
        ----------
        table : path, DataFrame or ndarray
            Rows with the trained columns, in any order.
        read : ReadOptions, optional
            How to read a file.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        with open_for_map(table, self.preprocessor, read) as matched:
            return matched.transformed(self.preprocessor)

    def recut(self, n_clusters: int | None = None) -> "Atlas":
        """Cut the same map into another number of clusters, without training.

        Parameters
        ----------
        n_clusters : int, optional
            By default the number that was found.

        Returns
        -------
        Atlas
            Another cut has no names.
        """
        k = int(self.clustering.cut(n_clusters).max()) + 1
        return self if k == self.n_clusters else self._with_cut(k, {})

    def rename(self, names: Mapping[int, str] | Sequence[str]) -> "Atlas":
        """Name clusters.

        Parameters
        ----------
        names : list of str, or dict of int to str
            Names in the clusters' order, or some of them by number.

        Returns
        -------
        Atlas
        """
        return self._with_cut(self.n_clusters, checked_cluster_names(self.names, names, self.n_clusters))

    def with_threshold(self, threshold: float) -> "Atlas":
        """Judge new rows by a fixed distance, in place of the calibrated limits.

        Parameters
        ----------
        threshold : float
            A row is novel if its `distance` passes this.

        Returns
        -------
        Atlas
        """
        check_option("threshold", threshold)
        return replace(self, novelty=Novelty.fixed(self.map.weights, threshold))

    def with_rows(self, table: TableLike, rows_to: Output = None, **how: Any) -> "Atlas":
        """Give a loaded atlas its training table back, for a `sample` and exact profiles of any cut.

        Parameters
        ----------
        table : path, DataFrame or ndarray
            The table that the map was trained on, or `Tables` of all. The fit's `where` holds by itself.
        rows_to : path, optional
            A file for every row with its assignment.
        **how
            The keywords of `place`.

        Returns
        -------
        Atlas
            Its `sample` is flagged as new rows would be. `n_novel` and all else that the fit measured stay.
        """
        roles, som, unit_stats = self.roles, self.som, self.unit_stats
        som.__dict__.pop("labels_", None)  # the rows may come in another order
        table = as_tables(table, where=self.origin["where"])
        with staged_rows(table, rows_to) as path:
            sample = self.place(table, path, **how)
            if (sample.hits != self.hits).any():
                raise DataError("This is not the table that the map was trained on; apply the map to it.")
        dates = [name for name in roles.labels if self.colorings[name].dates]
        read = how.get("read", ReadOptions())
        with open_for_map(table, self.preprocessor, read, dates=dates, time=roles.time) as (opened, _, _):
            if {*roles.trained, *self.colorings} <= set(opened.columns):
                stats = ColumnStats.of(opened, opened, roles.labels, self.map.seed)
                known = self.preprocessor.code_bounds
                stats = stats.without_codes(opened, known, learn=bool(self.codes))
                unit_stats = UnitStats.of(opened, stats, roles, self.preprocessor, som)
        return replace(self, unit_stats=unit_stats, sample=sample)

    def coloring(self, column: str) -> Coloring:
        """Show any column on the map.

        Parameters
        ----------
        column : str
            A label, another untrained column, a categorical column or a feature.

        Returns
        -------
        Coloring
            For a trained column, the means or counts of each unit's rows.
        """
        levels = self.preprocessor.levels
        name = Names([*self.colorings, *self.features, *levels]).one("The colouring", column)
        if name in self.colorings:
            return self.colorings[name]
        sums, mass = self.unit_stats.means.sums, self.unit_stats.means.mass
        if name in levels:
            span = next(span for block, span in self.preprocessor.spans.items() if name in block.columns)
            return Coloring(ClassTable(sums[:, span].T), levels[name])
        means = UnitMeans(*(part[:, self.features.index(name)] for part in (sums, mass)))
        return Coloring(means, dates=name in self.preprocessor.dates)

    def unit_table(self) -> pd.DataFrame:
        """Tabulate the units.

        Returns
        -------
        DataFrame
            Each unit's place, cluster, hits, U-matrix value and weights in original units.
        """
        ours = self._assigner.by_unit.iloc[:-1].assign(hits=self.hits, u_matrix=self.u_matrix)
        return export.ours_first(ours, self._with_dates(self.weights))

    def cluster_table(self) -> pd.DataFrame:
        """Tabulate the clusters.

        Returns
        -------
        DataFrame
            Each cluster's size, stability, description, typical rows and means in original units. Then the
            untrained columns as in `by_cluster`, named such as "mean_age", "median_age" and "sex=male".
        """
        ours = {
            "cluster": range(self.n_clusters),
            "cluster_name": self.cluster_names,
            "rows": self.cluster_sizes,
            "share": self.cluster_sizes / max(1, self.hits.sum()),
            "units": np.bincount(self.unit_clusters),
            "stability": self.verdict.cluster_stability.round(2) if self.verdict else np.nan,
            "description": [profile.sentence for profile in self.profiles],
            "typical_rows": [", ".join(ids) for ids in self.typical_rows],
        }
        means = pd.DataFrame([profile.means for profile in self.profiles], columns=self.features)
        means = join_columns(self._with_dates(means), self._untrained.table())
        return export.ours_first(pd.DataFrame(ours), means)

    def by_cluster(self, column: str) -> pd.DataFrame:
        """Summarise an untrained column in each cluster, over all training rows.

        Parameters
        ----------
        column : str
            One of the `colorings`.

        Returns
        -------
        DataFrame
            A row for each cluster: the `rows` that have a value, their `mean` and `median`, or the share of
            each class. NaN stands for a figure of under three rows, or one that needs `with_rows`.
        """
        return self._untrained.figures(Names(list(self.colorings)).one("The column", column))

    def comparison_table(self) -> pd.DataFrame:
        """Tabulate the tests of the untrained columns.

        Returns
        -------
        DataFrame
            A row for each column, followed by one for each pair of clusters. A loaded atlas has none.
        """
        return self._untrained.comparison_table()

    def share_table(self, label: str) -> pd.DataFrame:
        """Tell how the rows of each class, such as a sample's cells, are shared among the clusters.

        Parameters
        ----------
        label : str
            A label that holds classes.

        Returns
        -------
        DataFrame
            A row for each class, which sums to 1, and a column for each cluster.
        """
        counts = self._untrained.counts(label := self._class_label(label)).set_axis(self.cluster_names)
        return (counts / counts.sum()).T.rename_axis(index=label)

    def class_profiles(self, label: str) -> dict[str, Profile]:
        """Say what sets each class apart in the trained columns, as `profiles` does for clusters.

        Parameters
        ----------
        label : str
            A label that holds classes.

        Returns
        -------
        dict of str to Profile
            For each class of three rows or more. A loaded atlas has none.
        """
        label = self._class_label(label)
        return descriptions.class_profiles(self.unit_stats, label, self.preprocessor, self.features)

    def indicator_table(self, by: str | None = None) -> pd.DataFrame:
        """Find the indicator species of the clusters, or of a label's classes.

        Parameters
        ----------
        by : str, optional
            A label that holds classes.

        Returns
        -------
        DataFrame
            Each `species` with its best `group`, `indval`, `specificity`, `fidelity`, `p_value` and
            `adjusted_p`. It is empty if the trained columns are no abundances, and for a loaded atlas.
        """
        groups = self.unit_clusters, None if by is None else self._class_label(by)
        return descriptions.indicator_table(self.unit_stats, *groups, self.features, self.map.seed)

    def cut_table(self) -> pd.DataFrame:
        """Compare the cuts into 2 to 12 clusters.

        Returns
        -------
        DataFrame
            For each cut that was checked: `n_clusters`, their `kind`, the `stability` (the adjusted Rand
            index against maps trained again), the `least_overlap` of any cluster with its counterparts, and
            the rows' mean `silhouette`. A figure that was not measured is NaN.
        """
        return cut_table(self.verdict)

    def move_table(self) -> pd.DataFrame:
        """Tabulate who moved in a fit with `like`.

        Returns
        -------
        DataFrame
            The rows by their cluster on the earlier map and on this one. Empty after any other fit.
        """
        return self.moves.table(self.cluster_names) if self.moves else pd.DataFrame()

    def shape_table(self) -> pd.DataFrame:
        """Compare the shapes of a fit that was given several.

        Returns
        -------
        DataFrame
            Each shape's errors on the same folds, and whether it was `kept`. Empty after any other fit.
        """
        table = pd.DataFrame(self.shapes, columns=list(ShapeErrors._fields))
        written = ["x".join(map(str, each.shape)) for each in self.shapes]
        return table.assign(shape=written, kept=[each.shape == self.grid.shape for each in self.shapes])

    def class_table(self, column: str) -> pd.DataFrame:
        """Count the rows of each class that each unit wins.

        Parameters
        ----------
        column : str
            A label or text column.

        Returns
        -------
        DataFrame
            A row for each class, and a column for each unit.
        """
        coloring = self.coloring(column)
        if coloring.counts is None:
            raise UsageError(f"{column!r} holds measurements, not classes; see coloring({column!r}).values.")
        return pd.DataFrame(coloring.counts.copy(), coloring.levels).rename_axis(index=column, columns="unit")

    def summary(self) -> dict[str, Any]:
        """Gather the findings, as summary.json has them.

        Returns
        -------
        dict
            Plain values, with None for NaN.
        """
        blocks, columns, names = self.preprocessor.numeric, self.roles.describe(), self.cluster_names
        facts = {
            "rows": self.n_rows,
            "unassigned_rows": self.n_unassigned,
            "novel_rows": self.n_novel,
            "features": self.features,
            "shape": self.grid.shape,
            "topology": self.grid.topology,
            **{key: getattr(self, key) for key in ("quantization_error", "topographic_error", "n_clusters")},
            "clusters": list(map(export.cluster_facts, self.profiles, names, self.cluster_sizes)),
            "verdict": self.verdict and export.verdict_facts(self.verdict),
            "cuts": self.cut_table().to_dict("records"),
            "gradients": None if self.gradients is None else list(map(export.gradient_facts, self.gradients)),
            "comparisons": list(map(export.comparison_facts, self.comparisons, self.differences.values())),
            "classes": {
                name: export.class_facts(table) for name, table in self._untrained.class_tables.items()
            },
            "columns": [{"name": name, "role": role, "why": why} for name, role, why in columns],
            "scale": ", ".join(block.scaling for block in blocks),
            "transform": ", ".join(block.transform for block in blocks if block.transform) or None,
            "notes": self.notes,
        }
        return export.plain({**facts, **self.origin})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which holds no single row.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced in one step. If its name ends in .cod, it becomes a SOM_PAK codebook
            in original units.
        """
        stats, labels = self.unit_stats, self.roles.labels
        with output_file(path) as temporary:
            if _is_codebook(path):
                label = self.colorings[labels[0]] if labels else None
                return sompak.write_sompak(self.map, self.weights, label, temporary)
            if stats.rows:
                cuts = {*range(2, min(MOST_CUTS, self.clustering.most) + 1), self.n_clusters}
                each = {
                    k: replace(self._untrained, unit_clusters=self.clustering.cut(k)) for k in sorted(cuts)
                }
                stats = replace(stats, inflations={k: cut.inflations for k, cut in each.items()})
            if self.n_rows:
                groupings = disclosure.groupings(self.clustering, self.n_clusters)
                stats = disclosure.pooled(stats, groupings, self.map.weights, self.preprocessor, labels)
            return schema.write_model(vars(self) | {"unit_stats": stats}, temporary)

    def report(self, path: str | PathLike[str], *, rows: bool | RowSample = True) -> None:
        """Write the report, one HTML file that needs no network.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced in one step.
        rows : bool or RowSample, default True
            The training rows, no rows, or new ones from `place`.
        """
        from kartta.report import render_report

        shown = rows if isinstance(rows, RowSample) else self.sample if rows else None
        with output_file(path) as temporary:
            page = render_report(self, shown, applied=shown is rows)
            temporary.write_text(page, encoding="utf-8", errors="replace")

    @property
    def som(self) -> "SOM":
        """The fitted map, whose weights are scaled."""
        return self.map.estimator()

    @property
    def grid(self) -> Grid:
        """The units, and how they lie."""
        return self.map.grid

    @frozen_property
    def features(self) -> list[str]:
        """The names of the map's planes: numeric columns, then levels such as "sex=male"."""
        return self.preprocessor.feature_names(self.roles.by_column)

    @property
    def weights(self) -> pd.DataFrame:
        """The units × features table, in original units. Dates are days since 1970-01-01."""
        return pd.DataFrame(self.preprocessor.inverse_transform(self.map.weights), columns=self.features)

    @property
    def hits(self) -> np.ndarray:
        """The training rows in each unit."""
        return self.unit_stats.hits

    @property
    def n_unassigned(self) -> int:
        """How many training rows have no unit."""
        return self.n_rows - int(self.hits.sum())

    @property
    def colorings(self) -> Mapping[str, Coloring]:
        """The untrained columns that can colour the map, labels first."""
        return self.unit_stats.colorings

    @frozen_property
    def u_matrix(self) -> np.ndarray:
        """Each unit's mean distance to its neighbours, in scaled units."""
        return u_matrix(self.map.weights, self.grid, self.map.metric)

    @frozen_property
    def notes(self) -> list[str]:
        """Which codes were taken as missing, and what the scaling did beyond z-scoring."""
        untrained = {name: found for name, found in self.codes.items() if name in self.colorings}
        trained = {name: found for name, found in self.codes.items() if name not in untrained}
        scaling = [note for block in self.preprocessor.numeric for note in block.notes()]
        return [*code_notes(trained), *code_notes(untrained, " in untrained columns"), *scaling]

    @frozen_property
    def unit_clusters(self) -> np.ndarray:
        """Each unit's cluster."""
        return self.clustering.cut(self.n_clusters)

    @frozen_property
    def cluster_names(self) -> list[str]:
        """Each cluster's given name, or else such as "Cluster 2"."""
        return cluster_names(self.names, self.n_clusters)

    @frozen_property
    def cluster_sizes(self) -> np.ndarray:
        """The training rows in each cluster."""
        return np.bincount(self.unit_clusters, self.hits).astype(np.int64)

    @frozen_property
    def profiles(self) -> list[Profile]:
        """What sets each cluster apart, in original units."""
        return descriptions.cluster_profiles(
            self.unit_stats, self.unit_clusters, self.preprocessor, self.features
        )

    @frozen_property
    def gradients(self) -> list[Gradient] | None:
        """The directions in which the rows vary most. Empty if none stands out; None if unmeasured."""
        if self.verdict is None or self.verdict.axes is None:
            return None
        n_extra = len(self.features) - len(self.preprocessor.columns)
        return describe_gradients(self.verdict.axes, self.features, n_extra)

    @frozen_property
    def comparisons(self) -> list[Comparison]:
        """Tests of whether the untrained columns differ between the clusters."""
        return self._untrained.comparisons

    @frozen_property
    def differences(self) -> dict[str, str]:
        """Where each tested column stands out, as in "highest in cluster 2 (mean 41)"."""
        names = [self.names.get(n, f"cluster {n}") for n in range(self.n_clusters)]
        return dict(self._untrained.differences(names))

    @frozen_property
    def typical_rows(self) -> list[list[str]]:
        """For each cluster, the ids of the sampled rows nearest its middle."""
        rows = self.sample
        return list(map(rows.ids_of, rows.typical(self.unit_clusters))) if rows else [[]] * self.n_clusters

    def _with_dates(self, features: pd.DataFrame) -> pd.DataFrame:
        for name in self.preprocessor.dates:
            features[name] = date_column(features[name])
        return features

    @cached_property
    def _untrained(self) -> Untrained:
        serial = bool(self.verdict and self.verdict.dependence == SERIAL)
        return Untrained(self.unit_stats, self.unit_clusters, self.roles.labels, serial)

    def _class_label(self, label: str) -> str:
        name = Names(list(self.colorings)).one("The label", label)
        if name not in self.roles.labels or self.colorings[name].levels is None:
            raise UsageError(f"{name!r} is not a label that holds classes; see by_cluster({name!r}).")
        return name

    @cached_property
    def _assigner(self) -> Assigner:
        parts = self.map, self.roles, self.preprocessor, self.unit_stats
        return Assigner(*parts, self.unit_clusters, self.names, self.verdict, self.novelty)

    def _with_cut(self, k: int, names: dict[int, str]) -> "Atlas":
        """Another atlas, in which all that depends on the cut follows it."""
        cut, n_found, sample = self.clustering.cut(k), self.clustering.n_found, self.sample
        verdict = self.verdict and self.verdict.for_cut(cut)
        if sample:
            assigner = replace(self._assigner, unit_clusters=cut, names=names, verdict=verdict)
            sample = replace(
                sample, assigned=assigner.with_unit_columns(sample.assigned, sample.assigned.index)
            )
        origin = with_cut(self.origin, cut_options(k, n_found, names))
        moves = self.moves if k == self.n_clusters else None
        return replace(
            self, n_clusters=k, names=names, verdict=verdict, origin=origin, sample=sample, moves=moves
        )

    def __repr__(self) -> str:
        sizes = (self.n_rows, "row"), (len(self.features), "feature"), (self.n_clusters, "cluster")
        shape = "x".join(map(str, self.grid.shape))
        return f"<Atlas: {shape} {self.grid.topology} map, {', '.join(counted(*size) for size in sizes)}>"

    def _repr_html_(self) -> str:
        from kartta.report import notebook_html

        return notebook_html(self)


def load(path: str | PathLike[str], *, encoding: str = "utf-8") -> Atlas:
    """Read a saved atlas. No code in the file is ever run.

    Parameters
    ----------
    path : str or path-like
        A model file of any release, or a SOM_PAK codebook (.cod).
    encoding : str, default "utf-8"
        The text encoding of a codebook.

    Returns
    -------
    Atlas

    Raises
    ------
    DataError
        If the file is missing, damaged, of another kind, or of a later version.

    Examples
    --------
    >>> import kartta, tempfile
    >>> from sklearn.datasets import load_iris
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kartta.fit(load_iris().data, shape=(4, 6), clusters=3).save(f"{folder}/iris.kartta")
    ...     kartta.load(f"{folder}/iris.kartta")
    <Atlas: 4x6 hex map, 150 rows, 4 features, 3 clusters>
    """
    path = Path(path)
    return Atlas(**sompak.read_sompak(path, encoding) if _is_codebook(path) else schema.read_model(path))


def _is_codebook(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".cod"

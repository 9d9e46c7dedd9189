"""Rows onto the map, a chunk at a time: the one pass that both `fit` and `apply` end with."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kartta.analysis import Calibration, Findings, Novelty, Past, Trust, UnitMeans
from kartta.analysis.summaries import group_sums, ratio
from kartta.atlas.columns import RESULT_COLUMNS, Roles
from kartta.atlas.episodes import Episodes
from kartta.atlas.missing_codes import CodeCounts, code_notes
from kartta.atlas.names import Names, cluster_names
from kartta.atlas.opening import MatchedTable, tracked
from kartta.atlas.options import Progress, check_option, silent
from kartta.atlas.persistence.disclosure import without_lone_values
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.reasons import Explainer
from kartta.atlas.sample import MOST_UNASSIGNED, RowSample, Sampler, id_column, row_ids
from kartta.atlas.series import Series
from kartta.atlas.timeline import Timeline
from kartta.atlas.trained_map import TrainedMap
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.days import dates_of
from kartta.engine import Match
from kartta.tables import check_writable_table, write_table
from kartta.tables.formats import delimited
from kartta.wording import counted, listed

_MOST_CELLS = 2**22  # of features and distances at once


@dataclass(frozen=True, eq=False)
class Assigner:
    """Gives each row its unit, all that follows from the unit, and its novelty.

    If `novelty` is a `Calibration`, the table is the training table, and each row is judged out of fold.
    `earlier` gives further columns for scaled rows: their cluster on the map that a refit started from.
    """

    map: TrainedMap
    roles: Roles
    preprocessor: Preprocessor
    unit_stats: UnitStats
    unit_clusters: np.ndarray
    names: Mapping[int, str]
    verdict: Trust | None
    novelty: Novelty | Calibration | None
    earlier: Callable[[np.ndarray], pd.DataFrame] | None = None

    @cached_property
    def by_unit(self) -> pd.DataFrame:
        """The assignments that follow from the unit alone, with a last row for unit -1."""
        units, clusters = np.append(np.arange(self.map.grid.n_units), -1), self.unit_clusters
        rows, columns = self.map.grid.row_and_column(units)
        places = {"unit": units, "unit_row": rows, "unit_col": columns, "cluster": np.append(clusters, -1)}
        extras = {}
        if self.names:
            names = np.array(cluster_names(self.names, clusters.max() + 1), object)
            extras["cluster_name"] = pd.Series(names[clusters], dtype="string")
        if self.verdict is not None:
            extras["stability"] = pd.Series(self.verdict.unit_stability.round(2))
        for label in self.roles.labels:
            extras[f"predicted_{label}"] = self._predicted(self.unit_stats.colorings[label])
        return pd.DataFrame(places).join(pd.DataFrame(extras))

    def with_unit_columns(self, own: Mapping[str, Any], index: pd.Index) -> pd.DataFrame:
        """The columns that belong to each row alone, joined with those of its unit, in their fixed order."""
        units = np.asarray(own["unit"])
        columns = {name: values.take(units) for name, values in self._unit_columns.items()}
        columns |= {name: own[name] for name in ("distance", "novel", "novelty_score", "novel_because")}
        return pd.DataFrame({name: columns[name] for name in [*RESULT_COLUMNS, *columns]}, index)

    def series_of(self, matched: MatchedTable, time: str | None, progress: Progress) -> Series | None:
        """A table in the order of `time`, or else of the fit's time if it has that column, and judged."""
        time = time or (self.roles.time and Names(matched.table.columns).find(self.roles.time))
        return self.judged(Series.of(matched, time, self.preprocessor, progress)) if time else None

    def judged(self, series: Series, past: Past | None = None) -> Series:
        """A series with its findings. It goes on from `past`, or else starts afresh."""
        return series.judged(partial(self._judge, past=past or Past(self.preprocessor.n_features)))

    def table(self, matched: MatchedTable, distances: str | None, series: Series | None) -> pd.DataFrame:
        """The assignments of all rows, with the notes in `attrs`."""
        placing = _Pass(self, matched, distances, series)
        parts = [placing.widened(placing.place(chunk)) for chunk in placing.chunks(silent)]
        assigned = pd.concat(parts) if len(parts) > 1 else parts[0]
        assigned.attrs["notes"] = placing.notes()
        return assigned

    def run(
        self,
        matched: MatchedTable,
        distances: str | None,
        to: Path | None,
        progress: Progress,
        series: Series | None,
    ) -> RowSample:
        """Go over a table once. Assignments go `to` a file, after the table's columns.

        If the rows have a time, `series` has been `judged` already.
        """
        table, placing = matched.table, _Pass(self, matched, distances, series)
        episodes = series and Episodes(series.findings)
        peaks = series.positions[episodes.peaks] if series and episodes else np.empty(0, int)
        sampler = Sampler(
            matched,
            self.roles,
            self.map.grid,
            series and series.column,
            peaks[episodes.largest] if episodes else peaks,
        )
        units: list[np.ndarray] = []
        at_peaks: list[pd.Series] = []

        def assign(chunk: pd.DataFrame) -> _Placed:
            placed = placing.place(chunk)
            sampler.add(chunk, *placed)
            if series:
                units.append(placed.match.unit)
                at_peaks.append(placed.assigned["novel_because"][chunk.index.isin(peaks)])
            return placed

        placed = map(assign, placing.chunks(progress))
        if to is None:
            deque(placed, maxlen=0)
        else:
            check_writable_table(to, table.n_rows, len(table.columns) + len(placing.centres))
            measured = {*matched.column_map.values(), *map(Names(table.columns).find, self.roles.labels)}
            typed = to.suffix.lower() not in delimited.FORMAT.writers
            results = map(placing.widened, placed)
            rows = table.originals.beside(results, self._unplaced(), measured if typed else None)
            write_table(rows, to, table.dialect)
        timeline = None
        if series and episodes:
            timeline = self._timeline(series, episodes, np.concatenate(units), pd.concat(at_peaks).loc[peaks])
        return replace(sampler.sample(), notes=placing.notes(), timeline=timeline)

    @cached_property
    def _unit_columns(self) -> dict[str, Any]:
        return {name: column.array for name, column in self.by_unit.items()}

    def _timeline(
        self, series: Series, episodes: Episodes, units: np.ndarray, reasons: pd.Series
    ) -> Timeline:
        units, relations = units[series.positions], self._limits.relations if self._limits else None
        table = episodes.table(series.times, series.in_utc, self.preprocessor.owners, reasons.tolist())
        rows = series.times, series.positions, series.findings.score, units
        traces = episodes.traces(series, units, self._explainer, relations)
        return Timeline(series.column, *rows, table, episodes.spans, traces, series.in_utc)

    def _unplaced(self) -> pd.DataFrame:
        """The assignment of a row that is no data, such as a total."""
        own: dict[str, Any] = {"unit": [-1], "distance": np.nan, "novel": False, "novelty_score": np.nan}
        own["novel_because"] = pd.array([None], "string")
        unplaced = self.with_unit_columns(own, pd.RangeIndex(1))
        nothing = np.full_like(self.map.weights[:1], np.nan)
        return unplaced.join(self.earlier(nothing)) if self.earlier else unplaced

    @property
    def _limits(self) -> Novelty | None:
        return self.novelty.novelty if isinstance(self.novelty, Calibration) else self.novelty

    @cached_property
    def _explainer(self) -> Explainer:
        names, totals = (
            self.preprocessor.feature_names(self.roles.by_column),
            self.unit_stats.means.sums.sum(axis=0),
        )
        rate = self._limits.false_alarm_rate if self._limits else np.nan
        return Explainer(self.map, self.preprocessor, names, totals, rate)

    def _predicted(self, label: Coloring) -> pd.Series:
        """The value that each unit predicts. An empty unit follows the nearest one with rows."""
        weights, metric = self.map.weights, self.map.metric
        if isinstance(label.tally, UnitMeans):
            means = without_lone_values(label.tally, weights).predicted(weights, metric)
            return pd.Series(dates_of(means) if label.dates else means)
        levels = pd.Series(label.levels, dtype="string").astype("Int64" if label.whole else "string")
        return pd.Series(levels.array.take(label.tally.predicted(weights, metric), allow_fill=True))

    def _centres(self, distances: str | None) -> np.ndarray:
        """The units' weights, or each cluster's mean of them by their hits."""
        weights, hits = self.map.weights, self.unit_stats.hits
        if distances != "clusters":
            return weights if distances else weights[:0]
        mass = (hits if hits.any() else np.ones(len(weights)))[:, None]
        return ratio(group_sums(weights * mass, self.unit_clusters), group_sums(mass, self.unit_clusters))

    def _judge(
        self, scaled: np.ndarray, unseen: np.ndarray, start: int, past: Past | None = None
    ) -> Findings:
        if self.novelty is None:
            return Findings.none(len(scaled))
        if isinstance(self.novelty, Calibration):
            found = self.novelty.check(scaled, start, past)
        else:
            metric, restore = self.map.metric, self.preprocessor.unscale
            found = self.novelty.check(scaled, metric, restore, past=past, n_jobs=self.map.n_jobs)
        return self._explainer.with_unseen(found, unseen)


class _Placed(NamedTuple):
    assigned: pd.DataFrame
    scaled: np.ndarray
    match: Match
    score: np.ndarray


class _Pass:
    """Places the chunks of one table, and keeps count of what its notes tell."""

    def __init__(
        self, assigner: Assigner, matched: MatchedTable, distances: str | None, series: Series | None
    ) -> None:
        check_option("distances", distances)
        self._assigner, self._matched, self._distances, self._series = assigner, matched, distances, series
        self.centres = assigner._centres(distances)
        self._unseen = {name: Counter[str]() for name in assigner.preprocessor.levels}
        self._codes, self._n_masked, self._n_unassigned = CodeCounts(), 0, 0
        self._unassigned_ids: list[str] = []

    def chunks(self, progress: Progress) -> Iterator[pd.DataFrame]:
        step = max(1, _MOST_CELLS // (self._assigner.preprocessor.n_features + len(self.centres)))
        for whole in tracked(self._matched.table, "Placing the rows", progress):
            yield from (whole.iloc[n : n + step] for n in range(0, len(whole), step))

    def place(self, chunk: pd.DataFrame) -> _Placed:
        assigner, series, trained = self._assigner, self._series, self._matched.as_trained(chunk)
        preprocessor = assigner.preprocessor
        unmasked = preprocessor.scale(preprocessor.extract(trained))
        (scaled, n_masked), new = preprocessor.mask_extreme(unmasked), preprocessor.unseen(trained)
        with assigner.map.source(scaled) as source:
            match = source.match(assigner.map.weights, assigner.map.metric, second=True)
        if series:
            findings = series.findings.take(series.places[chunk.index])
        else:
            findings = assigner._judge(unmasked, new, chunk.index[0])
        own = {
            "unit": match.unit,
            "distance": match.distance,
            "novel": findings.novel,
            "novelty_score": findings.score if assigner.novelty else np.nan,
            "novel_because": pd.array(assigner._explainer.reasons(findings, match.unit, trained), "string"),
        }
        self._n_masked += n_masked
        preprocessor.count_codes(trained, self._codes)
        for (name, counts), is_new in zip(self._unseen.items(), new.T, strict=True):
            if is_new.any():
                counts.update(trained[name][is_new].value_counts().head(20).to_dict())
        self._count_unassigned(chunk, np.flatnonzero(match.unit < 0))
        return _Placed(assigner.with_unit_columns(own, chunk.index), scaled, match, findings.score)

    def widened(self, placed: _Placed) -> pd.DataFrame:
        """The assignments, with the columns that a sample does not keep."""
        assigned, assigner = placed.assigned, self._assigner
        if assigner.earlier:
            assigned = assigned.join(assigner.earlier(placed.scaled).set_axis(assigned.index))
        if self._distances:
            names = [f"distance_to_{self._distances[:-1]}_{n}" for n in range(len(self.centres))]
            with assigner.map.source(placed.scaled) as source:
                lengths = source.distances(self.centres, assigner.map.metric)
            assigned = pd.concat([assigned, pd.DataFrame(lengths, assigned.index, names)], axis=1)
        return assigned

    def notes(self) -> list[str]:
        return [*self._matched.table.notes, *code_notes(self._codes), *self._own_notes()]

    @cached_property
    def _id(self) -> str | None:
        names = Names(self._matched.table.columns)
        return id_column(names, self._assigner.roles, self._series and self._series.column)

    def _count_unassigned(self, chunk: pd.DataFrame, places: np.ndarray) -> None:
        self._n_unassigned += len(places)
        if len(named := places[: MOST_UNASSIGNED - len(self._unassigned_ids)]):
            numbers = self._matched.table.originals.numbers.of(chunk.index[named].to_numpy())
            self._unassigned_ids += row_ids(chunk.iloc[named], self._id, numbers)

    def _own_notes(self) -> Iterator[str]:
        assigner = self._assigner
        for name, counts in self._unseen.items():
            if alike := Names(assigner.preprocessor.levels[name]).alike():
                yield f"Column {name!r} has {alike[0]!r} and {alike[1]!r} as different categories."
            if counts:
                levels = listed([repr(level) for level, _ in counts.most_common(5)])
                yield f"Column {name!r} has categories that the map never saw, taken as missing: {levels}."
        if self._n_masked:
            yield f"Placed {counted(self._n_masked, 'row')} as if absurdly far values were missing."
        if ids := self._unassigned_ids:
            zeros = bool(assigner.preprocessor.shares) or assigner.map.metric.name == "cosine"
            rows = f"{counted(self._n_unassigned, 'row')} with no values{' or only zeros' * zeros}"
            named = ", ".join(ids) + " and more" * (self._n_unassigned > len(ids))
            yield f"{rows} got unit -1: {self._id or 'row'} {named}."
        if (time := assigner.roles.time) and not self._series:
            yield f"There is no column {time!r}, so each row is judged without its recent past."

"""Rows onto the map, a chunk at a time: the one pass that both `fit` and `apply` end with."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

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
from kartta.atlas.sample import RowSample, Sampler
from kartta.atlas.series import Series
from kartta.atlas.timeline import Timeline
from kartta.atlas.trained_map import TrainedMap
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.days import dates_of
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

    def with_unit_columns(self, assigned: pd.DataFrame) -> pd.DataFrame:
        """The columns that belong to each row alone, joined with those of its unit, in their fixed order."""
        by_unit = self.by_unit.take(assigned["unit"].to_numpy()).set_axis(assigned.index)
        joined = pd.concat(
            [assigned[["distance", "novel", "novelty_score", "novel_because"]], by_unit], axis=1
        )
        return joined[[*RESULT_COLUMNS, *(name for name in joined.columns if name not in RESULT_COLUMNS)]]

    def series_of(self, matched: MatchedTable, time: str | None, progress: Progress) -> Series | None:
        """A table in the order of `time`, or else of the fit's time if it has that column, and judged."""
        time = time or (self.roles.time and Names(matched.table.columns).find(self.roles.time))
        return self.judged(Series.of(matched, time, self.preprocessor, progress)) if time else None

    def judged(self, series: Series, past: Past | None = None) -> Series:
        """A series with its findings. It goes on from `past`, or else starts afresh."""
        return series.judged(partial(self._judge, past=past or Past(self.preprocessor.n_features)))

    def table(self, matched: MatchedTable, distances: str | None, series: Series | None) -> pd.DataFrame:
        """The assignments of all rows, with the notes in `attrs`."""
        parts: list[pd.DataFrame] = []
        notes = self.run(matched, distances, parts, silent, series).notes
        assigned = pd.concat(parts)
        assigned.attrs["notes"] = list(notes)
        return assigned

    def run(
        self,
        matched: MatchedTable,
        distances: str | None,
        to: Path | list | None,
        progress: Progress,
        series: Series | None,
    ) -> RowSample:
        """Go over a table once. Assignments go `to` a file, after the table's columns, or to a list.

        If the rows have a time, `series` has been `judged` already.
        """
        check_option("distances", distances)
        table, centres = matched.table, self._centres(distances)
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
        step = max(1, _MOST_CELLS // (self.preprocessor.n_features + len(centres)))
        unseen: dict[str, Counter[str]] = {name: Counter() for name in self.preprocessor.levels}
        n_masked: list[int] = []
        codes = CodeCounts()

        def assign(chunk: pd.DataFrame) -> pd.DataFrame:
            trained = matched.as_trained(chunk)
            unmasked = self.preprocessor.scale(self.preprocessor.extract(trained))
            scaled, count = self.preprocessor.mask_extreme(unmasked)
            with self.map.source(scaled) as source:
                match = source.match(self.map.weights, self.map.metric, True)
            new = self.preprocessor.unseen(trained)
            if series:
                findings = series.findings.take(series.places[chunk.index])
            else:
                findings = self._judge(unmasked, new, chunk.index[0])
            because = pd.array(self._explainer.reasons(findings, match.unit, trained), dtype="string")
            score = findings.score if self.novelty else np.nan
            own = {
                "unit": match.unit,
                "distance": match.distance,
                "novel": findings.novel,
                "novelty_score": score,
            }
            assigned = self.with_unit_columns(pd.DataFrame({**own, "novel_because": because}, chunk.index))
            sampler.add(chunk, assigned, scaled, match, findings.score)
            n_masked.append(count)
            self.preprocessor.count_codes(trained, codes)
            for name, is_new in zip(unseen, new.T, strict=True):
                unseen[name].update(trained[name][is_new].value_counts().head(20).to_dict())
            if series:
                units.append(match.unit)
                at_peaks.append(assigned["novel_because"][chunk.index.isin(peaks)])
            if self.earlier and to is not None:
                assigned = assigned.join(self.earlier(scaled).set_axis(chunk.index))
            if distances:
                names = [f"distance_to_{distances[:-1]}_{n}" for n in range(len(centres))]
                with self.map.source(scaled) as source:
                    lengths = source.distances(centres, self.map.metric)
                assigned = pd.concat([assigned, pd.DataFrame(lengths, chunk.index, names)], axis=1)
            return assigned

        wholes = tracked(table, "Placing the rows", progress)
        chunks = (whole.iloc[n : n + step] for whole in wholes for n in range(0, len(whole), step))
        if isinstance(to, Path):
            check_writable_table(to, table.n_rows, len(table.columns) + len(centres))
            measured = {*matched.column_map.values(), *map(Names(table.columns).find, self.roles.labels)}
            typed = to.suffix.lower() not in delimited.FORMAT.writers
            rows = table.originals.beside(map(assign, chunks), self._unplaced(), measured if typed else None)
            write_table(rows, to, table.dialect)
        else:
            (deque(maxlen=0) if to is None else to).extend(map(assign, chunks))
        sample = sampler.sample()
        notes = [*sample.notes, *code_notes(codes), *self._notes(sample, unseen, sum(n_masked))]
        if series and episodes:
            timeline = self._timeline(series, episodes, np.concatenate(units), pd.concat(at_peaks).loc[peaks])
            return replace(sample, notes=notes, timeline=timeline)
        return replace(sample, notes=notes + self._untimed_note())

    def _timeline(
        self, series: Series, episodes: Episodes, units: np.ndarray, reasons: pd.Series
    ) -> Timeline:
        units, relations = units[series.positions], self._limits.relations if self._limits else None
        table = episodes.table(series.times, self.preprocessor.owners, reasons.tolist())
        rows = series.times, series.positions, series.findings.score, units
        traces = episodes.traces(series, units, self._explainer, relations)
        return Timeline(series.column, *rows, table, episodes.spans, traces)

    def _untimed_note(self) -> list[str]:
        time = self.roles.time
        return (
            [f"There is no column {time!r}, so each row is judged without its recent past."] if time else []
        )

    def _unplaced(self) -> pd.DataFrame:
        """The assignment of a row that is no data, such as a total."""
        own = {"unit": [-1], "distance": np.nan, "novel": False, "novelty_score": np.nan}
        own["novel_because"] = pd.array([None], "string")
        unplaced, nothing = (
            self.with_unit_columns(pd.DataFrame(own)),
            np.full_like(self.map.weights[:1], np.nan),
        )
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

    def _notes(self, sample: RowSample, unseen: dict[str, Counter[str]], n_masked: int) -> Iterator[str]:
        for name, counts in unseen.items():
            if alike := Names(self.preprocessor.levels[name]).alike():
                yield f"Column {name!r} has {alike[0]!r} and {alike[1]!r} as different categories."
            if counts:
                levels = listed([repr(level) for level, _ in counts.most_common(5)])
                yield f"Column {name!r} has categories that the map never saw, taken as missing: {levels}."
        if n_masked:
            yield f"Placed {counted(n_masked, 'row')} as if absurdly far values were missing."
        if ids := sample.unassigned_ids:
            zeros = bool(self.preprocessor.shares) or self.map.metric.name == "cosine"
            rows = f"{counted(sample.n_unassigned, 'row')} with no values{' or only zeros' * zeros}"
            named = ", ".join(ids) + " and more" * (sample.n_unassigned > len(ids))
            yield f"{rows} got unit -1: {sample.id or 'row'} {named}."

"""Rows onto the map, a chunk at a time: the one pass that both `fit` and `apply` end with."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kartta.analysis.novelty import Calibration, Findings
from kartta.analysis.summaries import group_sums, ratio
from kartta.atlas.features import level_codes
from kartta.atlas.names import Names
from kartta.atlas.opening import as_trained
from kartta.atlas.progress import Progress, silent, tracked
from kartta.atlas.roles import RESULT_COLUMNS
from kartta.atlas.sample import RowSample, Sampler
from kartta.atlas.settings import DISTANCES
from kartta.engine import Match, Source
from kartta.options import check_choice
from kartta.tables import Table, check_writable_table, join_columns, write_table
from kartta.wording import counted, listed

if TYPE_CHECKING:
    from kartta.atlas.model import Atlas

_MOST_CELLS = 2**22  # of features and distances at once
Pair = tuple[pd.DataFrame, pd.DataFrame]


@dataclass
class Placing:
    """A table on an atlas. `theirs` gives the table's name for each trained column.

    With a `calibration`, the table is the training table, and each row is judged out of fold.
    """

    atlas: "Atlas"
    table: Table
    theirs: dict[str, str]
    distances: str | None = None
    calibration: Calibration | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        check_choice("--distances", self.distances, DISTANCES)
        # The model does not know the ignored names, so only columns that it does know are kept.
        names, roles = Names(self.table.columns), self.atlas.roles
        known = {self.theirs.get(name) or names.find(name) for name, _, _ in roles.describe()}
        known = {*known, *self.table.labels}
        self._id = names.find(roles.id) if roles.id else None
        self._sampler = Sampler(self.table, self.atlas.grid, [c for c in self.table.columns if c in known])
        self._n_absurd = 0
        self._by_unit, self._centres = unit_columns(self.atlas), _centres(self.atlas, self.distances)
        self._unseen: dict[str, Counter[str]] = {name: Counter() for name in self.atlas.encoder.levels}

    def run(self, take: Callable[[Iterable[Pair]], object] | None, name: str) -> RowSample:
        """Go over the table once. `take` gets each chunk with its assignments."""
        if take is None:
            deque(self._pairs(), maxlen=0)
        else:
            take(self._pairs())
        sample = self._sampler.sample(self._id, name, list(self.table.notes))
        return replace(sample, notes=[*sample.notes, *self._notes(sample)])

    def writer(self, path: str | PathLike[str]) -> Callable[[Iterable[Pair]], None]:
        """A `take` that writes the table's columns and then ours."""
        check_writable_table(path, self.table.n_rows, len(self.table.columns) + len(self._centres))
        return lambda pairs: write_table((join_columns(*pair) for pair in pairs), path, self.table.dialect)

    def _pairs(self) -> Iterator[Pair]:
        atlas = self.atlas
        step = max(1, _MOST_CELLS // (len(atlas.features) + len(self._centres)))
        for whole in tracked(self.table, "Placing the rows", self.progress):
            for chunk in (whole.iloc[start : start + step] for start in range(0, len(whole), step)):
                trained = as_trained(chunk, self.theirs)
                uncut = atlas.encoder.scale(atlas.encoder.values(trained))
                scaled = atlas.encoder.credible(uncut)
                self._n_absurd += len(atlas.encoder.scaling.absurd(uncut, atlas.encoder.factors)[0])
                match, findings = atlas.som.match(scaled, second=True), self._judge(uncut, chunk.index[0])
                assigned = self._assigned(match, findings).set_axis(chunk.index)
                self._sampler.add(chunk, assigned, scaled, match, findings.score)
                self._count_unseen(trained)
                yield chunk, self._with_distances(assigned, scaled)

    def _judge(self, scaled: np.ndarray, start: int) -> Findings:
        atlas = self.atlas
        if self.calibration is not None:
            findings = self.calibration.check(scaled, start)
        elif atlas.novelty is not None:
            findings = atlas.novelty.check(
                scaled, atlas.metric, atlas.encoder.unscale, n_jobs=atlas.som.n_jobs
            )
        else:
            return Findings(np.zeros(len(scaled)), *np.empty((3, 0, 0), int))
        observed, expected = (
            atlas.encoder.untransform(values, findings.columns)
            for values in (findings.observed, findings.expected)
        )
        return replace(findings, observed=observed, expected=expected)

    def _assigned(self, match: Match, findings: Findings) -> pd.DataFrame:
        encoder = self.atlas.encoder
        n_shares = len(encoder.numeric) if encoder.scaling.transform == "hellinger" else 0
        names = [*(f"share of {name}" for name in encoder.names[:n_shares]), *encoder.names[n_shares:]]
        because = pd.array(findings.reasons(names), dtype="string")
        own = pd.DataFrame({"distance": match.distance, "novel": findings.novel, "novel_because": because})
        return with_unit_columns(own, match.unit, self._by_unit)

    def _with_distances(self, assigned: pd.DataFrame, scaled: np.ndarray) -> pd.DataFrame:
        if self.distances is None:
            return assigned
        with Source(scaled, n_jobs=self.atlas.som.n_jobs) as source:
            distances = source.distances(self._centres, self.atlas.metric)
        names = [f"distance_to_{self.distances[:-1]}_{n}" for n in range(len(self._centres))]
        return pd.concat([assigned, pd.DataFrame(distances, assigned.index, names)], axis=1)

    def _count_unseen(self, trained: pd.DataFrame) -> None:
        for name, levels in self.atlas.encoder.levels.items():
            unseen = trained[name][level_codes(trained[name], levels) < 0].value_counts()
            self._unseen[name].update(unseen.head(20).to_dict())

    def _notes(self, sample: RowSample) -> Iterator[str]:
        for name, unseen in self._unseen.items():
            if alike := Names(self.atlas.encoder.levels[name]).alike():
                yield f"Column {name!r} has {alike[0]!r} and {alike[1]!r} as different categories."
            if unseen:
                levels = listed([repr(level) for level, _ in unseen.most_common(5)])
                yield f"Column {name!r} has categories that the map never saw, taken as missing: {levels}."
        if self._n_absurd:
            yield f"Placed {counted(self._n_absurd, 'row')} as if one absurdly far value were missing."
        if sample.n_unassigned:
            ids = sample.ids_of(sample.table.index[sample.assigned["unit"] < 0][:10])
            zeros = self.atlas.encoder.scaling.transform == "hellinger" or self.atlas.metric.name == "cosine"
            rows = f"{counted(sample.n_unassigned, 'row')} with no values{' or only zeros' * zeros}"
            named = ", ".join(ids) + " and more" * (sample.n_unassigned > len(ids))
            yield f"{rows} got unit -1: {sample.id or 'data row'} {named}."


def unit_columns(atlas: "Atlas") -> pd.DataFrame:
    """The assignments that follow from the unit alone, with a last row for unit -1."""
    units = np.append(np.arange(atlas.grid.n_units), -1)
    rows, columns = atlas.grid.row_and_column(units)
    by_unit = {
        "unit": units,
        "unit_row": rows,
        "unit_col": columns,
        "cluster": np.append(atlas.unit_clusters, -1),
    }
    extras = {}
    if atlas.names:
        extras["cluster_name"] = pd.Series(
            np.array(atlas.cluster_names, object)[atlas.unit_clusters], dtype="string"
        )
    if atlas.verdict is not None:
        extras["stability"] = pd.Series(atlas.verdict.unit_stability.round(2))
    for label in atlas.roles.labels:
        extras[f"predicted_{label}"] = atlas.colorings[label].predicted(atlas.som.weights_, atlas.metric)
    return pd.DataFrame(by_unit).join(pd.DataFrame(extras))


def with_unit_columns(own: pd.DataFrame, units: np.ndarray, by_unit: pd.DataFrame) -> pd.DataFrame:
    """The columns that belong to each row alone, joined with those of its unit, in their fixed order."""
    joined = pd.concat([own, by_unit.take(units).set_axis(own.index)], axis=1)
    return joined[[*RESULT_COLUMNS, *(name for name in joined.columns if name not in RESULT_COLUMNS)]]


def _centres(atlas: "Atlas", distances: str | None) -> np.ndarray:
    """The units' weights, or each cluster's mean of them by their hits."""
    weights = atlas.som.weights_
    if distances != "clusters":
        return weights if distances else weights[:0]
    mass = (atlas.hits if atlas.n_rows else np.ones(len(weights)))[:, None]
    return ratio(group_sums(weights * mass, atlas.unit_clusters), group_sums(mass, atlas.unit_clusters))

"""What each unit holds: sums over its rows, from which profiles, tests and colourings follow."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kartta.analysis.classes import ClassTable, UnitMeans
from kartta.analysis.profiles import UnitSummary
from kartta.atlas.features import Encoder, level_codes
from kartta.atlas.roles import NO_COLORING, Roles
from kartta.atlas.survey import TableSurvey
from kartta.engine import Metric, Source
from kartta.errors import DataError
from kartta.estimators.som import SOM
from kartta.limits import MAX_CATEGORY_LEVELS

_MOST_CLASSES = 30  # of a whole-number label, or of a text column that was not named as a label


@dataclass(frozen=True, eq=False)
class Coloring:
    """A column on the map: each unit's mean or, if the column has `levels`, its count of each.

    `whole` says that the levels are whole numbers.
    """

    tally: ClassTable | UnitMeans
    levels: list[str] | None = None
    whole: bool = False

    @property
    def values(self) -> np.ndarray:
        """For each unit, its mean (NaN if empty) or the position of its commonest level (-1 if empty)."""
        return self.tally.majority if isinstance(self.tally, ClassTable) else self.tally.means

    @property
    def counts(self) -> np.ndarray | None:
        """The level × unit table, if there are levels."""
        return self.tally.counts if isinstance(self.tally, ClassTable) else None

    def predicted(self, weights: np.ndarray, metric: Metric) -> pd.Series:
        """The value that each unit predicts. An empty unit follows the nearest one with rows."""
        if isinstance(self.tally, UnitMeans):
            return pd.Series(without_lone_values(self.tally, weights).predicted(weights, metric))
        predicted = self.tally.predicted(weights, metric)
        levels = pd.Series(self.levels, dtype="string")
        return pd.Series(
            (levels.astype("Int64") if self.whole else levels).array.take(predicted, allow_fill=True)
        )


@dataclass(frozen=True, eq=False)
class Tallies:
    """Exact `hits`, feature `means` and `colorings`, and rank summaries of an even sample.

    `trained` summarises the features, and `untrained` the colourings that have no levels.
    """

    hits: np.ndarray
    means: UnitMeans
    colorings: dict[str, Coloring]
    trained: UnitSummary
    untrained: UnitSummary

    @classmethod
    def of(
        cls,
        placed: Iterable[tuple[pd.DataFrame, np.ndarray]],
        survey: TableSurvey,
        roles: Roles,
        encoder: Encoder,
        som: SOM,
    ) -> "Tallies":
        """Add up the chunks of a table, each with the units of its rows."""
        n_units, shown = som.grid_.n_units, _shown_columns(roles, survey)
        hits = np.zeros(n_units, np.int64)
        sums: list = []
        for chunk, units in placed:
            hits += np.bincount(units[units >= 0], minlength=n_units)
            part = [_tally(chunk[name], levels, units, n_units) for name, levels in shown.items()]
            part.append(UnitMeans.of(units, encoder.values(chunk), n_units))
            sums = [old + new for old, new in zip(sums, part, strict=True)] if sums else part
        colorings = {}
        for (name, levels), tally in zip(shown.items(), sums, strict=False):
            whole = levels is not None and name in survey.facts.index
            written = levels and [str(int(level) if whole else level) for level in levels]
            colorings[name] = Coloring(tally, written, whole)
        values = encoder.values(survey.sample)
        units = som.predict(encoder.credible(encoder.scale(values)))
        others = survey.sample[[name for name, levels in shown.items() if levels is None]].to_numpy(float)
        summaries = (UnitSummary.of(units, columns, n_units) for columns in (values, others))
        return cls(hits, sums[-1], colorings, *summaries)


def without_lone_values(column: UnitMeans, weights: np.ndarray) -> UnitMeans:
    """One column's sums, in which a unit with a single value shares a mean with the nearest that has any."""
    live = np.flatnonzero(column.mass)
    lone = np.flatnonzero(column.mass[live] == 1)
    if not lone.size:
        return column
    if live.size == 1:
        return UnitMeans(*np.zeros((2, len(weights))))
    with Source(weights[live[lone]], n_jobs=1) as source:
        match = source.match(weights[live], Metric(), second=True)
    nearest = np.where(match.unit == lone, match.second, match.unit)  # type: ignore[arg-type]
    links = coo_array((np.ones(len(lone)), (lone, nearest)), shape=(len(live), len(live)))
    pools = connected_components(links, directed=False)[1]
    sums, mass = column.sums.copy(), column.mass[live]
    sums[live] = mass * (np.bincount(pools, sums[live]) / np.bincount(pools, mass))[pools]
    # Sums that were pooled before stay to the bit, so that a saved map predicts as it did.
    return column if np.allclose(sums, column.sums, rtol=1e-13, atol=0) else UnitMeans(sums, column.mass)


def check_labels(roles: Roles, survey: TableSurvey) -> None:
    """Refuse a label that cannot colour the map."""
    for name in roles.labels:
        if name not in survey.levels and name not in survey.facts.index:
            raise DataError(
                f"The label {name!r} has more than {MAX_CATEGORY_LEVELS:,} different values; "
                "if it names the rows, give it as --id."
            )


def _shown_columns(roles: Roles, survey: TableSurvey) -> dict[str, list | None]:
    """The untrained columns that colour the map, with their levels if they are classes.

    Text that seldom repeats is left out, since its tally would be a copy of the column.
    """
    shown: dict[str, list | None] = {}
    for name in [*roles.labels, *(name for name, why in roles.others.items() if why not in NO_COLORING)]:
        levels = survey.levels.get(name)
        few = levels is not None and 0 < len(levels) <= min(_MOST_CLASSES, len(survey.sample) / 2)
        if name in survey.facts.index:
            if survey.facts.at[name, "finite"]:
                shown[name] = levels if few and survey.facts.at[name, "whole"] else None
        elif few or name in roles.labels:
            shown[name] = levels
    return shown


def _tally(column: pd.Series, levels: list | None, units: np.ndarray, n_units: int) -> ClassTable | UnitMeans:
    if levels is None:
        return UnitMeans.of(units, column.to_numpy(float), n_units)
    return ClassTable.of(units, level_codes(column, levels), n_units, len(levels))

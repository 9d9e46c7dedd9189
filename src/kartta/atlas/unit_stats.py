"""What each unit holds: sums over its rows, from which profiles, tests and colourings follow."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kartta.analysis import ClassTable, UnitMeans, UnitSummary
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import Roles
from kartta.atlas.non_measurements import non_measurements
from kartta.atlas.preprocessing import Preprocessor, level_codes
from kartta.atlas.role import Role
from kartta.estimators.som import SOM

_MOST_CLASSES = 30  # of a whole-number label, or of a text column that was not named as a label
# The other untrained columns say nothing of a row's kind.
_TELLING = Role.TIME, Role.TEXT, Role.DATE, Role.YEAR_LIKE, Role.CALENDAR, Role.UNUSED
_CODES = Role.ID_LIKE, Role.CODE_LIKE, Role.POSTCODE_LIKE  # a mean of these is no value


@dataclass(frozen=True, eq=False)
class Coloring:
    """A column on the map, as `Atlas.coloring` gives it.

    Parameters
    ----------
    tally : ClassTable or UnitMeans
        Each unit's count of each level, or its sum of a measurement.
    levels : list of str, optional
        The classes, if the column holds any.
    whole : bool, default False
        Whether the levels are whole numbers.
    dates : bool, default False
        Whether the measurement is a date, in days since 1970-01-01.
    """

    tally: ClassTable | UnitMeans
    levels: list[str] | None = None
    whole: bool = False
    dates: bool = False

    @property
    def values(self) -> np.ndarray:
        """For each unit, its mean (NaN if empty) or the position of its commonest level (-1 if empty)."""
        return self.tally.majority if isinstance(self.tally, ClassTable) else self.tally.means

    @property
    def counts(self) -> np.ndarray | None:
        """The level × unit table, if there are levels."""
        return self.tally.counts if isinstance(self.tally, ClassTable) else None


@dataclass(frozen=True, eq=False)
class UnitStats:
    """Exact `hits`, feature `means` and `colorings`, and rank summaries of an even sample.

    `trained` summarises the features, and `untrained` the colourings that have no levels.
    """

    hits: np.ndarray
    means: UnitMeans
    colorings: Mapping[str, Coloring]
    trained: UnitSummary
    untrained: UnitSummary

    @classmethod
    def of(
        cls, chunks: Iterable, stats: ColumnStats, roles: Roles, preprocessor: Preprocessor, som: SOM
    ) -> "UnitStats":
        """Add up the chunks of the training table. A map that has `labels_` need not search again."""
        n_units, shown = som.grid_.n_units, _shown_columns(roles, stats)

        def winners(chunk: pd.DataFrame) -> np.ndarray:
            known = hasattr(som, "labels_")
            return som.labels_[chunk.index] if known else som.predict(preprocessor.transform(chunk))

        sums: list = []
        for chunk in chunks:
            units = winners(chunk)
            part: list = [np.bincount(units[units >= 0], minlength=n_units)]
            part += [UnitMeans.of(units, preprocessor.usable(chunk), n_units)]
            part += [
                _tally(stats.values_of(chunk, name), levels, units, n_units) for name, levels in shown.items()
            ]
            sums = [old + new for old, new in zip(sums, part, strict=True)] if sums else part
        hits, means, *tallies = sums
        colorings = {}
        for (name, levels), tally in zip(shown.items(), tallies, strict=True):
            whole = levels is not None and name in stats.facts.index
            written = levels and [str(int(level) if whole else level) for level in levels]
            colorings[name] = Coloring(tally, written, whole, name in stats.dates)
        units, values = winners(stats.sample), preprocessor.usable(stats.sample)
        others = stats.sample[[name for name, levels in shown.items() if levels is None]].to_numpy(float)
        summaries = (UnitSummary.of(units, columns, n_units) for columns in (values, others))
        return cls(hits, means, colorings, *summaries)


def _shown_columns(roles: Roles, stats: ColumnStats) -> dict[str, list | None]:
    """The untrained columns that colour the map, with their levels if they are classes.

    Text that seldom repeats is left out, since its tally would be a copy of the column.
    """
    shown: dict[str, list | None] = {}
    coded = {name for name, role in non_measurements(stats, roles.labels).items() if role in _CODES}
    telling = [name for name, role in roles.others.items() if role in _TELLING]
    dated_id = [name for name in stats.dates if name == roles.id]
    for name in dict.fromkeys([*roles.labels, *telling, *dated_id]):
        levels = stats.levels.get(name)
        few = levels is not None and 0 < len(levels) <= min(_MOST_CLASSES, len(stats.sample) / 2)
        if name in stats.facts.index:
            few = few or (levels is not None and name in coded)
            if stats.facts.at[name, "finite"]:
                shown[name] = levels if few and stats.facts.at[name, "whole"] else None
        elif few or name in roles.labels:
            shown[name] = levels
    return shown


def _tally(column: pd.Series, levels: list | None, units: np.ndarray, n_units: int) -> ClassTable | UnitMeans:
    if levels is None:
        return UnitMeans.of(units, column.to_numpy(float), n_units)
    return ClassTable.of(units, level_codes(column, levels), n_units, len(levels))

"""What each unit holds: sums over its rows, from which profiles, tests and colourings follow."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from kartta.analysis import ClassTable, UnitMeans, UnitSummary
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import Roles
from kartta.atlas.non_measurements import non_measurements
from kartta.atlas.per_file import per_file
from kartta.atlas.preprocessing import Preprocessor, level_codes
from kartta.atlas.role import Role
from kartta.atlas.store import stored
from kartta.atlas.subjects import groupings, likeness, nesting, subjects_of
from kartta.atlas.training_rows import (
    GroupSums,
    TrainingRows,
    following_columns,
    species_of,
    within_rows,
)
from kartta.tables.stacking import FILE_COLUMN

if TYPE_CHECKING:
    from kartta.estimators.som import SOM

_MOST_CLASSES = 30  # of a whole-number label, or of a text column that was not named as a label
_MOST_CLASS_CELLS = 5_000_000  # classes × features, of a label whose classes get profiles
# The other untrained columns say nothing of a row's kind.
_TELLING = {Role.TIME, Role.TEXT, Role.DATE, Role.YEAR_LIKE, Role.CALENDAR, Role.COORDINATE}
_TELLING |= {Role.PER_FILE, Role.UNUSED}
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

    `trained` summarises the features, and `untrained` the colourings that have no levels. If
    `ranks_shares`, the features under Hellinger were ranked as shares of their row. `rows` is never saved;
    a model file has in its place the `inflations` of the tests, by cut and column.
    """

    hits: np.ndarray
    means: UnitMeans
    colorings: Mapping[str, Coloring]
    trained: UnitSummary
    untrained: UnitSummary
    ranks_shares: bool = True
    inflations: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    rows: TrainingRows | None = None

    @classmethod
    def of(
        cls, chunks: Iterable, stats: ColumnStats, roles: Roles, preprocessor: Preprocessor, som: "SOM"
    ) -> "UnitStats":
        """Add up the chunks of the training table. A map that has `labels_` need not search again."""
        n_units = som.grid_.n_units

        def winners(chunk: pd.DataFrame) -> np.ndarray:
            known = hasattr(som, "labels_")
            return som.labels_[chunk.index] if known else som.predict(preprocessor.transform(chunk))

        shown = _shown_columns(roles, stats, winners)
        classes = {name: levels for name, levels in shown.items() if levels is not None}
        measured, room = (
            [name for name in shown if name not in classes],
            _MOST_CLASS_CELLS // preprocessor.n_features,
        )
        labels = [name for name in roles.labels if 0 < len(classes.get(name, ())) <= room]
        sample = stats.sample.sort_values(roles.time, kind="stable") if roles.time else stats.sample
        values = preprocessor.usable(sample)
        species = species_of(preprocessor, values)
        sums: list = []
        every_unit: list[np.ndarray] = []

        def measurements() -> Iterator[np.ndarray]:
            """Each chunk's untrained numbers. It adds up all else on the way."""
            for chunk in chunks:
                units, features = winners(chunk), preprocessor.usable(chunk)
                codes = {name: level_codes(stats.values_of(chunk, name), classes[name]) for name in classes}
                numbers = np.empty((len(chunk), len(measured)))
                for n, name in enumerate(measured):
                    numbers[:, n] = stats.values_of(chunk, name).to_numpy(float)
                part: list = [
                    GroupSums.of(units, features, n_units, species),
                    UnitMeans.of(units, numbers, n_units),
                ]
                part += [ClassTable.of(units, codes[name], n_units, len(classes[name])) for name in classes]
                part += [GroupSums.of(codes[name], features, len(classes[name]), species) for name in labels]
                sums[:] = [old + new for old, new in zip(sums, part, strict=True)] if sums else part
                every_unit.append(units.astype(np.int32))
                yield numbers

        numbers = stored(measurements(), (stats.n_rows, len(measured)))
        by_unit, totals, *rest = sums
        tallies = dict(zip(classes, rest, strict=False))
        tallies |= zip(measured, map(UnitMeans, totals.sums.T.copy(), totals.mass.T.copy()), strict=True)
        colorings = {}
        for name, levels in shown.items():
            whole = levels is not None and name in stats.facts.index
            written = levels and [str(int(level) if whole else level) for level in levels]
            colorings[name] = Coloring(tallies[name], written, whole, name in stats.dates)
        units, others = winners(sample), sample[measured].to_numpy(float)
        trained = UnitSummary.of(units, ranked := within_rows(values, preprocessor), n_units)
        if ranked is not values:  # two rows could be solved for from their sums as amounts and as shares
            trained = replace(trained, sums=UnitMeans.of(units, values, n_units).sums)
        codes = {name: level_codes(sample[name], levels) for name, levels in classes.items()}
        columns = dict(zip(measured, others.T, strict=True)), codes
        following = following_columns(*columns, units >= 0, bool(roles.time))
        subjects = subjects_of(groups := groupings(sample, roles), roles)
        samples = nesting(groups, *columns) | _of_files(sample, shown)
        by_class = dict(zip(labels, rest[len(classes) :], strict=True))
        sampled = units, values, codes, following, samples, subjects, likeness(subjects, *columns)
        rows = TrainingRows(
            np.concatenate(every_unit), measured, numbers, species, by_unit, by_class, *sampled
        )
        return cls(
            by_unit.hits, by_unit.means, colorings, trained, UnitSummary.of(units, others, n_units), rows=rows
        )


def _of_files(sample: pd.DataFrame, shown: Iterable[str]) -> dict[str, np.ndarray]:
    """Each row's file, for the columns that tell of whole files. Another name for `file` is not one."""
    if not (found := per_file(sample, shown)):
        return {}
    files, names = pd.factorize(sample[FILE_COLUMN])
    return {n: files for n in found if is_numeric_dtype(sample[n]) or sample[n].nunique() < len(names)}


def _shown_columns(
    roles: Roles, stats: ColumnStats, winners: Callable[[pd.DataFrame], np.ndarray]
) -> dict[str, list | None]:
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
            if levels is not None and not few and stats.facts.at[name, "whole"]:
                few = name in coded or _is_shared(stats.sample[name], winners(stats.sample))
            if stats.facts.at[name, "finite"]:
                shown[name] = levels if few and stats.facts.at[name, "whole"] else None
        elif few or name in roles.labels:
            shown[name] = levels
    return shown


def _is_shared(column: pd.Series, units: np.ndarray) -> bool:
    """Whether two rows of a unit mostly have just the same value, as classes do and measurements do not."""
    alike, together = (column.groupby(keys).count() for keys in ([units, column], units))
    return bool(2 * (alike * (alike - 1)).sum() > (together * (together - 1)).sum())

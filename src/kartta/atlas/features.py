"""From a table's columns to the rows that the map sees, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kartta.atlas.names import Names
from kartta.atlas.roles import Roles, infinity_in
from kartta.atlas.scaling import Scaling
from kartta.atlas.settings import Settings
from kartta.atlas.survey import TableSurvey
from kartta.engine import Metric
from kartta.errors import DataError, UsageError
from kartta.limits import MAX_CATEGORY_LEVELS, MAX_COLUMNS


@dataclass(frozen=True)
class Encoder:
    """The features are the scaled `numeric` columns, then a 0/1 column for each of the `levels`.

    Each feature is lastly multiplied by its entry in `factors`, which carries the user's weights.
    `missing` lists the cells that the user declared missing, which holds for later tables too.
    """

    numeric: list[str]
    levels: dict[str, list[str]]
    scaling: Scaling
    factors: np.ndarray
    missing: Sequence[str | float] = ()

    @classmethod
    def learn(cls, roles: Roles, survey: TableSurvey, settings: Settings, metric: str) -> "Encoder":
        levels = _checked_levels(roles, survey)
        owners = [*roles.numeric, *(name for name, found in levels.items() for _ in found)]
        plain = cls(roles.numeric, levels, Scaling.none(len(roles.numeric), settings.transform), np.ones(0))
        sample = plain.numbers(survey.sample)
        scaling = Scaling.learn(sample, survey.facts.loc[roles.numeric], settings.scale, settings.transform)
        weights = _column_weights(roles, settings)
        factors = Metric(metric, [weights.get(name, 1) for name in owners]).factors(len(owners))
        if levels and roles.numeric:
            # Two levels lie √2 apart, as two values of a column with deviation 1 do on average.
            variances = pd.DataFrame(scaling.apply(sample)).var(ddof=0)
            factors[len(roles.numeric) :] *= (
                np.sqrt(variances[variances > 0].mean()) if variances.any() else 1
            )
        return replace(plain, scaling=scaling, factors=factors, missing=settings.read.missing)

    @cached_property
    def names(self) -> list[str]:
        """The name of each feature; a level's is such as "sex=male"."""
        return [*self.numeric, *(f"{name}={level}" for name, found in self.levels.items() for level in found)]

    def numbers(self, chunk: pd.DataFrame) -> np.ndarray:
        """The numeric columns, which must be finite and suit the transform."""
        values = chunk[self.numeric].to_numpy(float)
        if (infinite := np.isinf(values).any(axis=0)).any():
            raise DataError(infinity_in(self.numeric[infinite.argmax()]))
        if self.scaling.transform and (values < 0).any():
            row, column = np.argwhere(values < 0)[0]
            raise DataError(
                f"--transform {self.scaling.transform} is for amounts of 0 or more, but column "
                f"{self.numeric[column]!r} has {values[row, column]:g} in data row {chunk.index[row] + 1:,}; "
                "choose the columns with --use."
            )
        return values

    def values(self, chunk: pd.DataFrame) -> np.ndarray:
        """The features in original units. An empty or unseen category is missing in all its levels."""
        parts = [self.numbers(chunk)]
        for name, levels in self.levels.items():
            codes = level_codes(chunk[name], levels)[:, None]
            parts.append(np.where(codes < 0, np.nan, codes == np.arange(len(levels))))
        return np.hstack(parts) if self.levels else parts[0]

    def scale(self, values: np.ndarray) -> np.ndarray:
        """Features in original units, in those of the map. Novelty sees these, absurd cells and all."""
        n = len(self.numeric)
        numbers = self.scaling.apply(values[:, :n])
        return np.multiply(
            np.hstack([numbers, values[:, n:]]) if self.levels else numbers, self.factors, order="C"
        )

    def encode(self, chunk: pd.DataFrame) -> np.ndarray:
        """A chunk of a table as the map sees it."""
        return self.credible(self.scale(self.values(chunk)))

    def credible(self, scaled: np.ndarray) -> np.ndarray:
        """Scaled rows in which the absurd cells are missing."""
        rows, columns = self.scaling.absurd(scaled, self.factors)
        if len(rows):
            scaled = scaled.copy()
            scaled[rows, columns] = np.nan
        return scaled

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        """Undo all but the transform. Novelty is judged in these units, where a fault has its full size."""
        values, n = scaled / self.factors, len(self.numeric)
        values[:, :n] = self.scaling.unscale(values[:, :n])
        return values

    def untransform(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Unscaled values, each of the feature with that number, in original units."""
        return np.where(features < len(self.numeric), self.scaling.untransform(values), values)

    def decode(self, scaled: np.ndarray) -> np.ndarray:
        """Rows or weights in the map's units, in original units."""
        return self.untransform(self.unscale(scaled), np.arange(len(self.names)))


def level_codes(column: pd.Series, levels: list) -> np.ndarray:
    """Each cell's position among the levels, or -1. Text that is no level may match one in another case."""
    codes, present = column.factorize()
    if levels and isinstance(levels[0], str):
        names = Names(levels)
        present = [names.find(cell) for cell in present]
    return np.append(pd.Index(levels).get_indexer(present), -1)[codes]


def _checked_levels(roles: Roles, survey: TableSurvey) -> dict[str, list[str]]:
    for name in roles.categorical:
        if name not in survey.levels:
            raise DataError(
                f"Column {name!r} has more than {MAX_CATEGORY_LEVELS:,} different values, "
                "too many to train on as categories."
            )
    levels = {name: survey.levels[name] for name in roles.categorical}
    if (width := len(roles.numeric) + sum(map(len, levels.values()))) > MAX_COLUMNS:
        raise DataError(
            f"The columns and their levels make {width:,} features; the limit is {MAX_COLUMNS:,}."
        )
    return levels


def _column_weights(roles: Roles, settings: Settings) -> dict[str, float]:
    names, trained = Names([name for name, _, _ in roles.describe()]), set(roles.trained)
    weights: dict[str, float] = {}
    for entry, weight in settings.weight.items():
        columns = trained.intersection(names.select("--weight", [str(entry)]))
        if not columns:
            raise UsageError(f"--weight names {entry!r}, which is not trained on; add it with --use.")
        weights |= dict.fromkeys(columns, weight)
    return weights

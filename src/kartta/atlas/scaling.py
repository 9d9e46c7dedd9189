"""Numeric columns to the map's units and back: (squeeze(transform(x)) - centre) / spread."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kartta.analysis.robust import AsinhTransform, fit_asinh
from kartta.wording import listed

_NEARLY_CONSTANT = 0.8  # the share of rows that have one value
_MOST_RARE_SCORE = 4


@dataclass(frozen=True)
class Scaling:
    """One `centre` and `spread` for each numeric column, and `squeezes` by column position.

    `shrunk` lists the near-constant columns whose spread was widened.
    """

    scale: str
    transform: str | None
    centre: np.ndarray
    spread: np.ndarray
    squeezes: dict[int, AsinhTransform] = field(default_factory=dict)
    shrunk: list[int] = field(default_factory=list)

    @classmethod
    def none(cls, n_columns: int, transform: str | None = None) -> "Scaling":
        return cls("none", transform, np.zeros(n_columns), np.ones(n_columns))

    @classmethod
    def learn(cls, sample: np.ndarray, facts: pd.DataFrame, scale: str, transform: str | None) -> "Scaling":
        """Learn from a sample of the rows and the exact facts of a `TableSurvey`."""
        if scale == "none" or (scale == "auto" and transform):
            return cls.none(len(facts), transform)
        if transform:
            described = pd.DataFrame(transformed(sample, transform))
            columns = described.mean(), described.std(ddof=0), described.min(), described.max()
        else:
            columns = facts["mean"], facts["deviation"], facts["least"], facts["most"]
        centre, spread, least, most = (np.nan_to_num(column.to_numpy(float)) for column in columns)
        if scale == "minmax":
            centre, spread = least, most - least
        squeezes, shrunk = {}, []
        for j in np.flatnonzero(most > least).tolist() if scale == "auto" else ():
            values = _sorted_between(sample[:, j], least[j], most[j])
            if squeeze := fit_asinh(values):
                squeezes[j], values = squeeze, squeeze(values)
                values = values[values == values.clip(*squeeze.extreme_bounds)]
                shares = (values - values[0]) / np.ptp(values)
                centre[j], spread[j] = values.mean(), shares.std() * np.ptp(values)
            needed = np.abs(values[[0, -1]] - centre[j]).max() / _MOST_RARE_SCORE
            if needed > spread[j] and np.mean(values == np.median(values)) > _NEARLY_CONSTANT:
                spread[j] = needed
                shrunk.append(j)
        return cls(scale, transform, centre, np.where(most > least, spread, 1), squeezes, shrunk)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Original values in the map's units."""
        values = transformed(values, self.transform)
        scaled = values - self.centre
        for j, squeeze in self.squeezes.items():
            scaled[:, j] = squeeze(values[:, j]) - self.centre[j]
        scaled /= self.spread
        return scaled

    def absurd(self, scaled: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the cells that are best taken as missing, in scaled rows times `factors`.

        A row with several such cells may be a true giant, and one with no other value has nothing to go by.
        """
        wild = [j for j, squeeze in self.squeezes.items() if not squeeze.whole_tail]
        ends = np.reshape([self.squeezes[j].extreme_bounds for j in wild], (-1, 2)).T
        low, high = (ends - self.centre[wild]) / self.spread[wild] * factors[wild]
        beyond = (scaled[:, wild] < low) | (scaled[:, wild] > high)
        rows = np.flatnonzero(beyond.sum(axis=1) == 1)
        rows = rows[(~np.isnan(scaled[rows])).sum(axis=1) > 1]
        return rows, np.array(wild, int)[beyond[rows].nonzero()[1]]

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        """Undo all but the transform."""
        values = scaled * self.spread + self.centre
        for j, squeeze in self.squeezes.items():
            values[:, j] = squeeze.inverse(values[:, j])
        return values

    def untransform(self, values: np.ndarray) -> np.ndarray:
        """Undo the transform. Hellinger's drops each row's total, so shares of it come back."""
        if self.transform is None:
            return values
        return np.expm1(values) if self.transform == "log1p" else np.square(np.maximum(values, 0))

    def notes(self, names: list[str]) -> list[str]:
        """Sentences that say which columns were not plainly z-scored."""
        changes = {
            "compressed the long tail of": [j for j, s in self.squeezes.items() if s.whole_tail],
            "limited the pull of wild values in": [j for j, s in self.squeezes.items() if not s.whole_tail],
            "limited the pull of the nearly constant": self.shrunk,
        }
        notes = [f"Scaling {did} {listed([names[j] for j in js], 5)}." for did, js in changes.items() if js]
        if 2 * len(self.shrunk) > len(names) > 2:
            notes.append("If these columns are abundances, --transform log1p or hellinger suits them better.")
        if self.transform == "hellinger":
            notes.append("Under the Hellinger transform, a unit's values are shares of a row's total.")
        return notes


def transformed(values: np.ndarray, transform: str | None) -> np.ndarray:
    """log(1 + x), or the root of each cell's share of its row; a row of zeros has none and turns missing."""
    if transform is None:
        return values
    if transform == "log1p":
        return np.log1p(values)
    totals = np.nansum(values, axis=1, keepdims=True)
    return np.sqrt(values / np.where(totals > 0, totals, np.nan))


def _sorted_between(sample: np.ndarray, least: float, most: float) -> np.ndarray:
    """A column's sample, with the table's extremes even if the sample missed them."""
    values = sample[~np.isnan(sample)]
    return np.sort(np.concatenate([values, np.setdiff1d([least, most], values, assume_unique=True)]))

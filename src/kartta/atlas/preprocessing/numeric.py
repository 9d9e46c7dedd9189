"""Numeric columns to the map's units and back: factor · (asinh(transform(x)) - centre) / spread."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kartta.analysis.robust import AsinhTransform, fit_asinh, may_need_asinh
from kartta.analysis.summaries import standardized_rows
from kartta.atlas.column_stats import LARGEST, ColumnStats, too_large
from kartta.atlas.missing_codes import no_bounds, without_codes
from kartta.atlas.row_errors import RowError
from kartta.atlas.transforms import OF_AMOUNTS, cofactor
from kartta.days import numbers_of
from kartta.errors import UsageError
from kartta.wording import listed, option

_NEARLY_CONSTANT = 0.8  # the share of rows that have one value
_MOST_RARE_SCORE = 4
_SCALE_BITS = 42


@dataclass(frozen=True, eq=False)
class NumericBlock:
    """Columns that share a `transform` and a kind of `scaling`, each with its centre, spread and factor.

    By position in the block, `tails` compresses wild values and long tails, and `shrunk` lists the nearly
    constant columns whose spread was widened. `code_bounds` has each column's first missing-value code below
    zero, and then above it. The columns in `dates` count in days since 1970-01-01.
    """

    columns: list[str]
    transform: str | None
    scaling: str
    centre: np.ndarray
    spread: np.ndarray
    factors: np.ndarray
    code_bounds: np.ndarray
    tails: Mapping[int, AsinhTransform] = field(default_factory=dict)
    shrunk: list[int] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)

    @classmethod
    def unscaled(cls, columns: list[str], transform: str | None = None) -> "NumericBlock":
        n = len(columns)
        return cls(columns, transform, "none", np.zeros(n), np.ones(n), np.ones(n), no_bounds(n))

    @classmethod
    def fit(
        cls, stats: ColumnStats, columns: list[str], transform: str | None, scaling: str
    ) -> "NumericBlock":
        """Learn from a table's exact moments and, for tails and transformed values, from its sample."""
        stats.check_finite(columns)
        dates = [name for name in stats.dates if name in columns]
        if dates and transform:
            raise UsageError(f"{option('transform')} is for amounts, and column {dates[0]!r} holds dates.")
        if transform == "correlation" and len(columns) < 3:
            raise UsageError(f"{option('transform', transform)} needs curves of at least 3 columns.")
        block = replace(cls.unscaled(columns, transform), code_bounds=stats.code_bounds(columns), dates=dates)
        sample = block._transformed(block.extract(stats.sample))
        if scaling == "none" or (scaling == "auto" and transform):
            return block
        if transform:
            described = pd.DataFrame(sample)
            facts = [described.mean(), described.std(ddof=0), described.min(), described.max()]
        else:
            facts = [stats.facts.loc[columns, fact] for fact in ("mean", "deviation", "least", "most")]
        centre, spread, least, most = (np.nan_to_num(fact.to_numpy(float)) for fact in facts)
        if scaling == "minmax":
            centre, spread = least, most - least
        tails, shrunk, doubtful = {}, [], scaling == "auto" and may_need_asinh(sample, least, most)
        for j in np.flatnonzero((most > least) & doubtful).tolist():
            values = _sorted_between(sample[:, j], least[j], most[j])
            if tail := fit_asinh(values):
                tails[j], values = tail, tail(values)
                values = values[values == values.clip(*tail.extreme_bounds)]
                shares = (values - values[0]) / np.ptp(values)
                centre[j], spread[j] = values.mean(), shares.std() * np.ptp(values)
            needed = np.abs(values[[0, -1]] - centre[j]).max() / _MOST_RARE_SCORE
            if needed > spread[j] and np.mean(values == np.median(values)) > _NEARLY_CONSTANT:
                spread[j] = needed
                shrunk.append(j)
        spread = np.where(most > least, spread, 1)
        if scaling != "minmax":
            # The rows' order sets the last bits of a sum, and those would break ties between equal rows.
            step = np.ldexp(1.0, np.frexp(spread)[1] - _SCALE_BITS)
            centre = np.where(most > least, np.round(centre / step) * step, centre)
            spread = np.round(spread / step) * step
        return replace(block, scaling=scaling, centre=centre, spread=spread, tails=tails, shrunk=shrunk)

    def extract(self, chunk: pd.DataFrame) -> np.ndarray:
        """The columns without their missing-value codes. They must be finite and suit the transform."""
        values = numbers_of(chunk, self.columns, self.dates)
        low, high = self.code_bounds.clip(-LARGEST, LARGEST)
        if ((np.fmin.reduce(values, initial=0) <= low) | (np.fmax.reduce(values, initial=0) >= high)).any():
            values = without_codes(values, self.code_bounds)
            if ((sizes := np.fmax.reduce(np.abs(values))) > LARGEST).any():
                raise too_large(self.columns[np.nanargmax(sizes)], np.nanmax(sizes))
        if self.transform in OF_AMOUNTS and (values < 0).any():
            row, column = np.argwhere(values < 0)[0]
            name, asked = self.columns[column], option("transform", self.transform)
            before = f"{asked} needs amounts of 0 or more, but column {name!r} has {values[row, column]:g} in"
            raise RowError(before, chunk.index[row], f"; choose with {option('use')}.")
        return values

    def scale(self, values: np.ndarray) -> np.ndarray:
        values = self._transformed(values)
        scaled = values - self.centre
        for j, tail in self.tails.items():
            scaled[:, j] = tail(values[:, j]) - self.centre[j]
        scaled /= self.spread
        return np.multiply(scaled, self.factors, order="C")

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        """Undo all but the transform."""
        values = scaled / self.factors * self.spread + self.centre
        for j, tail in self.tails.items():
            values[:, j] = tail.inverse(values[:, j])
        return values

    def untransform(self, values: np.ndarray) -> np.ndarray:
        """Undo the transform. Hellinger's gives shares of a row's total, and correlation's cannot be."""
        if self.transform in (None, "correlation"):
            return values
        if width := cofactor(self.transform):
            return width * np.sinh(values)
        return np.expm1(values) if self.transform == "log1p" else np.square(np.maximum(values, 0))

    def extreme_bounds(self) -> Iterator[tuple[int, float, float]]:
        """Each column with wild values, and the scaled values beyond which one is best taken as missing."""
        for j, tail in self.tails.items():
            low, high = (np.array(tail.extreme_bounds) - self.centre[j]) / self.spread[j] * self.factors[j]
            yield j, low, high

    def notes(self) -> Iterator[str]:
        """Sentences that say which columns were not plainly z-scored."""
        changes = {
            "compressed the long tail of": [j for j, tail in self.tails.items() if tail.whole_tail],
            "limited the pull of wild values in": [j for j, t in self.tails.items() if not t.whole_tail],
            "limited the pull of the nearly constant": self.shrunk,
        }
        for change in filter(changes.get, changes):
            yield f"Scaling {change} {listed([self.columns[j] for j in changes[change]], 5)}."
        if 2 * len(self.shrunk) > len(self.columns) > 2:
            yield "If these columns are abundances, the transform log1p or hellinger suits them better."
        if self.transform == "hellinger":
            yield "Under the Hellinger transform, a unit's values are shares of a row's total."
        if self.transform == "correlation":
            yield "Under the correlation transform, a unit's values are standard scores within a row."

    def _transformed(self, values: np.ndarray) -> np.ndarray:
        """A row of zeros has no shares, and a flat curve no shape, so these turn missing."""
        if width := cofactor(self.transform):
            return np.arcsinh(values / width)
        if self.transform == "correlation":
            return standardized_rows(values)
        if self.transform != "hellinger":
            return np.log1p(values) if self.transform else values
        totals = np.nansum(values, axis=1, keepdims=True)
        return np.sqrt(values / np.where(totals > 0, totals, np.nan))


def _sorted_between(sample: np.ndarray, least: float, most: float) -> np.ndarray:
    """A column's sample, with the table's extremes even if the sample missed them."""
    values = sample[~np.isnan(sample)]
    return np.sort(np.append(values, [end for end in (least, most) if end not in values]))

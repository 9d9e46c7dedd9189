"""What starts and defaults need to know about the data, mostly from a bounded sample."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np

from kartta.engine import AnySource, Metric, Source
from kartta.engine.codebook import refuse_infinity
from kartta.engine.metric import inverse_power_of_two

_SAMPLE_CELLS, _SAMPLE_ROWS = 2**18, (500, 5000)
_N_AXES, _SUBSPACE = 4, 8
_WILD = 10  # times the span of the middle 96%
_WIDEST_EXACT = 100  # columns; beyond, the leading axes come from subspace iteration


@dataclass(frozen=True)
class ColumnTotals:
    """Each column's extremes and mean, with the weight behind the mean. Those of two blocks add up."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> "ColumnTotals":
        refuse_infinity(rows)
        rows, weights = rows[weights > 0], weights[weights > 0]
        low, high = np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf)
        mass = weights @ ~np.isnan(rows)
        base = np.where(mass > 0, low, 0)
        return cls(low, high, base + weights @ np.fmax(rows - base, 0) / np.where(mass > 0, mass, 1), mass)

    @property
    def extremes(self) -> np.ndarray:
        """The lows and the highs as two rows, with NaN for a column with no values."""
        return np.where(self.mass > 0, [self.low, self.high], np.nan)

    def __add__(self, other: "ColumnTotals") -> "ColumnTotals":
        mass = self.mass + other.mass
        mean = self.mean + (other.mean - self.mean) * (other.mass / np.where(mass > 0, mass, 1))
        return ColumnTotals(np.minimum(self.low, other.low), np.maximum(self.high, other.high), mean, mass)


def _columns_of(source: Source) -> ColumnTotals:
    return reduce(add, (ColumnTotals.of(*block) for block in source.blocks()))


def _winsorized(rows: np.ndarray) -> np.ndarray:
    """Rows with wild values pulled in, so that a stray one decides neither the shape nor the start."""
    ordered = np.sort(rows, axis=0)  # NaN sorts last
    counts, columns = np.count_nonzero(~np.isnan(rows), axis=0), np.arange(rows.shape[1])
    low, high = ordered[counts // 50, columns], ordered[counts - 1 - counts // 50, columns]
    margin = np.where(high > low, _WILD * (high - low), np.inf)
    return np.clip(rows, np.fmax(low - margin, -np.inf), np.fmin(high + margin, np.inf))


class DataStats:
    """Answers questions about a source, each worked out when first asked."""

    def __init__(self, source: AnySource, metric: Metric, seed: int) -> None:
        self._source, self._seed, self.n_features = source, seed, source.n_features
        self._factors = metric.factors(source.n_features)

    @cached_property
    def columns(self) -> ColumnTotals:
        """Over all rows."""
        return self._source.add_up(_columns_of)

    @cached_property
    def mean(self) -> np.ndarray:
        """NaN for a column with no values."""
        sampled = ColumnTotals.of(*self._sample)
        totals = sampled if sampled.mass.all() else self.columns
        return np.where(totals.mass > 0, totals.mean, np.nan)

    @cached_property
    def deviations(self) -> np.ndarray:
        """Each column's standard deviation."""
        offsets, shares, scale = self._offsets
        return np.sqrt(shares @ offsets**2) / scale

    @cached_property
    def spread(self) -> float:
        """The root mean square distance of the rows from their mean, under the feature weights."""
        return float(np.hypot.reduce(self.deviations * self._factors, initial=0))

    @cached_property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The relative deviations along four leading axes, and a step of one deviation along each."""
        offsets, shares, scale = self._offsets
        offsets = offsets * np.sqrt(shares)[:, None]
        points = offsets * (self._factors / self._factors.max())
        if points.shape[1] > _WIDEST_EXACT:
            # scikit-learn's randomized_svd takes 1.4 to 2.4 times as long here, for maps that fit no better.
            basis = np.random.default_rng(0).normal(size=(points.shape[1], _SUBSPACE))
            for _ in range(3):
                basis = np.linalg.qr(points.T @ (points @ basis))[0]
            points = points @ basis
        variances, directions = np.linalg.eigh(points.T @ points)
        sizes, steps = np.zeros(_N_AXES), np.zeros((_N_AXES, offsets.shape[1]))
        for axis, n in enumerate(np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:_N_AXES]):
            sizes[axis] = np.sqrt(variances[n])
            # By regression on the scores, which also places columns that have no feature weight.
            step = (points @ directions[:, n]) @ offsets / sizes[axis] / scale
            steps[axis] = step * np.sign(step[np.argmax(np.abs(step) >= 0.99 * np.abs(step).max())])
        return sizes, steps

    def draw_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random rows, all different where there are enough, with gaps filled by the mean."""
        rows, weights = self._source.sample(4 * count / self._source.n_counted, int(rng.integers(2**31)))
        refuse_infinity(rows)
        ranking = np.argsort(rng.exponential(size=len(rows)) / weights)
        rows = np.where(np.isnan(rows), self.mean, rows)[ranking]
        distinct = np.sort(np.unique(np.nan_to_num(rows), axis=0, return_index=True)[1])
        return rows[np.resize(distinct, count)]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        size = np.clip(_SAMPLE_CELLS // self._source.n_features, *_SAMPLE_ROWS)
        rows, weights = self._source.sample(size / self._source.n_counted, self._seed)
        refuse_infinity(rows)
        if not (np.fmin.reduce(rows) < np.fmax.reduce(rows)).any():  # the rows that differ, if any, are rare
            extremes = self.columns.extremes
            return np.vstack([rows, *extremes]), np.append(weights, [weights.mean()] * 2)
        return _winsorized(rows), weights

    @cached_property
    def _offsets(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The sample less its mean, gaps as 0, times a scale that keeps squares in range."""
        rows, weights = self._sample
        offsets = rows - self.mean
        offsets[np.isnan(offsets)] = 0
        scale = inverse_power_of_two(np.abs(offsets).max())
        return offsets * scale, weights / weights.sum(), scale
